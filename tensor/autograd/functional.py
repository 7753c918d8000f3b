"""Matrices of first and second derivatives. They are tensors with a history, so a loss may be made of them."""

from collections.abc import Sequence
from typing import Any

from tensor.autograd.gradients import grad
from tensor.core import Tensor, describe
from tensor.core.mode import enable_grad
from tensor.core.trees import as_list
from tensor.ops.creation import zeros_like
from tensor.ops.shape import reshape, stack


def _flat(name: str, x: Tensor, batch_axis: int | None) -> Tensor:
    """Returns a vector, or a batch of vectors."""
    if batch_axis not in (None, 0):
        raise ValueError(f"{name}: batch_axis must be None or 0, not {batch_axis!r}")
    if x.ndim not in ((0, 1) if batch_axis is None else (1, 2)):
        kind = "a number or a vector" if batch_axis is None else "a batch of numbers or of vectors"
        raise ValueError(f"{name}: with batch_axis={batch_axis}, each tensor must be {kind}, not a {describe(x)}")
    return reshape(x, [-1] if batch_axis is None else [0, -1])


def _derivatives(name: str, y: Tensor, xs: Sequence[Tensor], batch_axis: int | None) -> list[Tensor]:
    """Returns the gradient of the sum of `y` for each of `xs`, flattened. It is zeros where `y` does not use it."""
    for position, x in enumerate(xs):
        if x.stop_gradient:
            raise ValueError(f"{name}: input {position} has stop_gradient=True, so nothing was recorded for it")
        if batch_axis == 0 and x.ndim and x.shape[0] != y.shape[0]:
            raise ValueError(f"{name}: a {describe(x)} is no batch of {y.shape[0]}, as the outputs are")
    found = grad(y, xs, create_graph=True, allow_unused=True)
    return [_flat(name, zeros_like(x) if each is None else each, batch_axis) for x, each in zip(xs, found)]


def _matrices(name: str, y: Tensor, xs: Any, batch_axis: int | None) -> Any:
    """Returns the Jacobian of one tensor, for one input or as a tuple for several. Each row takes one backward."""
    y = _flat(name, y, batch_axis)
    rows = [_derivatives(name, column, as_list(xs), batch_axis) for column in y.unbind(-1)]
    matrices = tuple([stack([row[at] for row in rows], -2) for at in range(len(as_list(xs)))])
    return matrices[0] if isinstance(xs, Tensor) else matrices


def jacobian(ys: Any, xs: Any, batch_axis: int | None = None) -> Any:
    """Returns the derivatives of `ys` by `xs`, as [outputs, inputs] or, with `batch_axis=0`, [batch, outputs, inputs].

    In a batch, each sample's outputs must depend only on its own inputs. For sequences of tensors, `result[i][j]`
    belongs to `ys[i]` and `xs[j]`.
    """
    with enable_grad():
        results = tuple([_matrices("jacobian", y, xs, batch_axis) for y in as_list(ys)])
    return results[0] if isinstance(ys, Tensor) else results


def hessian(ys: Tensor, xs: Any, batch_axis: int | None = None) -> Any:
    """Returns the second derivatives of a number, or of a number for each sample. The rest is as for `jacobian`."""
    with enable_grad():
        if not isinstance(ys, Tensor) or _flat("hessian", ys, batch_axis).shape[-1] != 1:
            raise ValueError(f"hessian: ys must be one number, or one for each sample, not a {describe(ys)}")
        slopes = _derivatives("hessian", ys, as_list(xs), batch_axis)
        results = tuple([_matrices("hessian", slope, xs, batch_axis) for slope in slopes])
    return results[0] if isinstance(xs, Tensor) else results
