"""Runs saved questions on a schedule, once a slot, and sends their alerts."""
