"""Finds the one list of calls that a model makes for every input that fits its spec, or says why there is none.

1. The model runs on two sets of examples, with other elements and with other sizes in the place of `None`.
2. Sizes that its code read, and that differed, are free. If there are any, it runs on both again with free numbers in
   `x.shape`, whose arithmetic is recorded.
3. Each comparison of a free size is tried with the opposite outcome. If the model then raises, the comparison is a
   check, which is saved. Otherwise it is a branch, which cannot be.
4. Both runs must have made the same calls, which catches whatever left the recording unseen.
"""

import concurrent.futures
import contextlib
import itertools
import pickle
import random
from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np

from tensor.core import Tensor, dtypes, trees
from tensor.jit import api
from tensor.jit.models.graph import Call, Graph, Held, Value, plain, references
from tensor.jit.models.recording import Recording, TookAnotherPath
from tensor.nn.layer import Layer
from tensor.ops.random import get_rng_state, set_rng_state
from tensor.static.frames import Functions
from tensor.static.input_spec import InputSpec

# What is tried for `None`: on the first axis, and on the others. The first two pairs that the model accepts are used.
_SIZES = ((2, 64), (3, 96), (16, 16), (8, 8), (4, 4), (2, 256), (3, 320), (2, 2), (3, 3))


class CaptureError(ValueError):
    """The model does something that a list of calls cannot repeat."""


@dataclass(frozen=True)
class Capture:
    graph: Graph
    runs: tuple[Recording, Recording]


class Subject:
    """A layer or a function, with the description of its inputs."""

    def __init__(self, function: Any, input_spec: Sequence[Any] | None) -> None:
        if not callable(function):
            raise TypeError(f"expected a Layer or a function, not a {type(function).__name__}")
        self.function = function = getattr(function, "_deployed", function)  # What a `DataParallel` wraps.
        owner = function if isinstance(function, Layer) else api.receiver(function)
        self.layer = owner if isinstance(owner, Layer) else None
        for holder in getattr(function, "forward", None), function:  # `to_static` and `jit.load` leave a spec.
            input_spec = getattr(holder, "_input_spec", None) if input_spec is None else input_spec
        if not isinstance(input_spec, list | tuple):
            raise ValueError("input_spec must be a list with an InputSpec or an example tensor for each argument")
        self._given = plain(input_spec)
        self._described = [each for each in trees.leaves(self._given) if _is_input(each)]
        self.inputs = tuple(
            each if isinstance(each, InputSpec) else InputSpec(each.shape, each.dtype) for each in self._described
        )
        nests = self._filled([Value(index) for index in range(len(self.inputs))])
        self.arguments = tuple(trees.mapped(lambda x: x if type(x) is Value else None, nests))
        self.arguments = tuple(each for each in self.arguments if references(each))

    def _filled(self, inputs: Sequence[Any]) -> Any:
        rest = iter(inputs)
        return trees.mapped(lambda each: next(rest) if _is_input(each) else each, self._given)

    def capture(self, known: Functions, is_training: bool) -> Capture:
        """Records the calls of these functions. The model is left as it was."""
        # A thread of its own has no profiler to displace, and none of the caller's modes.
        with api.running_eagerly(), concurrent.futures.ThreadPoolExecutor(1) as thread:
            return thread.submit(self._capture, lambda *args: self._record(known, is_training, *args)).result()

    def _capture(self, record: Callable[..., Recording]) -> Capture:
        examples, (first, second) = self._two_runs(record)
        free_axes = [[m != n for m, n in zip(*pair)] for pair in zip(first.shapes_read, second.shapes_read)]
        if any(map(any, free_axes)):
            eager, (first, second) = first, [_sound(record(each, free_axes)) for each in examples]
            for site, place in first.decisions.items():
                if not _raises(record, examples[0], free_axes, site):
                    raise CaptureError(f"at {place}, the model branches on a free size. Give the size in input_spec")
            _require_same(_outline(eager), _outline(first), "the model tests the type of a free size")
        reason = "what the model does changes with its inputs' sizes or elements, or from call to call"
        _require_same(_contents(first), _contents(second), reason)
        return Capture(Graph(_needed(first.calls, first.outputs), first.outputs), (first, second))

    def _two_runs(self, record: Callable[..., Recording]) -> tuple[list[Any], list[Recording]]:
        is_fixed = not any(-1 in spec.shape for spec in self.inputs)
        examples: list[Any] = []
        runs: list[Recording] = []
        errors, tried = [], set()
        for sizes in _SIZES[:2] if is_fixed else _SIZES:
            shapes = tuple(
                tuple(sizes[axis > 0] if size == -1 else size for axis, size in enumerate(spec.shape))
                for spec in self.inputs
            )
            if not is_fixed and (shapes in tried or (examples and not self._differ(shapes, examples[0]))):
                continue
            tried.add(shapes)
            given = [_example(each, shape, len(runs)) for each, shape in zip(self._described, shapes)]
            try:
                run = record(given)
            except Exception as error:  # The model may refuse these sizes in any way.
                errors.append((shapes, error))
                continue
            examples.append(given)
            runs.append(_sound(run))
            if len(runs) == 2:
                return examples, runs
        shapes, cause = errors[0]
        advice = "" if is_fixed else ". If it needs particular sizes, give them in input_spec"
        raise CaptureError(f"the model fails on inputs of shapes {list(shapes)}, with {cause!r}{advice}") from cause

    def _differ(self, shapes: Sequence[Sequence[int]], others: Sequence[Any]) -> bool:
        """Says whether every free size is another than in the earlier examples."""
        triples = (zip(spec.shape, shape, x.shape) for spec, shape, x in zip(self.inputs, shapes, others))
        return all(new != old for size, new, old in itertools.chain(*triples) if size == -1)

    def _record(self, functions: Functions, is_training: bool, examples: Sequence[Any], *options: Any) -> Recording:
        recording, inputs, draws = Recording(functions, *options), list(map(Tensor, examples)), _python_draws()
        with _undone(self.layer) as attributes:
            if self.layer is not None and not is_training:
                self.layer.eval()
            elif self.layer is not None and not self.layer.training:  # Otherwise, parts may be frozen on purpose.
                self.layer.train()
            recording.run(self.function, self._filled(inputs), inputs)
            read = set(map(id, recording.held))
            for layer, before in attributes:
                for name in [name for name, old in before.items() if id(old) in read and vars(layer)[name] is not old]:
                    recording.refuse(f"{type(layer).__name__}.{name} has been replaced. Write to it with `set_value`")
        if _python_draws() != draws:
            recording.refuse("the model has drawn from `random` or `numpy.random`. Draw with tensor's ops")
        return recording


def _is_input(item: Any) -> bool:
    return isinstance(item, InputSpec | Tensor | np.ndarray)


def _example(described: Any, shape: tuple[int, ...], turn: int) -> Any:
    if not isinstance(described, InputSpec):
        return np.array(described)
    dtype = dtypes.as_numpy(described.dtype)
    if dtype.kind in "fc":
        return np.random.default_rng(turn).random(shape).astype(dtype)
    return np.full(shape, turn, dtype)  # Any index may be 0 or 1.


def _python_draws() -> bytes:
    return pickle.dumps((random.getstate(), np.random.get_state()))


@contextlib.contextmanager
def _undone(root: Layer | None) -> Iterator[list[tuple[Layer, dict[str, Any]]]]:
    """Puts back the random stream, and the attributes of every layer, which it yields."""
    layers = [] if root is None else root.sublayers(include_self=True)
    attributes, draws = [(layer, dict(vars(layer))) for layer in layers], get_rng_state()
    try:
        yield attributes
    finally:
        set_rng_state(draws)
        for layer, before in attributes:
            vars(layer).clear()
            vars(layer).update(before)


def _sound(recording: Recording) -> Recording:
    if recording.failure:
        raise CaptureError(recording.failure)
    return recording


def _raises(record: Callable[..., Recording], *args: Any) -> bool:
    try:
        record(*args)
    except TookAnotherPath:
        return False
    except Exception:
        return True
    return False


def _outline(run: Recording) -> list[tuple[str, Any]]:
    """Lists the ops with their results' shapes, each after its place."""
    ops = [call for call in run.calls if not call.op.startswith("size.")]
    return [(call.place, (call.op, [run.examples[at].shape for at in call.results])) for call in ops]


def _contents(run: Recording) -> list[tuple[str, Any]]:
    """Lists all that would be saved, in a form that can be compared, each part after its place."""

    def comparable(item: Any) -> Any:
        item = run.held[item.index]._data if isinstance(item, Held) else item
        return (item.dtype, item.shape, hash(item.tobytes())) if isinstance(item, np.ndarray) else repr(item)

    parts = [(call.place, (call.op, call.args, call.kwargs, call.results, call.grad)) for call in run.calls]
    return [(place, trees.mapped(comparable, part)) for place, part in [*parts, ("the result", run.outputs)]]


def _require_same(ours: Sequence[tuple[str, Any]], theirs: Sequence[tuple[str, Any]], reason: str) -> None:
    for one, other in itertools.zip_longest(ours, theirs, fillvalue=("the result", None)):
        if one[1] != other[1]:
            raise CaptureError(f"at {one[0]}, {reason}. Keep sizes out of NumPy and loops, or give them in input_spec")


def _needed(calls: Sequence[Call], outputs: Any) -> tuple[Call, ...]:
    """Leaves out the sizes that nothing reads. Any other call may write, or draw."""
    read, kept = set(references(outputs)), []
    for call in reversed(calls):
        if not (call.op.startswith("size.") and call.results) or Value(call.results[0]) in read:
            read.update(call.reads())
            kept.append(call)
    return tuple(kept[::-1])
