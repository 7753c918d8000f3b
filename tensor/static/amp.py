"""As in `paddle.static.amp`."""

import contextlib
from collections.abc import Iterator

__all__ = ["fp16_guard"]


@contextlib.contextmanager
def fp16_guard() -> Iterator[None]:
    """Marks ops that may run in float16. As in Paddle on a CPU, they keep their dtypes."""
    yield
