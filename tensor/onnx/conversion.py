"""Turns a captured model into ONNX nodes, one call at a time."""

import dataclasses
import inspect
from typing import Any

import numpy as np

from tensor.core import arrays, trees
from tensor.jit.models.capture import Capture, CaptureError
from tensor.jit.models.graph import Call, Held, Value
from tensor.onnx.builder import RULES, Builder, Inexpressible, Var
from tensor.onnx.rules.elementwise import SIZE_RULES


class Conversion:
    """ONNX has no writes, so a write gives the tensor a new Var. A view that shares its memory becomes unreadable."""

    def __init__(self, capture: Capture, input_names: list[str], keys: dict[int, str]) -> None:
        self.builder, self._runs = Builder(), capture.runs
        self.inputs = [self._typed(name, index) for index, name in enumerate(input_names)]
        self._vars: dict[Value | Held, Var] = {Value(index): var for index, var in enumerate(self.inputs)}
        for index, x in enumerate(capture.runs[0].held):
            name = f"state.{keys[id(x)]}" if id(x) in keys else ""
            self._vars[Held(index)] = self.builder.constant(x._data, name=name)
        for call in capture.graph.calls:
            try:
                self._convert(call)
            except Inexpressible as error:
                raise CaptureError(f"at {call.place}, the op {call.op} is not supported: {error}") from None
        try:
            self.outputs = self._outputs(capture.graph.outputs)
        except Inexpressible as error:
            raise CaptureError(f"a result cannot be exported: {error}") from None

    def _outputs(self, tree: Any) -> list[Var]:
        found = [each for each in trees.leaves(self._resolved(tree)) if each is not None]
        if not found or not all(isinstance(each, Var) for each in found):
            raise Inexpressible("the model must return tensors")
        return found

    def _typed(self, name: str, index: int) -> Var:
        one, other = (run.examples[index] for run in self._runs)
        if not isinstance(one, np.ndarray):
            return Var(name, np.dtype(type(one)), is_number=True)
        shape = tuple(m if m == n else None for m, n in zip(one.shape, other.shape))
        return Var(name, one.dtype, shape)

    def _resolved(self, tree: Any) -> Any:
        def find(item: Any) -> Any:
            if isinstance(item, Value | Held) and item not in self._vars:
                raise Inexpressible("it reads a tensor that was changed through a view. Write to the tensor itself")
            return self._vars[item] if isinstance(item, Value | Held) else item

        return trees.mapped(find, tree)

    def _convert(self, call: Call) -> None:
        if call.op.startswith("size.") and call.op not in SIZE_RULES:
            return  # ONNX has no assertions.
        g, types = self.builder, [self._typed("", index) for index in call.results]
        if any(each.dtype.kind == "c" for each in types):
            raise Inexpressible("ONNX's ops take no complex numbers")
        g.op, g.count, g.result = call.op, len(types), types[0] if types else Var("")
        args, kwargs = self._resolved((call.args, call.kwargs))
        found = SIZE_RULES[call.op](g, *args) if call.op in SIZE_RULES else _apply(g, call.op, args, kwargs)
        if not call.results:
            return self._write(call.args[0], found)
        for index, typed, var in zip(call.results, types, trees.as_list(found), strict=True):
            self._vars[Value(index)] = dataclasses.replace(typed, name=var.name)

    def _write(self, target: Value | Held, contents: Var) -> None:
        run = self._runs[0]
        memory = None if isinstance(target, Held) else arrays.storage(run.examples[target.index])
        if memory is None or any(memory is each for each in run.held_copies):
            raise Inexpressible("it changes the model's own state")
        written = dataclasses.replace(self._vars[target], name=contents.name)
        for source in [each for each in self._vars if isinstance(each, Value)]:
            if isinstance(x := run.examples[source.index], np.ndarray) and arrays.storage(x) is memory:
                del self._vars[source]
        self._vars[target] = written


def _apply(g: Builder, op: str, args: Any, kwargs: Any) -> Any:
    function, convert = RULES[op]
    signature, handled = inspect.signature(function), inspect.signature(convert).parameters
    given = signature.bind(*args, **kwargs)
    for name, value in given.arguments.items():
        if name not in handled and name != "name" and value is not signature.parameters[name].default:
            raise Inexpressible(f"its argument {name} has no counterpart")
    given.apply_defaults()
    return convert(g, **{name: value for name, value in given.arguments.items() if name in handled})
