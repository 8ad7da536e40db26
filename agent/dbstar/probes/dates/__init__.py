"""Probes of dates and periods."""
