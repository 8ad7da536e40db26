"""`dbt generate-tests`: the tests that hold and are likely meant, written into the YAML."""
