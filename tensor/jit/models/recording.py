"""One run of a model on example inputs, written down call by call.

The run is eager. Whatever a list of calls could not repeat for other inputs is noted as the run's `failure`, not
raised, so that no `except` in the model can hide it.
"""

import dataclasses
import sys
from collections.abc import Callable, Sequence
from types import FrameType
from typing import Any, NamedTuple

import numpy as np

from tensor import autograd
from tensor.core import Tensor, arrays, dtypes, mode, places, trees
from tensor.jit.models.graph import Call, Held, Value, plain, tensors_of
from tensor.jit.models.sizes import Free, free
from tensor.ops.define import primitive
from tensor.ops.random import get_rng_state
from tensor.static import frames

_CONSTANTS = (type(None), type(...), bool, int, float, complex, str, range, np.generic, dtypes.DType)
_ELEMENT_READERS = ("numpy", "item", "tolist", "_only", "__array__", "__bool__", "__dlpack__")
_MEMBERS = frames.Functions(
    {
        **{name: getattr(Tensor, name) for name in (*_ELEMENT_READERS, "__len__")},
        **{name: vars(Tensor)[name].fget for name in ("shape", "size")},
        "grad": autograd.grad,
        "backward": autograd.backward,
        "PyLayer": vars(autograd.PyLayer)["apply"].__func__,
    }.items()
)


class _Stopped(BaseException):
    """An unknown op must not run. It could be a collective, for which the other ranks are not ready."""


class TookAnotherPath(BaseException):
    """The model went on after a comparison of sizes was given the opposite outcome."""


@dataclasses.dataclass
class _Open:
    """The op that is running. What it calls is its own business."""

    frame: FrameType
    call: Call
    operands: list[Any]
    gives_none: bool
    draws: Any


class _Seen(NamedTuple):
    """A tensor, as it was when it got its number."""

    tensor: Tensor
    source: Value | Held
    array: arrays.Array
    stop_gradient: bool


class Recording:
    """`free_axes` says which sizes are free, for each reading of a shape in turn. `flip` is one of `decisions`."""

    def __init__(
        self, functions: frames.Functions, free_axes: Sequence[Sequence[bool]] = (), flip: object = None
    ) -> None:
        self.calls: list[Call] = []
        self.outputs: Any = None
        self.examples: list[Any] = []  # The array or the number of each Value.
        self.held: list[Tensor] = []
        self.held_copies: list[arrays.Array] = []
        self.shapes_read: list[tuple[int, ...]] = []
        self.decisions: dict[object, str] = {}  # The comparisons of free sizes, and their places.
        self.failure: str | None = None
        self.own_gradient: str | None = None  # The place of a PyLayer, of which only the forward is recorded.
        self._functions, self._free_axes, self._flip = functions, free_axes, flip
        self._is_flipped = self._is_running = False
        self._open: _Open | None = None
        self._known: dict[int, _Seen] = {}  # By a tensor's id.
        self._by_array: dict[int, Value] = {}
        self._varying: set[int] = set()  # The blocks of memory whose contents can differ in another call.
        self._sizes: dict[Value | Held, list[Any]] = {}
        self._originals: list[arrays.Array] = []
        self._frame: FrameType | None = None

    def run(self, function: Callable[..., Any], args: Sequence[Any], inputs: Sequence[Tensor]) -> None:
        for each in inputs:
            self._define(each, varies=True)
        self._is_running = True
        sys.setprofile(self._notice)
        try:
            try:
                result = function(*args)
            finally:
                sys.setprofile(None)
                self._is_running, self._frame = False, None
            self.outputs = self._referred(result)
            if any(x._data is not copy for x, copy in zip(self.held, self.held_copies)):
                self.refuse("one of the model's own tensors has been given other memory. Write to it with `set_value`")
        except _Stopped:
            pass
        finally:
            for each, original in reversed(list(zip(self.held, self._originals))):
                each._data = original

    # What Python reports

    def _notice(self, frame: FrameType, event: str, result: Any) -> None:
        if self._open is not None:
            if event == "return" and frame is self._open.frame:
                self._finish(self._open, result)
        elif event == "call":
            self._frame = frame
            if known := self._functions.find(frame):
                self._start(known, frame)
            elif frame.f_code is primitive.__call__.__code__:
                public = frames.outermost_op(self._stack())
                self.refuse(f"the op {(public[0] if public else frame.f_locals['self']).name} is not supported")
                raise _Stopped
        elif event == "return" and (member := _MEMBERS.find(frame)):
            self._frame = frame
            self._used(member.name, frame.f_locals.get("self"), result)

    def _start(self, known: frames.Known, frame: FrameType) -> None:
        if self._is_flipped:
            raise TookAnotherPath
        given = plain(known.arguments(frame))
        args, kwargs = self._referred(given)
        call = Call(known.name, args, kwargs, (), mode.current().grad, self._place())
        operands = [each for each in trees.leaves(given) if isinstance(each, Tensor | Free)]
        gives_none = getattr(known.function, "__annotations__", {}).get("return", Any) is None
        self._open = _Open(frame, call, operands, gives_none, get_rng_state())

    def _finish(self, op: _Open, result: Any) -> None:
        self._open, self._frame = None, op.frame
        results, name = tensors_of(result), op.call.op
        if not results and not op.operands and result is not None:
            return None  # Arithmetic on Python's numbers, such as `broadcast_shape`.
        if not results and not op.gives_none:
            return self.refuse(f"{name} gives no tensor, or raises an error that the model catches")
        varies = op.draws != get_rng_state() or any(isinstance(x, Free) or self._varies(x) for x in op.operands)
        if name == "shape":
            varies = any(isinstance(size, Free) for size in self._shape(op.operands[0]))
        elif varies and not results:
            self._varying.add(id(arrays.storage(op.operands[0]._data)))
        is_same = any(x is y for x in results for y in op.operands) and not name.endswith("_")
        if is_same and any(isinstance(x, Free) for x in op.operands):
            self.refuse(f"{name} returns its operand for these sizes, and may not for others")
        numbers = tuple(self._define(each, varies).index for each in results)
        self.calls.append(dataclasses.replace(op.call, results=numbers))

    def _used(self, member: str, x: Any, result: Any) -> None:
        if member == "shape":
            result[:] = self._shape(x)  # The list is on its way to the model's code.
        elif member in ("__len__", "size"):
            if any(isinstance(size, Free) for size in self._shape(x)[: 1 if member == "__len__" else None]):
                self.refuse("`len(x)`, `x.size` or a loop over `x` depends on a free size. Read `x.shape` instead")
        elif member == "PyLayer":
            self.own_gradient = self._place()
        elif member not in _ELEMENT_READERS:
            self.refuse(f"the model calls {member}")
        elif id(x) not in self._known or self._varies(x):
            self.refuse("Python reads a tensor's elements, as in `if x > 0` or `x.numpy()`. Use ops, such as `where`")

    # What free sizes report

    def is_listening(self) -> bool:
        return self._is_running and self._open is None and not self._is_flipped

    def computed(self, op: str, operands: Sequence[Any], number: Any) -> Free:
        self.examples.append(number)
        self._append(op, *self._referred(operands), results=(len(self.examples) - 1,))
        return free(number, Value(len(self.examples) - 1), self)

    def decided(self, op: str, operands: Sequence[Any], outcome: bool) -> bool:
        caller = sys._getframe(2)
        site = caller.f_code, caller.f_lasti, self._place()
        if site == self._flip:
            self._is_flipped = True
            return not outcome
        self.decisions[site] = self._place()
        self._append("size.check", self.computed(op, operands, outcome).value, outcome, self._place())
        return outcome

    def refuse(self, reason: str) -> None:
        self.failure = self.failure or f"at {self._place()}, {reason}"

    # Bookkeeping

    def _stack(self) -> list[FrameType]:
        return frames.callers(self._frame, Recording.run.__code__)

    def _place(self) -> str:
        return frames.place(self._stack())

    def _append(self, op: str, *args: Any, results: tuple[int, ...] = ()) -> None:
        self.calls.append(Call(op, args, {}, results, place=self._place()))

    def _varies(self, x: Tensor) -> bool:
        return id(arrays.storage(x._data)) in self._varying

    def _define(self, x: Tensor, varies: bool) -> Value:
        value = Value(len(self.examples))
        self.examples.append(x._data)
        self._known[id(x)], self._by_array[id(x._data)] = _Seen(x, value, x._data, x.stop_gradient), value
        if varies:
            self._varying.add(id(arrays.storage(x._data)))
        return value

    def _shape(self, x: Tensor) -> list[Any]:
        """Returns its sizes, as free numbers where they are free. The others are checked when the model runs."""
        source = self._reference(x)
        if source not in self._sizes:
            turn, shape = len(self.shapes_read), x._data.shape
            self.shapes_read.append(shape)
            axes = self._free_axes[turn] if turn < len(self._free_axes) else ()
            self._sizes[source] = sizes = [
                self.computed("size.of", (x, axis), size) if axis < len(axes) and axes[axis] else size
                for axis, size in enumerate(shape)
            ]
            if isinstance(source, Value):
                self._append("size.expect", source, [None if isinstance(n, Free) else n for n in sizes], self._place())
        return self._sizes[source]

    def _referred(self, tree: Any) -> Any:
        return trees.mapped(self._reference, plain(tree))

    def _reference(self, item: Any) -> Any:
        if isinstance(item, Tensor):
            return self._tensor(item)
        if isinstance(item, Free):
            return item.value
        if isinstance(item, np.ndarray) and item.dtype.kind in "biufc":
            return item.copy()
        if isinstance(item, np.dtype) or (isinstance(item, type) and issubclass(item, np.generic | int | float)):
            return np.dtype(item).name
        if item is places.CPU:
            return "cpu"
        if not isinstance(item, _CONSTANTS):
            self.refuse(f"a {type(item).__name__} is neither a tensor nor a constant that can be saved")
        return item

    def _tensor(self, x: Tensor) -> Value | Held:
        seen = self._known.get(id(x))
        if seen and seen.array is x._data:
            source = seen.source
            if isinstance(source, Held) or seen.stop_gradient or not x.stop_gradient:
                return source
        elif id(x._data) in self._by_array:  # Another tensor's elements, without its history.
            source = self._by_array[id(x._data)]
        else:
            return self._hold(x)
        value = self._define(x, varies=False)
        self._append("Tensor.detach", source, results=(value.index,))
        return value

    def _hold(self, x: Tensor) -> Held:
        """Takes a tensor from outside. The run works on a copy of its elements, so writes to it are undone."""
        if type(x._data) is not np.ndarray or self._varies(x):
            self.refuse("a tensor was computed by other means than tensor's ops")
        self.held.append(x)
        self._originals.append(x._data)
        x._data, held = x._data.copy(), Held(len(self.held) - 1)
        self.held_copies.append(x._data)
        self._varying.add(id(x._data))
        self._known[id(x)] = _Seen(x, held, x._data, x.stop_gradient)
        return held
