"""Runs a captured graph, in a loop that the tracer unrolls."""

from typing import Any

from tensor.core import dtypes, mode, trees
from tensor.jit.models import sizes
from tensor.jit.models.graph import Call, Graph, Held, Model, Value, references, tensors_of
from tensor.ops.define import Op, composite
from tensor.static.vocabulary import vocabulary


def _filled(tree: Any, values: Any) -> Any:
    """Puts the values in the places of the tree's references, in order."""
    rest = iter(values)
    return trees.mapped(lambda item: next(rest) if isinstance(item, (Value, Held)) else item, tree)


class _Step(Op):
    """One call, from the values that it reads to a list of results. As it is an op, the tracer does not look inside."""

    def __init__(self, call: Call, default_dtype: str) -> None:
        self.name, self._call, self._default_dtype = call.op, call, default_dtype

    def __call__(self, *args: Any, **attributes: Any) -> list[Any]:
        call, current = self._call, mode.current()
        args, kwargs = _filled((call.args, call.kwargs), args)
        outer = current.grad, dtypes.default.float
        current.grad, dtypes.default.float = current.grad and call.grad, self._default_dtype
        try:
            result = (sizes.OPS.get(call.op) or vocabulary()[call.op])(*args, **kwargs)
        finally:
            current.grad, dtypes.default.float = outer
        results = [result] if call.op in sizes.OPS and call.results else tensors_of(result)
        if len(results) != len(call.results):
            raise ValueError(f"{call.op} gives {len(results)} results, but was saved with {len(call.results)}")
        return results


class Replay:
    """Takes a model's inputs and then its own tensors. Results follow them in one list, until their last use."""

    def __init__(self, model: Model, graph: Graph) -> None:
        given = [*map(Value, range(len(model.inputs))), *map(Held, range(len(model.members)))]
        made = [Value(index) for call in graph.calls for index in call.results]
        slots = {source: slot for slot, source in enumerate([*given, *made])}
        self._outputs, self._returned = graph.outputs, tuple(slots[each] for each in references(graph.outputs))
        steps, later = [], set(self._returned)
        for call in reversed(graph.calls):
            reads = tuple(slots[each] for each in call.reads())
            steps.append((_Step(call, model.default_dtype), reads, tuple(set(reads) - later)))
            later.update(reads)
        self._steps = tuple(reversed(steps))

    def __call__(self, *tensors: Any) -> Any:
        if mode.current().is_static:  # A program's variables hide their sizes, so it gets the whole as one op.
            return composite(self._run, "saved_model")(*tensors)
        return self._run(*tensors)

    def _run(self, *tensors: Any) -> Any:
        values = list(tensors)
        for step, reads, last_reads in self._steps:
            values.extend(step(*[values[slot] for slot in reads]))
            for slot in last_reads:
                values[slot] = None
        return _filled(self._outputs, [values[slot] for slot in self._returned])
