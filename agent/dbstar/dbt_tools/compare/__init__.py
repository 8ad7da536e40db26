"""Comparing two builds of the same models, in the warehouse."""
