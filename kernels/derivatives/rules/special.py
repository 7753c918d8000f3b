"""The derivatives of the elementwise functions that are calls: those of `math`, `cmath` and `scipy.special`, and the
loops of NumPy's ufuncs that have no primitive. They are written as in `elementwise.py`.
"""

import functools
import math
import sys
from collections.abc import Callable
from typing import Any

import numpy as np

from sot_kernels.arrays.convert import numeric
from sot_kernels.arrays.elementwise import from_parts
from sot_kernels.derivatives.rules import Adjoints, reverses
from sot_kernels.derivatives.rules.elementwise import PARTIALS, adjoint, over, times, where

_SHIFT = 10  # From here on, the asymptotic series of the digamma function is as good as float64.
_BERNOULLI = (1 / 6, -1 / 30, 1 / 42, -1 / 30, 5 / 66, -691 / 2730, 7 / 6)  # The even ones, from the second.
_ROOT_PI, _ROOT_TAU = math.sqrt(math.pi), math.sqrt(math.tau)


def _digamma(x: Any) -> Any:
    """It is written out, since `math.lgamma` must not need SciPy."""
    is_left = x.real < 0
    right = where(is_left, 1 - x, x)
    far = right + _SHIFT
    series = sum(number / (2 * k) * (1 / (far * far)) ** k for k, number in enumerate(_BERNOULLI, 1))
    value = np.log(far) - 0.5 / far - series - sum(1 / (right + k) for k in range(_SHIFT))
    return where(is_left, value - math.pi / np.tan(math.pi * x), value)


def _trigamma(x: Any) -> Any:
    is_left = x.real < 0
    right = where(is_left, 1 - x, x)
    far = right + _SHIFT
    series = sum(number * (1 / (far * far)) ** k for k, number in enumerate(_BERNOULLI, 1))
    value = (1 + 0.5 / far + series) / far + sum(1 / (right + k) ** 2 for k in range(_SHIFT))
    return where(is_left, (math.pi / np.sin(math.pi * x)) ** 2 - value, value)


def _scipy(name: str, *args: Any) -> Any:
    """Only the rules of SciPy's own functions ask for it, so it has been imported."""
    return getattr(sys.modules["scipy.special"], name)(*args)


def _bessel(name: str, sign: int, scale: float) -> tuple[Any, ...]:
    """By the argument, from the two neighbouring orders."""
    return NotImplemented, lambda x, y: scale * (_scipy(name, x - 1, y) + sign * _scipy(name, x + 1, y))


def _gamma_density(x: Any, y: Any) -> Any:
    return np.exp(_scipy("xlogy", x - 1, y) - y - _scipy("gammaln", x))


def _beta_density(x: Any, y: Any, z: Any) -> Any:
    return np.exp(_scipy("xlogy", x - 1, z) + _scipy("xlog1py", y - 1, -z) - _scipy("betaln", x, y))


_LOG_GAMMA = (lambda x: _digamma(x),)
# NotImplemented stands for a derivative that is not known.
CALL_PARTIALS: dict[str, tuple[Any, ...]] = {
    **PARTIALS,
    **{name: PARTIALS[f"arc{name[1:]}"] for name in ("asin", "acos", "atan", "asinh", "acosh", "atanh")},
    **dict.fromkeys(("float_power", "pow"), PARTIALS["power"]),
    **dict.fromkeys(("lgamma", "gammaln", "loggamma"), _LOG_GAMMA),
    "sign": (lambda g, x, out: over(g - out * (np.conjugate(out) * g).real, abs(x)),),
    "logaddexp2": (lambda x, out: np.exp2(x - out), lambda y, out: np.exp2(y - out)),
    "ldexp": (lambda g, y: np.ldexp(g, y), None),
    "nextafter": (lambda g: g, None),
    "fma": (lambda y: y, lambda x: x, lambda g: g),
    "phase": (lambda g, x: over(1j * g, x),),
    "rect": (lambda y: from_parts(np.cos(y), np.sin(y)), lambda out: 1j * out),
    "gamma": (lambda x, out: out * _digamma(x),),
    "rgamma": (lambda x, out: -out * _digamma(x),),
    "psi": (lambda x: _trigamma(x),),
    "beta": (
        lambda x, y, out: out * (_digamma(x) - _digamma(x + y)),
        lambda x, y, out: out * (_digamma(y) - _digamma(x + y)),
    ),
    "betaln": (lambda x, y: _digamma(x) - _digamma(x + y), lambda x, y: _digamma(y) - _digamma(x + y)),
    "gammainc": (NotImplemented, _gamma_density),
    "gammaincc": (NotImplemented, lambda x, y: -_gamma_density(x, y)),
    "betainc": (NotImplemented, NotImplemented, _beta_density),
    "erf": (lambda x: 2 / _ROOT_PI * np.exp(-x * x),),
    "erfc": (lambda x: -2 / _ROOT_PI * np.exp(-x * x),),
    "erfcx": (lambda x, out: 2 * x * out - 2 / _ROOT_PI,),
    "erfinv": (lambda out: _ROOT_PI / 2 * np.exp(out * out),),
    "erfcinv": (lambda out: -_ROOT_PI / 2 * np.exp(out * out),),
    "wofz": (lambda x, out: 2j / _ROOT_PI - 2 * x * out,),
    "dawsn": (lambda x, out: 1 - 2 * x * out,),
    "ndtr": (lambda x: np.exp(-x * x / 2) / _ROOT_TAU,),
    "log_ndtr": (lambda x, out: np.exp(-x * x / 2 - out) / _ROOT_TAU,),
    "ndtri": (lambda out: _ROOT_TAU * np.exp(out * out / 2),),
    "logit": (lambda g, x: over(g, x * (1 - x)),),
    "expit": (lambda x, out: out * _scipy("expit", -x),),
    "log_expit": (lambda x: _scipy("expit", -x),),
    "xlogy": (lambda y: np.log(y), lambda g, x, y: over(times(g, x), y)),
    "xlog1py": (lambda y: np.log1p(y), lambda g, x, y: over(times(g, x), 1 + y)),
    "entr": (lambda x: -np.log(x) - 1,),
    "rel_entr": (lambda x, y: np.log(x / y) + 1, lambda g, x, y: over(times(-g, x), y)),
    "exp1": (lambda x: -np.exp(-x) / x,),
    "expi": (lambda x: np.exp(x) / x,),
    "j0": (lambda x: -_scipy("j1", x),),
    "y0": (lambda x: -_scipy("y1", x),),
    "i0": (lambda x: _scipy("i1", x),),
    "k0": (lambda x: -_scipy("k1", x),),
    "j1": (lambda x: (_scipy("j0", x) - _scipy("jv", 2.0, x)) / 2,),
    "y1": (lambda x: (_scipy("y0", x) - _scipy("yv", 2.0, x)) / 2,),
    "i1": (lambda x: (_scipy("i0", x) + _scipy("iv", 2.0, x)) / 2,),
    "k1": (lambda x: -(_scipy("k0", x) + _scipy("kv", 2.0, x)) / 2,),
    "i0e": (lambda x, out: _scipy("i1e", x) - np.sign(x) * out,),
    "jv": _bessel("jv", -1, 0.5),
    "yv": _bessel("yv", -1, 0.5),
    "iv": _bessel("iv", 1, 0.5),
    "kv": _bessel("kv", 1, -0.5),
}


def _reverse(partials: tuple[Callable[..., Any] | None, ...], function: Any, g: Any, out: Any, *args: Any) -> Adjoints:
    values = dict(zip("xyz", map(numeric, args)), out=out)
    for arg, partial in zip(args, partials if len(args) == len(partials) else ()):
        if partial is not NotImplemented:
            yield arg, functools.partial(adjoint, partial, g, values.__getitem__)


for _name, _partials in CALL_PARTIALS.items():
    reverses(_name)(functools.partial(_reverse, _partials))


@reverses("log")
def _log(function: Any, g: Any, out: Any, x: Any, base: Any = None) -> Adjoints:
    scale = 1.0 if base is None else np.log(numeric(base) + 0j)
    yield x, lambda: over(g, x * scale)
    yield base, lambda: over(times(-g, out), base * scale)


@reverses("hypot")
def _hypot(function: Any, g: Any, out: Any, *sides: Any) -> Adjoints:
    return [(side, functools.partial(times, g, side / where(out == 0, 1, out))) for side in map(numeric, sides)]


@reverses("modf", has_several=True)
def _modf(function: Any, g: Any, out: Any, x: Any) -> Adjoints:
    yield x, lambda: g[0]


@reverses("frexp", has_several=True)
def _frexp(function: Any, g: Any, out: Any, x: Any) -> Adjoints:
    yield x, lambda: np.ldexp(g[0], -np.frexp(x)[1])


@reverses("polar", has_several=True)
def _polar(function: Any, g: Any, out: Any, x: Any) -> Adjoints:
    yield x, lambda: _by_polar(g, x)


def _by_polar(g: list[Any], x: Any) -> Any:
    by_length, by_angle = (0.0 if each is None else each for each in g)
    return (by_length * abs(x) + 1j * by_angle) / np.conjugate(x)


@reverses("ulp spacing rint floor ceil trunc floor_divide builtins.round", is_stepwise=lambda *_: True)
def _stepwise(*args: Any) -> Adjoints:
    return ()
