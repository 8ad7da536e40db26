"""Ask a warehouse in plain English; get a checked, cited answer."""
