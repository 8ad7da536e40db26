"""Probes of the values that a query filters on."""
