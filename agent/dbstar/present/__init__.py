"""Showing results to people: numbers, files, notebooks."""
