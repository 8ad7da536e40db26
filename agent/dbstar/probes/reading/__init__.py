"""How probes read a statement, and how they write queries about its rows."""
