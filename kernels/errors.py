"""The ways in which building a graph gives up, so that NumPy or CPython does the work."""


class Unsupported(Exception):
    """The graph cannot express this, so NumPy or CPython must run it. The message is for the user."""


class NeedsConstant(Unsupported):
    """It could be expressed if one of the values were known now."""

    def __init__(self) -> None:
        super().__init__("it needs a value that is only known when the graph runs")


class BrokenBackend(Exception):
    """No graph can be compiled in this process. The message is for the user."""
