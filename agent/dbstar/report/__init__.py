"""Reports (DS-STAR+): a topic, answered as several checked questions and written up with citations."""
