"""`dbt diff`: what a change to the code does to the data."""
