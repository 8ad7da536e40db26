"""Vetted statistics, each a plan's last step: the warehouse aggregates, and the method reads that result."""
