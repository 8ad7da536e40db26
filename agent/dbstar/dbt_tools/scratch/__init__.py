"""A scratch copy of a project: building it where nothing of the user's can change, and reading it."""
