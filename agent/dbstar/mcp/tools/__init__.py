"""The tools, a file for each subject. None of them changes the warehouse or the project."""
