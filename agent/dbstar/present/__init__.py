"""An answer's sentences and charts."""
