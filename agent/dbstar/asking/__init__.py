"""Picks the way to a plan, reads follow-ups, and checks a query that someone else wrote."""
