"""One source, its privacy rules, and the state of a run on it."""

from dbstar.workspace.parts import Workspace

__all__ = ["Workspace"]
