"""Probes of the rows that come back."""
