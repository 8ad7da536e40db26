"""The text of an answer: a template of cell references that code fills in."""
