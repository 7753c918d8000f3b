"""Spells out an operation's gradient as primitive ops, by running it on arrays that record what NumPy does to them."""

import functools
import operator
from collections.abc import Callable, Sequence
from typing import Any, NoReturn

from numpy.lib.mixins import NDArrayOperatorsMixin

from sot_kernels.arrays.symbolic import Array as SymbolicArray
from sot_kernels.errors import Unsupported
from tensor.core import Tensor, mode, trees
from tensor.core.plans import BackwardPlan
from tensor.ops.arguments import UnknownSize
from tensor.ops.define import primitive
from tensor.static.operation import Operation
from tensor.static.program import Program


class _Recording(NDArrayOperatorsMixin):
    def __init__(self, program: Program, variable: Tensor) -> None:
        self.program, self.variable = program, variable
        self.shape, self.dtype, self.ndim = variable._data.shape, variable._data.dtype, variable.ndim

    def _emit(self, label: str, function: Callable[..., Any], /, *args: Any, **kwargs: Any) -> "_Recording":
        arguments = trees.mapped(lambda each: each.variable if type(each) is _Recording else each, (args, kwargs))
        flat = trees.leaves(arguments)

        def forward(*values: Any) -> Any:
            rest = iter(values)
            args, kwargs = trees.mapped(lambda _: next(rest), arguments)
            return function(*args, **kwargs)

        with mode.switched(grad=False):
            return _Recording(self.program, self.program._record(primitive(forward, label), flat, {}))

    def __array_ufunc__(self, ufunc: Any, method: str, *inputs: Any, **options: Any) -> Any:
        if method != "__call__" or "out" in options:
            raise Unsupported("it writes to an array")
        return self._emit(ufunc.__name__, ufunc, *inputs, **options)

    def __array_function__(self, function: Any, types: Any, args: Any, kwargs: Any) -> Any:
        return self._emit(function.__name__, function, *args, **kwargs)

    def _refuse(self, *args: Any, **kwargs: Any) -> NoReturn:
        raise Unsupported("it would become part of an array that is no variable of the program")

    __array__ = __bool__ = _refuse

    def __pow__(self, other: Any) -> Any:
        return self._emit("pow", operator.pow, self, other)

    def __getitem__(self, index: Any) -> Any:
        return self._emit("index", operator.getitem, self, index)

    def __getattr__(self, name: str) -> Any:
        if name in ("T", "mT"):
            return self._emit("transpose", operator.attrgetter(name), self)
        if name not in ("astype", "copy", "prod", "reshape", "sum", "transpose"):
            raise AttributeError(name)
        return functools.partial(self._emit, name, lambda x, *args, **kwargs: getattr(x, name)(*args, **kwargs), self)


def spelled(program: Program, forward: Operation, grads: Sequence[Tensor | None]) -> list[Tensor | None] | None:
    """The gradient for each operand. None, with nothing added to the program, if it cannot be spelled out."""
    seeds = [(x._node, _Recording(program, grad)) for x, grad in zip(forward.results, grads) if grad is not None]
    roots = [node for node, _ in seeds if node]
    variables = zip(forward.leaves + forward.results, forward.operands + forward.results)
    known = {inner._data.memory: _Recording(program, outer) for inner, outer in variables}
    plan, saved, inputs = BackwardPlan.of(roots)
    if len(roots) < len(seeds) or not all(type(each) is SymbolicArray and each.memory in known for each in saved):
        return None
    count = len(program.ops)
    try:
        with program._shapes.active():
            values, given = [known[each.memory] for each in saved], dict(enumerate(grad for _, grad in seeds))
            found = plan.pull(plan.behind(given), values, given, None)
        by_leaf = {id(inputs[position]): grad.variable for position, grad in found.items()}
    except (Unsupported, UnknownSize, AttributeError, TypeError):
        del program.ops[count:]
        return None
    return [by_leaf.get(id(leaf)) for leaf in forward.leaves]
