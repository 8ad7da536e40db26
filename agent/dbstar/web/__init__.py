"""`dbstar serve`: a web page and a JSON API over `Agent`."""
