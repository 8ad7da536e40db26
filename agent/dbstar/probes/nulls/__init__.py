"""Probes of what NULLs do to a query."""
