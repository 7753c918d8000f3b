"""Rules for ops that combine or order the elements along axes."""

from collections.abc import Callable
from typing import Any

import numpy as np

from tensor.core import trees
from tensor.onnx.builder import Builder, Var, known, rule
from tensor.ops import contractions, products, reduction, search
from tensor.ops.arguments import as_axes
from tensor.ops.network import activations


def _reduction(kind: str) -> Callable[..., Var]:
    return lambda g, x, axes, keepdim: g.node(kind, x, g.integers(axes), keepdims=int(keepdim))


def _of_bools(kind: str) -> Callable[..., Var]:
    return lambda g, x, axes, keepdim: g.cast(_reduction(kind)(g, g.cast(g.cast(x), np.int32), axes, keepdim))


def _of_position(kind: str) -> Callable[..., Var]:
    def convert(g: Builder, x: Var, axis: int | None, keepdim: bool) -> Var:
        if axis is not None:
            return g.node(kind, x, axis=axis, keepdims=int(keepdim))
        return g.Reshape(g.node(kind, g.Reshape(x, g.integers(-1))), g.integers([1] * g.result.ndim))

    return convert


rule(reduction._sum)(_reduction("ReduceSum"))
rule(reduction._prod)(_reduction("ReduceProd"))
rule(reduction._max)(_reduction("ReduceMax"))
rule(reduction._min)(_reduction("ReduceMin"))
rule(reduction._logsumexp)(_reduction("ReduceLogSumExp"))
rule(reduction._euclidean_norm)(_reduction("ReduceL2"))
rule(reduction._all)(_of_bools("ReduceMin"))
rule(reduction._any)(_of_bools("ReduceMax"))
rule(search._argmax)(_of_position("ArgMax"))
rule(search._argmin)(_of_position("ArgMin"))
rule(reduction._cumsum)(lambda g, x, axis: g.CumSum(x, g.integer(axis)))
rule(activations._softmax)(lambda g, x, axis: g.Softmax(x, axis=axis))
rule(activations._log_softmax)(lambda g, x, axis: g.LogSoftmax(x, axis=axis))
rule(products._matmul)(lambda g, x, y: g.MatMul(x, y))


@rule(reduction.mean)
def _mean(g: Builder, x: Var, axis: Any, keepdim: bool) -> Var:
    return g.ReduceMean(x, g.integers(as_axes(known(axis, "axis"), x.ndim)), keepdims=int(keepdim))


@rule(reduction.var)
def _var(g: Builder, x: Var, axis: Any, unbiased: bool | None, keepdim: bool) -> Var:
    axes, x = g.integers(as_axes(known(axis, "axis"), x.ndim)), g.cast(x)
    count = g.ReduceProd(g.Gather(g.Shape(x), axes), keepdims=0)
    squares = g.ReduceSumSquare(g.Sub(x, g.ReduceMean(x, axes)), axes, keepdims=int(keepdim))
    return g.Div(squares, g.Sub(g.cast(count), g.cast(unbiased is None or bool(unbiased))))


@rule(search._argsort)
def _argsort(g: Builder, x: Var, axis: int, descending: bool) -> Var:
    return g.TopK(x, g.sizes(x, axis, axis + 1), axis=axis, largest=int(descending), results=2)[1]


@rule(search.topk)
def _topk(g: Builder, x: Var, k: Any, axis: Any, largest: bool, sorted: bool) -> list[Var]:
    return g.TopK(x, g.integers(k), axis=-1 if axis is None else known(axis, "axis"), largest=int(largest), results=2)


@rule(contractions.einsum)
def _einsum(g: Builder, equation: str, operands: tuple[Var, ...]) -> Var:
    return g.Einsum(*trees.leaves(operands), equation=equation.replace(" ", ""))
