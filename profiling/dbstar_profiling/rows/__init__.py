"""What a row means: history, deletions, redeliveries, and figures that don't add up."""
