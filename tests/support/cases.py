"""The format of the tables of NumPy code that tests run both symbolically and for real."""

import zlib

import numpy as np

FLOATS = "f8 f4"
INEXACT = "f8 f4 c16"
INTEGERS = "i8 i4 u1"
REALS = "f8 f4 i8 i1 u2"
NUMBERS = "f8 f4 i8 i1 u2 c16"
ORDERED = "f8 f4 i8 i1 u2 ?"
EVERY = "f8 f4 i8 i1 u2 ? c16"

LAYOUTS = {
    "C": lambda a: a,
    "F": lambda a: a.copy("F"),
    "strided": lambda a: np.repeat(a, 2, axis=-1).copy()[..., ::2] if a.ndim else a,
    "reversed": lambda a: a[::-1].copy()[::-1] if a.ndim else a,
    "rolled": lambda a: np.moveaxis(np.moveaxis(a, 0, -1).copy(), -1, 0) if a.ndim else a,
}


def random_array(rng, dtype, shape):
    """Small numbers of both signs."""
    if dtype.kind == "b":
        return np.asarray(rng.random(shape) < 0.5)
    if dtype.kind in "iu":
        return np.asarray(rng.integers(0 if dtype.kind == "u" else -9, 10, shape), dtype)
    return np.asarray(rng.normal(0, 3, shape) + (1j * rng.normal(0, 3, shape) if dtype.kind == "c" else 0), dtype)


class Case:
    """`fn` is ordinary NumPy code that reaches NumPy through the global `np`.

    An argument is a shape, for a random array of each of `dtypes` in turn; or a maker, called with a Generator and
    that dtype; or any other value, which is passed as it is. Every array is tried in each of LAYOUTS.

    Floats must agree within `ulps` of the largest element, and strides exactly unless `layout` is false. A case
    that `may_refuse` can leave the call to NumPy, but must be right if it does not. Where NumPy raises, so must we.
    """

    def __init__(self, fn, *args, dtypes=EVERY, ulps=0, layout=True, may_refuse=False):
        self.fn, self.args, self.dtypes = fn, args, dtypes.split()
        self.ulps, self.layout, self.may_refuse = ulps, layout, may_refuse

    @property
    def name(self):
        names = [name for name in self.fn.__code__.co_names if name != "np"]
        return "-".join([*names[:3], str(self.fn.__code__.co_firstlineno)])

    def arguments(self, dtype, layout="C"):
        rng, dtype = np.random.default_rng(zlib.crc32(dtype.encode())), np.dtype(dtype)

        def make(arg):
            value = random_array(rng, dtype, arg) if type(arg) is tuple else arg(rng, dtype) if callable(arg) else arg
            return LAYOUTS[layout](value) if isinstance(value, np.ndarray) else value

        return tuple(map(make, self.args))
