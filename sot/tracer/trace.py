"""One attempt at a trace: the parts that the models share, and what they ask of any value."""

import enum
import operator
import types
from typing import Any, NoReturn

import numpy as np

from sot.frontend import NULL
from sot.report.stats import Stop
from sot.tracer.guards.classes import Classes
from sot.tracer.guards.inputs import Inputs
from sot.tracer.guards.sources import Guards
from sot.tracer.heap.contents import Materialised, NeedsContents
from sot.tracer.heap.witnesses import Witnesses
from sot.tracer.hints import Hints, History, Request
from sot.tracer.live import looking, outside
from sot.tracer.live.kinds import Kinds
from sot.tracer.polyfills.gradients import derive
from sot.tracer.state import NO_EFFORT, Effort, State
from sot.tracer.values import (
    BUILTIN_METHODS,
    MADE_HERE,
    DerivedTuple,
    Either,
    Function,
    Input,
    Made,
    Method,
    Raised,
    Ref,
    Super,
    Value,
    ends,
    is_constant,
)
from sot_kernels.arrays.python_numbers import python_type
from sot_kernels.arrays.symbolic import Array, Dim, Scalar, Symbolic, require
from sot_kernels.errors import NeedsConstant, Unsupported
from sot_kernels.ir import sizes
from sot_kernels.ir.builder import Builder
from sot_kernels.ir.graph import Node

_REAL_TYPES = {Function: types.FunctionType, Super: super, Dim: int, Array: np.ndarray}


class Trace:
    def __init__(self, request: Request, package: str, history: History, hints: Hints) -> None:
        self.request, self.history, self.hints = request, history, hints
        self.package = package  # That of the function which is being translated.
        self.guards = Guards(history.sources)
        allows_doubles = history.has_translation and not history.doubles_did_harm
        self.inputs = Inputs(self.guards, history.seen, request.is_whole, allows_doubles)
        self.classes = Classes(self.inputs)
        self.witnesses = Witnesses(self.guards)
        self.builder = Builder()
        self.state = State([], {})
        self.mirrors: dict[int, Any] = {}  # A `Mirror` for each extension in use.
        self.meets_extension = False  # Its objects cannot be live, so loops and recursions are better unrolled.
        self.has_error_states = False  # Whether it has called `np.errstate`.
        self.tokens: dict[int, tuple[int, Any]] = {}  # The extensions', by id. Their numbers hold in the next attempt.
        self.clock = 0  # Counts changes of the state.
        self.changes = 0  # Counts those of the objects in its heap.
        self.operations = 0
        self.decisions: list[Input] = []  # Those whose truth is guarded, each time that the trace has relied on it.
        self.instructions = 0  # Simulated in this attempt.
        self.kinds, self.accesses = history.kinds, outside.Accesses()
        self.made_in_op = 0  # Real objects, so far in the current op.
        self.dict_owners: dict[Made, Made | Input] = {}  # For each made `__dict__`.
        self.carried: dict[tuple[Input, str], Input] = {}  # Globals that a loop carries, with their first values.
        self.unwatched: list[Input] = []  # Sources that a running loop is not to look at again.
        self.needs_distinct_arrays = False  # It has told a block parameter, which may be any input, from an array.
        self.is_stale = False  # A hint was added, though the attempt goes on to find more.
        self.native_loops: list[int] = []  # The count of nodes at the header of each.
        self.fresh_polls: set[Node] = set()  # Those whose exit is to their own loop's header.
        self.apart: dict[Node, set[Node]] = {}  # For a block parameter, the buffers that are certainly other objects.
        self.new_nans: dict[int, float] = {}  # By id. Containers find a NaN by identity, so each call makes its own.
        # Derivatives. The classes are those of `gradients/marking.py`.
        self.is_derivative = request.code is derive.__code__  # It is called from Python, so there can be no break.
        self.openings: dict[object, Any] = {}
        self.closings: list[Any] = []
        self.opaque_calls: dict[Node | None, Stop] = {}
        self.shows_own_objects = False  # To such a call.

    def effort(self, since: Effort = NO_EFFORT) -> Effort:
        now = self.instructions, self.builder.nodes, len(self.decisions)
        return Effort(*map(operator.sub, now, since))

    def release(self) -> None:
        """Drops the user's objects at once, though the trace's own cycles wait for the collector."""
        self.inputs.release()
        self.classes.release()
        self.kinds.forget_reads()
        self.kinds.drop_examples()

    def pin(self, value: Value) -> Any:
        """The real object, with a guard on its identity."""
        value = self.resolve(value)
        if type(value) is not Input:
            if isinstance(value, (*MADE_HERE, Symbolic)):
                raise Unsupported("it needs an object that exists outside the trace")
            return value
        return self.inputs.pin(value)

    def resolve(self, value: Value) -> Value:
        """Looks at a value. An Input comes back as a constant, a tuple or an Array, or as itself with a known type."""
        kind = type(value)
        if kind is Made or (kind is Input and value.number in self.hints.live):
            value = self.current(value)
        elif kind is not Input and kind is not Ref and kind is not Either:
            return value
        if type(value) is Ref:
            value = looking.look(self, value)
        if type(value) is Either:
            return looking.settle(self, value)
        if type(value) is not Input:
            return value
        if value.derived and type(value.value) is bool:
            self.decisions.append(value)
        return self.inputs.resolve(value)

    def current(self, value: Value) -> Value:
        """Returns the reference to an object that has become live, and any other value as it is."""
        kind = type(value)
        if kind is Made:
            contents = self.state.heap.get(value)
            return contents.ref if type(contents) is Materialised else value
        return outside.ref_of(self, value) if kind is Input and value.number in self.hints.live else value

    def new_kinds(self, *variant: int) -> Kinds:
        """Returns the kinds of one more object that the current op makes. They are the same in the next attempt."""
        self.made_in_op += 1
        return self.kinds.at((self.state.point, self.state.frames[-1].index, self.made_in_op, *variant))

    def require_not_live(self, owner: Value) -> None:
        if type(self.current(owner)) is Ref:
            raise NeedsContents

    def has_new_nan(self, value: Value) -> bool:
        if self.new_nans and type(value) in (tuple, frozenset, slice):
            return any(map(self.has_new_nan, ends(value) if type(value) is slice else value))
        return id(value) in self.new_nans

    def constant(self, value: Value) -> Any:
        """The value itself, guarded if need be."""
        value = self.resolve(value)
        if type(value) is tuple:
            return tuple(map(self.constant, value))
        if type(value) is slice:
            return slice(*self.constant(ends(value)))
        if type(value) is Input and is_constant(value.value):
            return self.inputs.constant(value)
        if isinstance(value, Dim) and (example := sizes.example(value.size)) is not None:
            require(value == example)
            return example
        if isinstance(value, Symbolic):
            raise NeedsConstant
        if isinstance(value, (Input, *MADE_HERE)):
            raise Unsupported(f"it needs a constant, not a {self.type_of(value).__name__}")
        return value

    def is_null(self, value: Value) -> bool:
        """Whether a slot is empty. In a resumed frame that has to be guarded."""
        if type(value) is Input and value.is_resumed:
            self.guards.require("{} is {}" if value.value is NULL else "{} is not {}", value, NULL)
            return value.value is NULL
        return value is NULL

    def type_of(self, value: Value) -> type:
        kind = type(value)
        if kind is Input:
            return self.inputs.type_of(value)
        if kind is Made or kind is DerivedTuple:
            return value.cls  # type: ignore[no-any-return]
        if kind is Ref or kind is Either:
            value = self.resolve(value)
            return value.certain.cls if type(value) is Ref else self.type_of(value)
        if kind is Method:
            is_builtin = isinstance(value.function, BUILTIN_METHODS)
            return types.BuiltinFunctionType if is_builtin else types.MethodType
        if isinstance(value, Scalar):
            return python_type(value) or value.dtype.type
        return _REAL_TYPES.get(kind, kind)

    def key(self, value: Value) -> Any:
        """What stands for the value as a key of a dict or a set."""
        value = self.resolve(value)
        if type(value) is tuple:
            return tuple(map(self.key, value))
        if type(value) is not Input or is_constant(value.value):
            if type(value) is Made:
                raise NeedsConstant
            constant = self.constant(value)
            if type(constant) is slice or constant != constant:
                raise Unsupported("slices and NaNs as keys are left to Python")
            return constant
        cls = self.type_of(value)
        equal, hashing = (self.classes.lookup(cls, name) for name in ("__eq__", "__hash__"))
        is_by_name = type(hashing) is Input and hashing.value is enum.Enum.__hash__
        if equal is not object.__eq__ or not (hashing is object.__hash__ or is_by_name):
            raise Unsupported(f"a {cls.__name__} as a key needs its own hashing")
        self.pin(value)
        return value

    def new(self, cls: type, contents: Any) -> Made:
        self.clock += 1
        made = Made(cls, self.state.point, self.state.anchor, self.clock)
        self.state.heap[made] = contents
        return made

    def replace(self, owner: Made | Input, contents: Any) -> None:
        """For contents that are never changed in place."""
        self._note_change(owner)
        self.state.heap[owner] = contents

    def changing(self, owner: Made | Input) -> Any:
        self._note_change(owner)
        return self.state.changing(owner)

    def _note_change(self, owner: Made | Input) -> None:
        outside.before_change(self, owner)
        self.clock += 1
        self.changes += 1

    def fail(self, cls: type[BaseException]) -> NoReturn:
        """Raises in the simulated code. If anything looks beyond the exception's class, CPython raises the real one."""
        raise Raised(self.new(cls, {}))
