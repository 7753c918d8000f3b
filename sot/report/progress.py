"""Tells someone at a terminal that a long compile is under way."""

import contextlib
import sys
import threading
import time
from collections.abc import Iterator
from typing import TextIO

_SILENT_SECONDS, _SECONDS_BETWEEN = 2.0, 1.0
_CLEAR_LINE = "\r\x1b[K"


@contextlib.contextmanager
def shown(name: str) -> Iterator[None]:
    """If the block takes long, keeps a line on standard error up to date, and clears it at the end."""
    stream, finished = sys.__stderr__, threading.Event()
    if stream is None or stream.closed or not stream.isatty():
        yield
        return
    thread = threading.Thread(target=_show, args=(stream, name, finished), daemon=True)
    with contextlib.suppress(RuntimeError):  # The system has no thread to give, or the interpreter is ending.
        thread.start()
    try:
        yield
    finally:
        finished.set()
        if thread.ident:
            thread.join()


def _show(stream: TextIO, name: str, finished: threading.Event) -> None:
    start = time.perf_counter()
    if finished.wait(_SILENT_SECONDS):
        return
    while not finished.is_set():
        line = f"sot: compiling {name[:50]!r}, {time.perf_counter() - start:.0f} s so far"
        print(_CLEAR_LINE + line, end="", file=stream, flush=True)
        finished.wait(_SECONDS_BETWEEN)
    print(_CLEAR_LINE, end="", file=stream, flush=True)
