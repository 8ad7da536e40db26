"""Probes that hold a query to the question that it answers. Without a question, none applies."""
