"""What every layer shares: errors, events, findings, settings, number formats and files."""
