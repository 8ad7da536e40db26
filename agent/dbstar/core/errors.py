"""Errors, told apart by what can be done about them. Each message names the cause and the next move."""


class DbstarError(Exception):
    """A wrong call, setting or connection. It ends the command with status 2 and no traceback."""


class ModelError(DbstarError):
    """The model endpoint can't be used."""


class ChartError(DbstarError):
    """A chart can't be drawn. Nothing else is lost."""


class StepError(Exception):
    """A step's code doesn't compile or run. The Debugger may repair it."""


class LimitExceeded(Exception):
    """A run has used up, or a query would go over, one of its limits."""


class Cancelled(Exception):
    """The person stopped the run."""
