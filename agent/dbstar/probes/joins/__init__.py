"""Probes of how tables are joined."""
