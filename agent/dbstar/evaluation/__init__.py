"""Scoring a set of questions against their references."""
