"""The queries that probes write about the rows of a statement."""
