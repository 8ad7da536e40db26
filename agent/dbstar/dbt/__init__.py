"""dbt projects and semantic models: their targets, artifacts, descriptions and governed metrics."""
