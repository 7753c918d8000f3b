"""Stands in for functions of `scipy.special` that are written in Python, but only inside a derivative.

Elsewhere they are calls of SciPy, whose roundings these do not follow.
"""

from typing import Any

import numpy as np

_LARGEST_EXPONENT = 80  # Only a term whose weight is zero can reach it. Its power of e must be finite in float32.


def _shift(a: Any, axis: Any) -> Any:
    """It is a whole number, so no derivative passes through it."""
    greatest = np.max(a, axis=axis, keepdims=True)
    return np.where(np.isfinite(greatest), np.floor(greatest), 0)


def logsumexp(a: Any, axis: Any = None, b: Any = None, keepdims: bool = False) -> Any:
    a = np.asarray(a)
    shift = _shift(a if b is None else np.where(np.asarray(b) == 0, -np.inf, a), axis)
    terms = np.exp(a - shift) if b is None else b * np.exp(np.minimum(a - shift, _LARGEST_EXPONENT))
    with np.errstate(divide="ignore"):
        total = np.log(np.sum(terms, axis=axis, keepdims=True)) + shift
    return total if keepdims else np.squeeze(total, axis)[()]


def softmax(x: Any, axis: Any = None) -> Any:
    terms = np.exp(x - _shift(x, axis))
    return terms / np.sum(terms, axis=axis, keepdims=True)


def log_softmax(x: Any, axis: Any = None) -> Any:
    lowered = x - _shift(x, axis)
    return lowered - np.log(np.sum(np.exp(lowered), axis=axis, keepdims=True))


BY_NAME = {each.__name__: each for each in (logsumexp, softmax, log_softmax)}
