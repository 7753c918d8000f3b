"""Runs a gradient rule, which is written for arrays, so that the tape records what it does.

The rule gets a `StandIn` for each array. That holds a tensor, and turns NumPy's operators, ufuncs, methods and
functions into ops: `grad * np.cos(x)` becomes `multiply(grad, cos(x))`. The result can then be differentiated like any
other tensor, so no op needs a second rule. What needs no gradient is computed on the plain arrays.

A write replaces the stand-in's tensor by a changed copy. A view knows how to read itself from its base, and how to
write itself back, so both stay in step as they do in NumPy.
"""

from __future__ import annotations

import functools
import operator
from collections.abc import Callable
from typing import Any

import numpy as np
from numpy.lib.mixins import NDArrayOperatorsMixin

from sot_kernels.arrays.symbolic import Scalar
from tensor.autograd import numpy_ops
from tensor.autograd.numpy_ops import NotRecordable
from tensor.core import Tensor, arrays, mode, trees, wrap
from tensor.ops.define import Op

Reader = Callable[[Tensor], Tensor]
Writer = Callable[[Tensor, Tensor], Tensor]  # From the base and the view's new contents, the new base.

_METHODS = {
    "all", "any", "argmax", "argmin", "astype", "clip", "conj", "conjugate", "copy", "cumsum", "diagonal", "max",
    "mean", "min", "prod", "ravel", "repeat", "squeeze", "sum", "swapaxes", "take",
}  # fmt: skip


class StandIn(NDArrayOperatorsMixin, arrays.Recording):
    """Stands for an array. It may also hold a symbolic number, which would not let a stand-in beside it dispatch."""

    def __init__(self, value: Any, base: StandIn | None = None, link: tuple[Reader, Writer] | None = None) -> None:
        self._value, self._base, self._link = value, base, link
        self._source = None if base is None else base.value  # What the base held when the view was last read.
        self.was_read = False
        data = _plain(value)
        self.shape, self.dtype, self.ndim, self.size = data.shape, data.dtype, data.ndim, data.size

    @property
    def value(self) -> Any:
        self.was_read = True
        if self._base is not None and self._link and self._base.value is not self._source:
            self._source = self._base.value
            with mode.switched(lift=None):
                self._value = self._link[0](self._source)
        return self._value

    def _replace(self, value: Tensor) -> None:
        if self._base is None:
            self._value = value
        elif self._link is None:
            raise NotRecordable("it writes through a view that repeats or skips elements")
        else:
            self._base._replace(self._link[1](self._base.value, value))

    def _write(self, index: Any, value: Any, add: bool = False) -> None:
        with mode.switched(lift=None):
            self._replace(numpy_ops.written(self.value, _plain(_values(index)), _values(value), add))

    def __setitem__(self, index: Any, value: Any) -> None:
        self._write(index, value)

    def __getitem__(self, index: Any) -> Any:
        return lifted(operator.getitem, (self, index), {})

    def __array_ufunc__(self, ufunc: np.ufunc, method: str, *inputs: Any, **options: Any) -> Any:
        if ufunc is np.add and method == "at" and isinstance(inputs[0], StandIn):
            return inputs[0]._write(inputs[1], inputs[2], add=True)
        [out] = options.pop("out", [None])
        if method == "at" or not isinstance(out, StandIn | None):
            raise NotRecordable(f"it writes to an array with {ufunc.__name__}")
        result = lifted(ufunc if method == "__call__" else getattr(ufunc, method), inputs, options)
        if out is None:
            return result
        out[...] = result
        return out

    def __array_function__(self, function: Any, types: Any, args: Any, kwargs: Any) -> Any:
        return lifted(function, args, kwargs)

    def __getattr__(self, name: str) -> Any:
        if name in ("T", "mT", "real", "imag"):
            return lifted({"T": np.transpose, "mT": np.matrix_transpose}.get(name) or getattr(np, name), (self,), {})
        if name not in _METHODS:
            raise AttributeError(f"it uses ndarray.{name}")
        return functools.partial(getattr(np, name), self)

    def reshape(self, *shape: Any) -> Any:
        return lifted(np.reshape, (self, shape[0] if len(shape) == 1 else shape), {})

    def transpose(self, *axes: Any) -> Any:
        return lifted(np.transpose, (self, axes[0] if len(axes) == 1 else axes or None), {})

    def __iter__(self) -> Any:
        return (self[at] for at in range(arrays.fixed(self.shape[0])))

    def __bool__(self) -> bool:
        return bool(_plain(self.value))

    def __array__(self, *args: Any, **kwargs: Any) -> Any:
        raise NotRecordable("it needs a real array")


def _values(tree: Any) -> Any:
    return trees.mapped(lambda each: each.value if isinstance(each, StandIn) else each, tree)


def _plain(tree: Any) -> Any:
    return trees.mapped(lambda each: each._data if isinstance(each, Tensor) else each, tree)


def stand_in(value: Any) -> Any:
    """Returns a stand-in for a tensor, an array or a symbolic number, and anything else as it is."""
    if isinstance(value, Scalar) and value.python:
        return StandIn(value)
    if isinstance(value, (*arrays.ARRAYS, Scalar, np.generic)) and not isinstance(value, StandIn):
        value = wrap(value)
    return StandIn(value) if isinstance(value, Tensor) else value


def lifted(function: Any, args: Any, kwargs: dict[str, Any]) -> Any:
    """Calls a function of arrays, or an op, on stand-ins."""
    with mode.switched(lift=None):
        values, options = _values((tuple(args), kwargs))
        if isinstance(function, Op):
            return trees.mapped(stand_in, function(*values, **options))
        if function in numpy_ops.VIEWS and isinstance(values[0], Tensor):
            link = numpy_ops.VIEWS[function](values[0]._data, *_plain(values[1:]), **options)
            if link is not None:
                return StandIn(link[0](values[0]), args[0], link)
        operands = [each for each in trees.leaves((values, options)) if isinstance(each, Tensor)]
        if function in numpy_ops.FLAT or all(each.stop_gradient for each in operands):
            if options.get("ordered"):
                raise NotRecordable("it draws random numbers")
            result = trees.mapped(stand_in, function(*_plain(values), **_plain(options)))
        else:
            result = trees.mapped(stand_in, numpy_ops.recorded(function, values, options))
        if function in numpy_ops.READ_ONLY:
            result._base = args[0]
        return result


def recording(function: Callable[..., Any], args: Any, kwargs: dict[str, Any]) -> Any:
    """Calls a function of arrays on tensors, arrays and other values. Its arrays come back as tensors."""
    args, kwargs = trees.mapped(stand_in, (tuple(args), kwargs))
    with mode.switched(lift=lifted):
        result = function(*args, **kwargs)
    return _values(trees.mapped(stand_in, result))
