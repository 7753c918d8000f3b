"""Rules for ops that work element by element. The arithmetic of free sizes shares them."""

import math
from collections.abc import Callable
from typing import Any

import numpy as np

from tensor.core import wrap
from tensor.onnx.builder import RULES, Builder, Rule, Var, rule
from tensor.ops import elementwise, logic, operands, search
from tensor.ops.network import activations
from tensor.static.vocabulary import innermost

Formula = str | Callable[..., Var]  # The kind of one node, or a function of the builder and the operands.


def _floor_divide(g: Builder, x: Var, y: Var) -> Var:
    return g.Floor(g.Div(x, y)) if g.result.dtype.kind == "f" else g.Div(g.Sub(x, g.Mod(x, y)), y)


def _remainder(g: Builder, x: Var, y: Var) -> Var:
    return g.Sub(x, g.Mul(_floor_divide(g, x, y), y)) if g.result.dtype.kind == "f" else g.Mod(x, y)


def _rounding(kind: str) -> Formula:
    return lambda g, x: g.node(kind, x) if g.result.dtype.kind == "f" else g.Identity(x)


def _on_bits(kind: str) -> Formula:
    return lambda g, *xs: g.node(kind if g.result.dtype.kind == "b" else f"Bitwise{kind}", *xs)


# Their operands are first cast to the dtype of the result.
_UNARY: dict[str, Formula] = {
    **{name: name.capitalize() for name in ("abs", "neg", "sign", "sqrt", "exp", "log", "erf", "sigmoid")},
    **{
        name: name.capitalize()
        for base in ("sin", "cos", "tan")
        for name in (base, f"a{base}", f"{base}h", f"a{base}h")
    },
    **{name: _rounding(name.capitalize()) for name in ("floor", "ceil", "round")},
    "reciprocal": "Reciprocal",
    "logical_not": "Not",
    "bitwise_not": _on_bits("Not"),
    "square": lambda g, x: g.Mul(x, x),
    "rsqrt": lambda g, x: g.Reciprocal(g.Sqrt(x)),
    "expm1": lambda g, x: g.Sub(g.Exp(x), g.cast(1)),
    "log1p": lambda g, x: g.Log(g.Add(x, g.cast(1))),
    "log2": lambda g, x: g.Div(g.Log(x), g.cast(math.log(2))),
    "log10": lambda g, x: g.Div(g.Log(x), g.cast(math.log(10))),
}
_BINARY: dict[str, Formula] = {
    **{"add": "Add", "subtract": "Sub", "multiply": "Mul", "divide": "Div", "pow": "Pow"},
    **{"maximum": "Max", "minimum": "Min", "floor_divide": _floor_divide, "remainder": _remainder},
    **{f"logical_{name}": name.capitalize() for name in ("and", "or", "xor")},
    **{f"bitwise_{name}": _on_bits(name.capitalize()) for name in ("and", "or", "xor")},
}
_COMPARISONS: dict[str, Formula] = {
    "equal": "Equal",
    "not_equal": lambda g, x, y: g.Not(g.Equal(x, y)),
    "less_than": "Less",
    "less_equal": "LessOrEqual",
    "greater_than": "Greater",
    "greater_equal": "GreaterOrEqual",
}


def _applied(g: Builder, formula: Formula, dtype: Any, *xs: Any) -> Var:
    given = [g.cast(x, dtype) for x in xs]
    return g.node(formula, *given) if isinstance(formula, str) else formula(g, *given)


def _common_dtype(*xs: Any) -> Any:
    """Asks the ops' own rule, with stand-ins for the operands."""
    examples = [np.zeros([1] * x.ndim, x.dtype) if isinstance(x, Var) else x for x in xs]
    given = [(y.item() if x.is_number else wrap(y)) if isinstance(x, Var) else x for x, y in zip(xs, examples)]
    return next(x._data.dtype for x in operands.promote("compare", *given) if hasattr(x, "_data"))


def _register(name: str, convert: Callable[..., Var]) -> None:
    RULES[name] = Rule(innermost(getattr(elementwise, name, None) or getattr(logic, name)), convert)


def _unary(formula: Formula) -> Callable[..., Var]:
    return lambda g, x: _applied(g, formula, None, x)


def _binary(formula: Formula, compares: bool = False) -> Callable[..., Var]:
    return lambda g, x, y: _applied(g, formula, _common_dtype(x, y) if compares else None, x, y)


for _name, _formula in _UNARY.items():
    _register(_name, _unary(_formula))
for _name, _formula in (_BINARY | _COMPARISONS).items():
    _register(_name, _binary(_formula, _name in _COMPARISONS))
_register("isnan", lambda g, x: g.IsNaN(g.cast(x, np.float32)))
_register("isinf", lambda g, x: g.IsInf(g.cast(x, np.float64)))
_register("isfinite", lambda g, x: g.Less(g.Abs(g.cast(x, np.float64)), g.constant(math.inf)))

_SIZE_NAMES = {"add": "add", "sub": "subtract", "mul": "multiply", "truediv": "divide", "pow": "pow", "neg": "neg"}
SIZE_RULES: dict[str, Callable[..., Var]] = {
    **{f"size.{ours}": RULES[theirs].convert for ours, theirs in _SIZE_NAMES.items()},
    "size.floordiv": _binary(_floor_divide),
    "size.mod": _binary(_remainder),
    "size.floor": lambda g, x: g.cast(g.Floor(g.cast(x, np.float64))),
    "size.ceil": lambda g, x: g.cast(g.Ceil(g.cast(x, np.float64))),
    "size.of": Builder.size,
}


@rule(operands._cast)
def _cast(g: Builder, x: Var, dtype: str) -> Var:
    return g.cast(x, dtype)


@rule(elementwise._clip)
def _clip(g: Builder, x: Var, low: Any, high: Any, closed: bool) -> Var:
    if any(isinstance(each, Var) and each.ndim for each in (low, high)):
        x = x if low is None else g.Max(x, g.cast(low))
        return x if high is None else g.Min(x, g.cast(high))
    return g.Clip(x, *[None if each is None else g.cast(each) for each in (low, high)])


@rule(search._where)
def _where(g: Builder, condition: Var, x: Any, y: Any) -> Var:
    if g.result.dtype.kind == "b":  # Runtimes have no `Where` of bools.
        return g.Or(g.And(condition, g.cast(x)), g.And(g.Not(condition), g.cast(y)))
    return g.Where(condition, g.cast(x), g.cast(y))


@rule(activations.relu)
def _relu(g: Builder, x: Var) -> Var:
    return g.Relu(x)


@rule(activations.leaky_relu)
def _leaky_relu(g: Builder, x: Var, negative_slope: float) -> Var:
    return g.LeakyRelu(x, alpha=float(negative_slope))


@rule(activations.hardswish)
def _hardswish(g: Builder, x: Var) -> Var:
    return g.HardSwish(g.cast(x))


@rule(activations._elu)
def _elu(g: Builder, x: Var, alpha: float) -> Var:
    return g.Elu(x, alpha=alpha)


@rule(activations.log_sigmoid)
def _log_sigmoid(g: Builder, x: Var) -> Var:
    return g.Neg(g.Softplus(g.Neg(g.cast(x))))


@rule(activations.softsign)
def _softsign(g: Builder, x: Var) -> Var:
    return g.Softsign(g.cast(x))
