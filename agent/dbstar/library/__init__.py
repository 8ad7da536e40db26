"""The folder of saved work, where questions and reports are told apart: saving, running, repairing."""
