"""The errors that sot raises."""


class SotError(Exception):
    """The base of sot's own errors."""


class GraphBreakError(SotError):
    """A function wrapped with `full_graph=True` cannot be captured as one graph."""


class GradientError(SotError, TypeError):
    """A function cannot be differentiated, or not by these arguments."""


class FallbackError(SotError):
    """In strict mode: a frame cannot be simulated."""


class InternalError(SotError):
    """In strict mode: sot itself has failed. A failed `psdb` assertion is one in any mode."""
