"""How an op is defined, so that one definition runs eagerly, under the tracer and in a static program.

A *primitive* is a forward in NumPy, and a gradient for each input that has one:

    @primitive
    def _softplus(x: Array, *, beta: float) -> Array:
        return np.logaddexp(x * beta, 0) / beta

    _softplus.gradient(x=lambda grad, x, beta: grad / (1 + np.exp(-x * beta)))

    def softplus(x: Tensor, beta: float = 1.0) -> Tensor:  # Paddle's signature: checks and normalises arguments.
        return _softplus(x, beta=beta)

- Its name is the function's, less any leading underscore. Inputs are positional: tensors (the forward gets their
  arrays), None or numbers. Attributes are keyword-only, hold no tensors, and have no defaults.
- After `grad`, a gradient names what it reads, and only that is kept: an input, an attribute, `out`, `saved`, or
  `<input>_shape`. Its result is summed or broadcast to the input's shape and cast to its dtype. It is a new array or
  a view of `grad`; it never writes to its arguments, and closes over no array or size.
- The forward returns an array; or `(out, *saved)`, to hand intermediate arrays to the gradient as the tuple `saved`;
  or a list, for several results, and then `grad` is a list. The gradient of `*xs` gives a list.
- For a second derivative the gradient runs again, on stand-ins that record it (`autograd/stand_ins.py`). That works if
  it keeps to the NumPy of `autograd/numpy_ops.py`, `tensor.core.arrays`, and other primitives through `on_arrays`.

A *composite* is written in other ops, on tensors. A static program records it under its own name, and `decompose`
inlines it. If it overrides its gradient, it takes its arguments as a primitive does.

The arrays may be symbolic (`sot_kernels.arrays`), and so may any size, or any int or float that the user passes. So:
- take constructors, `erf` and checks of the data from `tensor.core.arrays`; the rest of NumPy dispatches by itself;
- use `x.shape[0]`, never `len(x)`; never branch on data. Comparing sizes is fine, and adds a guard. Where a number
  from the user must be known (`if p == 0`, `float(p)`, `range(n)`), the tracer tries again with it as a constant;
- keep dtypes yourself: Python numbers are weak, but a NumPy float64 scalar widens a float32 array;
- a 0-d result of NumPy is a scalar. Results are wrapped for you, but `grad` and `saved` may be scalars;
- `arrays.in_numpy` calls a function on real arrays from inside a graph, for what cannot be written this way.

The tracer does not look inside ops, nor inside the functions of `tensor.ops` and `tensor.nn.functional` or those
marked `@direct`: it calls them on symbolic tensors. They may take numbers, text, dtypes, tensors, and lists and tuples
of those. Their only effects are random draws (`random.draw`) and writes to tensors (`writes.overwrite`). Outside a
primitive they read shapes as `x._data.shape`, and leave the elements of `x._data` alone, or a program would miss it.
"""

import functools
import inspect
from collections.abc import Callable, Sequence
from typing import Any, NamedTuple, TypeVar

import numpy as np

from sot_kernels.errors import Unsupported
from tensor.core import Tensor, arrays, describe, trees, wrap
from tensor.core.arrays import Array, quietly
from tensor.core.mode import local
from tensor.core.tape import Parts, TapeNode, fitted, part

F = TypeVar("F", bound=Callable[..., Any])
Rule = Callable[..., Any]

DIRECT: set[object] = set()


def direct(function: F) -> F:
    """Marks a function that the tracer calls on symbolic tensors, instead of following its bytecode."""
    DIRECT.add(function)
    return function


class Derivative(NamedTuple):
    """An op's gradient for one input."""

    op: "Op"
    position: int  # Of the input.
    rule: Rule
    pick: Rule  # From `out`, `saved` and the op's arguments, it gives what the rule reads.
    origins: tuple[int | str | None, ...]  # For each of those: an input's position, "out", "saved", or None.


class Op:
    def __init__(self, forward: Callable[..., Any], name: str = "") -> None:
        functools.update_wrapper(self, forward)
        self.forward, self.name = forward, name or forward.__name__.lstrip("_")
        self.rules: dict[int, Derivative] = {}  # By the input's position.
        self.variadic = False

    def gradient(self, **rules: Rule) -> None:
        """One function for each input that has a gradient, by the input's name."""
        spec = inspect.getfullargspec(self.forward)
        inputs = [*spec.args, *filter(None, [spec.varargs])]
        head = ", ".join(["out", "saved", *spec.args, f"*{spec.varargs or '_'}", *spec.kwonlyargs])

        def spell(name: str) -> str:
            base = name.removesuffix("_shape")
            if base == name or base not in inputs or name in spec.kwonlyargs:
                return name
            return f"[each.shape for each in {base}]" if base == spec.varargs else f"{base}.shape"

        origins: dict[str, int | str] = {"out": "out", "saved": "saved"} | {x: at for at, x in enumerate(inputs)}
        for name, rule in rules.items():
            reads, at = inspect.getfullargspec(rule).args[1:], inputs.index(name)
            pick = eval(f"lambda {head}: ({''.join(f'{spell(each)}, ' for each in reads)})")
            self.rules[at] = Derivative(self, at, rule, pick, tuple(map(origins.get, reads)))
            self.variadic |= name == spec.varargs

    def __call__(self, *args: Any, **attributes: Any) -> Any:
        raise NotImplementedError

    def _record(self, result: Any, saved: Any, args: Sequence[Any], values: list[Any], attributes: Any) -> None:
        """Puts the result on the tape, if an input needs a gradient."""
        several = type(result) is list
        out: Any = [each._data for each in result] if several else result._data
        steps, edges = [], []
        for index, derivative in self.rules.items():
            pick = derivative.pick
            if self.variadic and index == max(self.rules):
                chosen = [(at, x) for at, x in enumerate(args[index:]) if not x.stop_gradient]
                if chosen:
                    edges += [x._node or x for _, x in chosen]
                    fits = [(at, x._data.shape, x._data.dtype) for at, x in chosen]
                    steps.append((derivative, pick(out, saved, *values, **attributes), fits, None))
            elif isinstance(x := args[index], Tensor) and not x.stop_gradient:
                edges.append(x._node or x)
                steps.append((derivative, pick(out, saved, *values, **attributes), x._data.shape, x._data.dtype))
        if not edges:
            return
        if not several:
            result._node, result.stop_gradient = TapeNode(self.name, pull_one, steps, edges), False
            if saved and holds_floats(saved):
                result._node.call = values, attributes
            return
        node = TapeNode(self.name, pull_several, (steps, [(each.shape, each.dtype) for each in out]), edges)
        for index, each in enumerate(result):
            if each._data.dtype.kind in "fc":
                each._node, each.stop_gradient = part(node, index), False


def holds_floats(saved: Any) -> bool:
    """Whether any of a forward's intermediate values may itself have a derivative."""
    return any(getattr(each, "dtype", np.dtype(int)).kind in "fc" for each in trees.leaves(saved))


def pull_one(grad: Any, steps: Any, wanted: Sequence[bool] | None) -> list[Array]:
    return quietly()(apply_rules, grad, steps, wanted)


def apply_rules(grad: Any, steps: Any, wanted: Sequence[bool] | None) -> list[Array]:
    grads: list[Array] = []
    for derivative, reads, shape, dtype in steps:
        rule = derivative.rule
        if dtype is None:
            each = rule(grad, *reads)
            grads += [fitted(each[at], *fit) for at, *fit in shape]
        else:
            grads.append(fitted(rule(grad, *reads), shape, dtype) if wanted is None or wanted[len(grads)] else None)
    return grads


def pull_several(parts: Parts, saved: Any, wanted: Sequence[bool] | None) -> list[Array]:
    steps, results = saved
    grads = [parts[at] if at in parts else arrays.zeros(*like) for at, like in enumerate(results)]
    return pull_one(grads, steps, wanted)


class primitive(Op):
    def __call__(self, *args: Any, **attributes: Any) -> Any:
        mode = local.mode
        if mode.recorder:
            return mode.recorder(self, args, attributes)
        values, tracked = [], False
        for arg in args:
            if isinstance(arg, Tensor):
                values.append(arg._data)
                tracked = tracked or not arg.stop_gradient
            else:
                values.append(arg)
        try:
            out = quietly()(self.forward, *values, **attributes)
        except ValueError as error:
            raise ValueError(f"{signature(self.name, args)}: {error}") from None
        except Unsupported as error:
            if type(error) is not Unsupported:
                raise
            raise Unsupported(f"{signature(self.name, args)}: {error}") from None
        saved = ()
        if type(out) is tuple:
            out, saved = out[0], out[1:]
        result = [wrap(each) for each in out] if type(out) is list else wrap(out)
        if tracked and mode.grad:
            self._record(result, saved, args, values, attributes)
        return result

    def on_arrays(self, *values: Any, **attributes: Any) -> Any:
        """Returns the forward's result, for use in a gradient. Its own gradient then serves the next derivative."""
        lift = local.mode.lift
        return self.forward(*values, **attributes) if lift is None else lift(self, values, attributes)


class composite(Op):
    def __reduce__(self) -> str:
        """By name, as a function is, so that a layer may hold one."""
        return self.forward.__qualname__

    def __call__(self, *args: Any, **attributes: Any) -> Any:
        mode = local.mode
        if mode.recorder:
            return mode.recorder(self, args, attributes)
        if not (self.rules and mode.grad):
            return self.forward(*args, **attributes)
        mode.grad = False
        try:
            result = wrap(self.forward(*args, **attributes)._data)
        finally:
            mode.grad = True
        self._record(result, (), args, [arg._data if isinstance(arg, Tensor) else arg for arg in args], attributes)
        return result


def signature(name: str, args: Sequence[Any]) -> str:
    """For messages: `add(float32[2], float32[3])`."""
    return f"{name}({', '.join(describe(arg) for arg in args if arg is not None)})"
