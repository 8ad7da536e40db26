"""Saved questions: their files, and saving, running, repairing and exporting them."""
