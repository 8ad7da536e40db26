"""What a checked query does, from its text and proven keys alone: its blocks, lineage and uniqueness."""
