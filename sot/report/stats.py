"""Totals for one translated function."""

from dataclasses import dataclass


@dataclass(frozen=True)
class Stop:
    """A place at which capture stops, and why."""

    reason: str
    filename: str
    lineno: int

    def __str__(self) -> str:
        return f"{self.filename}:{self.lineno}: {self.reason}"


@dataclass(frozen=True)
class Stats:
    """Callees and resumed parts are included. `breaks` and `fallbacks` list places, not executions."""

    translations: int = 0
    graphs: int = 0
    kernels: int = 0
    cache_hits: int = 0
    compile_seconds: float = 0.0
    breaks: tuple[Stop, ...] = ()
    fallbacks: tuple[Stop, ...] = ()
