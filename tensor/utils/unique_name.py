"""Numbers the names of layers and parameters."""

import contextlib
from collections import Counter
from collections.abc import Iterator

__all__ = ["generate", "guard"]


class _Scope:
    def __init__(self, prefix: str) -> None:
        self.prefix = prefix
        self.counts: Counter[str] = Counter()
        self.claimed: set[str] = set()


_scopes = [_Scope("")]


def generate(key: str) -> str:
    scope = _scopes[-1]
    scope.counts[key] += 1
    return f"{scope.prefix}{key}_{scope.counts[key] - 1}"


@contextlib.contextmanager
def guard(new_generator: str | None = None) -> Iterator[None]:
    """Numbering starts afresh inside. A string is put before each name."""
    _scopes.append(_Scope(new_generator or ""))
    try:
        yield
    finally:
        _scopes.pop()


def _claim(name: str) -> str:
    if name in _scopes[-1].claimed:
        raise ValueError(f"the parameter name {name!r} is taken; choose another, or use unique_name.guard()")
    _scopes[-1].claimed.add(name)
    return name
