"""`dbt write`: from a request to tested, documented models."""
