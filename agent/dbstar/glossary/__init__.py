"""A team's definitions, and its corrections to answers that were wrong."""
