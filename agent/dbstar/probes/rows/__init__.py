"""Probes that hold a query to what the Analyzer knows about its rows."""
