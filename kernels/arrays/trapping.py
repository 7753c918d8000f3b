"""Turns a warning that comes while a call is traced into a refusal of that call.

Tracing hands constants and miniatures to NumPy itself. A warning from that would be given once, from sot's own line,
and never when the graph runs. `warnings.catch_warnings` cannot serve: it affects every thread, and makes the program's
other warnings appear anew. So a filter that matches only in this thread is put in front for the time being.
"""

import contextlib
import functools
import re
import threading
import warnings
from collections.abc import Callable, Iterator
from typing import Any

from sot_kernels.errors import Unsupported

# Not a ResourceWarning, which comes from whatever the garbage collector happens to free.
_CATEGORIES = (DeprecationWarning, PendingDeprecationWarning, FutureWarning, RuntimeWarning, UserWarning)

# From Python 3.14, a context may have filters of its own.
current_filters: Callable[[], Any] = getattr(warnings, "_get_filters", functools.partial(getattr, warnings, "filters"))


class _Pattern(threading.local):
    """Stands for a filter's regular expression. It runs no Python code, so no thread switch interrupts a search."""

    match: Any = frozenset().__contains__
    pattern = "(?!)"  # scikit-learn, for one, copies the filters to its workers. A copy matches nothing.

    def __reduce__(self) -> tuple[Any, ...]:
        return re.compile, (self.pattern,)


_pattern = _Pattern()
_FILTERS = [("error", _pattern, category, None, 0) for category in _CATEGORIES]


@contextlib.contextmanager
def refusing_warnings() -> Iterator[None]:
    """Raises Unsupported in place of a warning from the block, whatever the program's own filters say."""
    filters = current_filters()
    outer = _pattern.match
    try:
        _pattern.match = bool
        filters[:0] = _FILTERS
        yield
    except _CATEGORIES as warning:
        raise Unsupported(f"it gives a {type(warning).__name__}") from None
    finally:
        _pattern.match = outer
        for each in _FILTERS:
            with contextlib.suppress(ValueError):  # Another thread may have reset them.
                filters.remove(each)
