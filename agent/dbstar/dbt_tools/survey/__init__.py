"""What a dbt project claims about its tables, and what their rows bear out."""
