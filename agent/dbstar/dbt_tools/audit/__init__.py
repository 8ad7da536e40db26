"""`dbt audit`: the probes on each model, and its claims against its rows."""
