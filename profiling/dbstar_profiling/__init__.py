"""The Analyzer's library: catalog, statistics, keys, joins and retrieval, with no model."""
