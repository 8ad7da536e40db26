"""Compiles a query over governed metrics to SQL."""
