"""A group is a wrapped function, a script or a notebook cell, with all the functions that are compiled for it."""

import _thread
import functools
import os
import types
import weakref
from collections.abc import Callable
from typing import Any

from sot.frontend import NULL, Instruction
from sot.marks import code_of
from sot.policy import Account
from sot.policy.accounts import wrapped_account
from sot.runtime import shelves
from sot.runtime.callees import find_callee
from sot.runtime.dispatchers import Dispatcher
from sot.runtime.record import Record
from sot.runtime.shelves import MOST_VERSIONS, Shelf
from sot.runtime.wrappers import wrap
from sot.signals import Break
from sot.watching.callbacks import catching_callbacks
from sot.watching.watch import Watch

_MOST_DISPATCHERS = 1000


class Group:
    """Its functions share their totals and their account. `code` is that of the wrapped function, if there is one."""

    def __init__(self, record: Record, account: Account | None, code: types.CodeType | None = None) -> None:
        self.record = record
        self.dispatchers: dict[int, Dispatcher] = {}  # By the id of their code.
        self.wrapped_graphs = 0  # Counts the calls at breaks that have gone to a callee with a graph.
        self.origin = b""  # Shared by all the pickled copies of one wrapper.
        self._watch: Watch | None = None
        self._call: tuple[int, int] | None = None  # The thread and the id of the wrapper's frame, in a timed call.
        self.account = account or self._shared_account(code)
        self.root = code and self.dispatcher(code)
        everything.add(self)

    def _shared_account(self, code: types.CodeType | None) -> Account:
        """A function that is wrapped again and again gets its allowance once."""
        assert code
        shelf = self.shelf_of(code)
        shelf.account = shelf.account or wrapped_account()
        return shelf.account

    def shelf_of(self, code: types.CodeType) -> Shelf:
        record = self.record
        if record.is_private or record.wants_details:
            return Shelf(code)
        return shelves.shelf_of(code, (record.full_graph, record.backend, record.compiles_always))

    def dispatcher(self, code: types.CodeType, is_found: bool = False) -> Dispatcher:
        """`is_found` says that the function was seen to be hot, and not called from compiled code."""
        if id(code) not in self.dispatchers:
            self.dispatchers[id(code)] = Dispatcher(self, code, self.account.is_asked_for and not is_found)
        return self.dispatchers[id(code)]

    def wrapper(self, function: types.FunctionType) -> types.FunctionType:
        return wrap(function, self.dispatcher(code_of(function)))

    def forget(self) -> None:
        self.record.in_vain.clear()
        if self.root:
            self.account, self._watch = self._shared_account(self.root.code), None
            self.dispatchers = {id(self.root.code): self.root}
        for dispatcher in list(self.dispatchers.values()):
            dispatcher.forget()

    def prepare_call(self, stop: Break, instruction: Instruction, state: list[Any], run: Callable[..., Any]) -> Any:
        """Sees to the callee and the callbacks of the call at a break. Returns `run`, or what to call in its place."""
        if stop.translate_callee and (found := find_callee(instruction, state, stop.package)):
            callee, receiver, place = found
            if id(code_of(callee)) in self.dispatchers or len(self.dispatchers) < _MOST_DISPATCHERS:
                wrapper = self.wrapper(callee)
                state[place] = wrapper if receiver is NULL else types.MethodType(wrapper, receiver)
                self.wrapped_graphs += self.dispatchers[id(code_of(callee))].region.has_graph
                return run
        if stop.has_callback and self.record.is_eager():
            return catching_callbacks(self, run, state[len(state) - instruction.depth :])
        if stop.has_callback:
            self.start_watch()
        return run

    def begin_call(self, dispatcher: Dispatcher, wrapper: types.FrameType) -> None:
        if dispatcher is self.root and self._call is None:
            self._call = _thread.get_ident(), id(wrapper)

    def end_call(self, dispatcher: Dispatcher, wrapper: types.FrameType) -> None:
        if self._call and self._call[1] == id(wrapper):
            self._call = None
            if self._watch:
                self._watch.stop()

    def start_watch(self) -> None:
        """Looks for hot loops and functions in what CPython runs, for the rest of the wrapped function's call."""
        if call := self._call:
            self._watch = self._watch or Watch(self)
            self._watch.start(*call)

    def reduction(self) -> tuple[Any, ...]:
        assert self.root
        self.origin = self.origin or os.urandom(16)
        return _arrive, (self.origin, self.root.code, self.record.full_graph, self.record.backend)

    def is_crowded(self) -> bool:
        """Whether one more copy, which may fail all the others' guards, could run into the limit on versions."""
        regions = [dispatcher.region for dispatcher in list(self.dispatchers.values())]
        sites = [site for region in regions for site in list(region.sites.values())]
        return any(len(site.versions) > MOST_VERSIONS // 2 for site in sites)


everything: weakref.WeakSet[Group] = weakref.WeakSet()


def _arrive(origin: bytes, code: types.CodeType, full_graph: bool, backend: str) -> Dispatcher | None:
    """A worker may unpickle a function for each task. The copies share versions, whose guards keep that exact."""
    latest = _latest_arrival(origin)
    if not latest or latest[0].is_crowded():
        latest[:] = [Group(Record(full_graph, backend), None, code)]
        latest[0].origin = origin
    return latest[0].root


@functools.lru_cache(maxsize=128)
def _latest_arrival(origin: bytes) -> list[Group]:
    return []
