"""What dbstar does to a dbt project: audit it, propose tests, and fix a build."""
