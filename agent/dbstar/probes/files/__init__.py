"""Checks on where rows were read from: files, and the members of a family."""
