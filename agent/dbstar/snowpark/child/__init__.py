"""What runs in the child process, as a top-level package. It imports nothing from dbstar."""
