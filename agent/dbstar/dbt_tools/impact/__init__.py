"""`dbt impact`: what depends on a model or a column."""
