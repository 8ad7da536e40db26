from dbstar.core.meter import Cancellation, Meter

__all__ = ["Cancellation", "Meter"]
