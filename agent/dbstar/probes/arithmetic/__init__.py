"""Probes of sums, averages and ratios."""
