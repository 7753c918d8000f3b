"""Keeps a second thread alive beside a program, which changes how sot translates it."""

import contextlib
import sys
import threading
from collections.abc import Callable, Iterator

_REST_SECONDS = 0.0002


@contextlib.contextmanager
def second_thread(visit: Callable[[], object] | None = None) -> Iterator[None]:
    """Calls `visit` again and again in another thread, or without one lets that thread sleep."""

    def run():
        try:
            while not done.wait(_REST_SECONDS if visit else None):
                visit()
        except BaseException as error:
            errors.append(error)

    done, errors, interval = threading.Event(), [], sys.getswitchinterval()
    thread = threading.Thread(target=run)
    sys.setswitchinterval(5e-5)
    thread.start()
    try:
        yield
    finally:
        done.set()
        thread.join()
        sys.setswitchinterval(interval)
    if errors:
        raise errors[0]
