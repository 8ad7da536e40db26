"""Reading, guarding and composing SQL."""
