"""The switches that decide what an op does besides computing its result. Each thread has its own."""

import functools
import inspect
import threading
from collections.abc import Callable
from typing import Any, TypeVar, cast

F = TypeVar("F", bound=Callable[..., Any])


class Mode:
    __slots__ = ("grad", "is_static", "lift", "listener", "recorder")

    def __init__(self) -> None:
        self.grad = True
        self.is_static = False
        # Takes the place of every op while a program or a trace is built: (op, args, attributes) -> result.
        self.recorder: Callable[..., Any] | None = None
        # Takes the place of the functions of `core.arrays` while a gradient is recorded: (function, args, kwargs).
        self.lift: Callable[..., Any] | None = None
        self.listener: Callable[[list[str]], None] | None = None  # Is told the ops of each finished trace.


class _Local(threading.local):
    def __init__(self) -> None:
        self.mode = Mode()


local = _Local()


def current() -> Mode:
    """The tracer cannot read a thread-local, but knows this function."""
    return local.mode


class switched:
    """Sets some switches for a block. It is a class, since a generator would add 2% to a small model's step."""

    __slots__ = ("_mode", "_switches")

    def __init__(self, **switches: Any) -> None:
        self._mode, self._switches = local.mode, switches

    def __enter__(self) -> None:
        self._swap()

    def __exit__(self, kind: object, error: object, traceback: object) -> None:
        self._swap()

    def _swap(self) -> None:
        for name, value in self._switches.items():
            self._switches[name] = getattr(self._mode, name)
            setattr(self._mode, name, value)


def is_grad_enabled() -> bool:
    return current().grad


class _GradMode:
    """A context manager and a decorator."""

    def __init__(self, enabled: bool) -> None:
        self._enabled = enabled
        self._outer: list[bool] = []

    def __enter__(self) -> None:
        mode = current()
        self._outer.append(mode.grad)
        mode.grad = self._enabled

    def __exit__(self, kind: object, error: object, traceback: object) -> None:
        current().grad = self._outer.pop()

    def __call__(self, func: F) -> F:
        enabled = self._enabled

        @functools.wraps(func)
        def wrapper(*args: Any, **kwargs: Any) -> Any:
            with _GradMode(enabled):
                return func(*args, **kwargs)

        @functools.wraps(func)
        def generator(*args: Any, **kwargs: Any) -> Any:
            """The mode holds while the body runs, and not between its items."""
            steps = func(*args, **kwargs)
            resume, given = steps.send, None
            while True:
                try:
                    with _GradMode(enabled):
                        item = resume(given)
                except StopIteration as stop:
                    return stop.value
                try:
                    resume, given = steps.send, (yield item)
                except BaseException as error:
                    resume, given = steps.throw, error

        return cast(F, generator if inspect.isgeneratorfunction(func) else wrapper)


def no_grad(func: Any = None) -> Any:
    """`with no_grad():`, `@no_grad()` or `@no_grad`."""
    return _GradMode(False) if func is None else _GradMode(False)(func)


def enable_grad() -> _GradMode:
    return _GradMode(True)


class set_grad_enabled(_GradMode):
    """Takes effect at once. In a `with` statement, it lasts until the block ends."""

    def __init__(self, mode: bool) -> None:
        super().__init__(bool(mode))
        super().__enter__()

    def __enter__(self) -> None:
        pass

    def __call__(self, func: F) -> F:
        self.__exit__(None, None, None)
        return super().__call__(func)
