"""Compiles for a program that has no decorators."""

from __future__ import annotations

import contextlib
import types
from collections.abc import Callable, Hashable, Iterator
from typing import TYPE_CHECKING, Any

from sot.policy import Account, collector
from sot.policy.accounts import SCRIPT_ALLOWANCE
from sot.runtime import settings
from sot.scripts.loading import Loader

if TYPE_CHECKING:
    from sot.runtime.groups import Group
    from sot.watching.watch import Watch

_ARRIVAL_ALLOWANCE = 0.6  # Seconds, so that a program too short to earn anything still has something to explain.


class Session:
    """One run of a script or of a notebook's cell. `subject` names it for the cache, if it will run again."""

    def __init__(self, subject: Hashable = None, filename: str = "", is_explained: bool = False) -> None:
        self.is_eager, self._is_disabled = settings.compiles_always(), settings.is_disabled()
        # What is explained is also compiled as soon as it is met, as if it had been wrapped.
        self.compiles_on_arrival = (self.is_eager or is_explained) and not self._is_disabled
        self._account = Account(SCRIPT_ALLOWANCE, is_asked_for=False)
        self._loader = Loader(self._account, None if self.compiles_on_arrival else subject, self._start_compiling)
        self._filename = filename
        self._on_arrival: Group | None = None  # It has an account of its own, so as to leave the usual run as it is.
        self._group: Group | None = None
        self._watch: Watch | None = None

    @contextlib.contextmanager
    def running(self) -> Iterator[None]:
        self._account.open()
        if not self.is_eager and not self._is_disabled:
            self._loader.start()
        try:
            yield
        finally:
            self._loader.stop()
            self._account.close()
            if self._group and self._watch:
                self._watch.stop()
                filenames = {dispatcher.code.co_filename for dispatcher in list(self._group.dispatchers.values())}
                self._loader.remember({self._filename, *filenames})

    def wrapper(self, function: types.FunctionType) -> Callable[..., Any] | None:
        """Returns None if a wrapper could only do harm."""
        self._loader.load(is_free=True)
        if self._on_arrival is None:
            return None
        from sot.runtime.callees import is_worth_wrapping

        return self._on_arrival.wrapper(function) if is_worth_wrapping(function) else None

    def catching_callbacks(self, call: Callable[..., Any], arguments: list[Any]) -> Callable[..., Any]:
        self._loader.load(is_free=True)
        if self._on_arrival is None:
            return call
        from sot.watching.callbacks import catching_callbacks

        return catching_callbacks(self._on_arrival, call, arguments)

    def catching_all(self) -> contextlib.AbstractContextManager[None]:
        """With no sampling, nothing else would find the user's code under a program such as pytest."""
        if not (self.is_eager and self.compiles_on_arrival):
            return contextlib.nullcontext()
        self._loader.load(is_free=True)
        from sot.watching.callbacks import catching_all

        return catching_all(self._on_arrival) if self._on_arrival else contextlib.nullcontext()

    def _start_compiling(self) -> None:
        from sot.api import can_translate
        from sot.runtime.groups import Group
        from sot.runtime.record import Record
        from sot.watching.watch import Watch

        if not can_translate():
            return
        record = Record(full_graph=False, backend="native", may_warn=False)
        if self.compiles_on_arrival:
            self._on_arrival = Group(record, Account(_ARRIVAL_ALLOWANCE, is_asked_for=True))
        if not self.is_eager:
            collector.make_room()
            self._group = Group(record, self._account)
            self._watch = Watch(self._group, self._loader.packages, self._loader.foresight)
            self._watch.start()
