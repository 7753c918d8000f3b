"""Runs a program under NumPy, but moves each result about within what docs/capture.md allows it.

What such runs disagree on is not promised, however the program goes on to use it. All else must match bit for bit.
"""

import builtins

import numpy as np

from .array_watching import IN_PLACE, hooked, numbers_in


def _words(text):
    return set(text.split())


_ULPS = 4  # In units of `_spacing`, which is 1 to 2 ULP.
_ROUNDED = _words(
    "exp exp2 expm1 log log2 log10 log1p logaddexp cbrt hypot angle power pow"
    " sin cos tan arcsin arccos arctan arctan2 sinh cosh tanh arcsinh arccosh arctanh"
)
_ROUNDED_IF_COMPLEX = _words("mul multiply truediv divide square reciprocal sqrt abs absolute sign kron outer cross")
_SCALED_SUMS = _words("mean nanmean average norm")
_BLAS_PRODUCTS = _words("matmul dot inner tensordot")
_CONTRACTIONS = _BLAS_PRODUCTS | _words("vdot vecdot einsum convolve correlate")
_SUMS = _words("add sum nansum trace") | _SCALED_SUMS | _CONTRACTIONS
_PRODUCTS = _words("multiply prod nanprod cumprod")
_SPREADS = _words("var std nanvar")
_EXTREMES = _words("max min maximum minimum fmax fmin nanmax nanmin ptp clip")


class Unshakable(BaseException):
    """A fault in this module. Taken for the program's own exception, it would excuse any difference."""


def shaken(source, names, seed):
    """The function `f` that the source defines, with its roundings chosen by the seed."""
    return hooked(source, names, _Shaker(seed))


class _Shaker:
    def __init__(self, seed):
        self.rng = np.random.default_rng(seed)
        # Errors that all lean one way add up, and small ones land on the values that comparisons are sensitive to.
        self.lean = [1, -1, None, None][seed % 4]
        self.is_small = seed % 3 == 2 or seed % 8 > 5
        # A NaN further on may come from one overflow among many, which shows only if the others stay as they are.
        self.wild_share = [1, 0.1, 1, 0.3, 0.1][seed % 5]

    def __call__(self, function, *args, **options):
        owner = getattr(function, "__self__", None)
        if isinstance(owner, np.ndarray | np.generic):
            function, args = getattr(type(owner), function.__name__), (owner, *args)
        name = _name_of(function)
        if name == "dot" and len(args) == 3:
            args, options = args[:2], {"out": args[2]}
        if name in ("signbit", "copysign", "view"):
            args = [self.with_any_nans(each, copy=name != "view") for each in args]
        fold = function if _may_reorder(function, name, args) else None
        # NumPy's own choice of zero depends on an element's position, or on the path that `einsum` takes.
        has_open_zeros = _has_both_zeros([args, *options.values()]) if name in _EXTREMES else "optimize" in options
        before = [np.array(each) if isinstance(each, np.ndarray) else each for each in args] if fold else args
        result = function(*args, **options)
        written = args[0] if isinstance(owner, np.ufunc) and function.__name__ == "at" else result
        if not isinstance(written, np.ndarray | np.generic | float | complex):
            return result
        moved = np.asarray(written)
        if moved.dtype.kind not in "fc" or not moved.flags.writeable or not moved.size:
            return result
        try:
            if fold or name in _ROUNDED | _ROUNDED_IF_COMPLEX:
                self.shake(moved, name, fold, before, options, _working_dtype(function, before, options, moved))
            self.flip_signs(moved, np.isnan)
            if has_open_zeros or (moved.dtype.kind == "c" and _leaves_complex_zeros_open(name, fold, moved.ndim)):
                self.flip_signs(moved, np.logical_not)
        except Exception as error:
            raise Unshakable(name) from error
        return result if isinstance(written, np.ndarray) else type(result)(moved)

    def shake(self, moved, name, fold, args, options, dtype):
        is_complex = any(np.iscomplexobj(each) for each in (moved, *args) if not isinstance(each, list | tuple))
        if fold:
            self.reorder(moved, *_error_bound(name, fold, args, options, moved, np.finfo(dtype)))
        elif name in _ROUNDED or (is_complex and name in _ROUNDED_IF_COMPLEX):
            is_square = name in ("pow", "power") and np.ndim(args[1]) == 0 and args[1] == 2 and not is_complex
            size = abs(moved) + (name == "logaddexp")  # NumPy's own result cancels near 0.
            self.move(moved, 0 if is_square else _ULPS * _spacing(size.astype(dtype)))

    def with_any_nans(self, value, copy):
        if not isinstance(value, np.ndarray | np.floating):
            return value
        self.flip_signs(array := np.array(value, copy=copy or None), np.isnan)
        return array if isinstance(value, np.ndarray) else array[()]

    def reorder(self, result, bound, is_wild):
        unmoved = result.copy()
        self.move(result, bound)
        for part, was in zip(_parts(result), _parts(unmoved)):
            # A whole exponent has powers of negative numbers. Large terms that cancel may swallow all the small ones.
            for landing in () if self.lean else (np.rint(was) + 0, 0):
                is_in_reach = (bound > 0) & (abs(was - landing) <= bound)
                np.copyto(part, landing, where=is_in_reach & (self.rng.random(result.shape) < 0.3))
            anything = self.rng.choice([np.nan, np.inf, -np.inf, 0, 1], () if self.lean else result.shape)
            np.copyto(part, anything, where=is_wild & (self.rng.random(result.shape) < self.wild_share))

    def move(self, values, reach):
        for part in _parts(values):
            steps = self.lean or self.rng.uniform(-1, 1, part.shape)
            distance = np.minimum(reach, _spacing(abs(part)) * self.rng.integers(4)) if self.is_small else reach
            distance = distance * (part != 0) if self.is_small else distance  # A zero may well be exact.
            np.copyto(part, part + steps * distance, where=np.isfinite(part) & (distance > 0), casting="unsafe")

    def flip_signs(self, values, which):
        for part in _parts(values) if values.dtype.kind in "fc" and values.flags.writeable else ():
            signs = self.lean or self.rng.choice([-1, 1], part.shape)
            np.copyto(part, np.copysign(part, signs), where=which(part), casting="unsafe")


def _name_of(function):
    """What it goes by in the sets above. A ufunc's method has the ufunc's name."""
    name, owner = getattr(function, "__name__", ""), getattr(function, "__self__", None)
    if owner is builtins and name in ("sum", "min", "max"):  # These are exact, unlike NumPy's.
        return ""
    return owner.__name__ if isinstance(owner, np.ufunc) else name[1:] if name in IN_PLACE else name


def _may_reorder(function, name, args):
    """Whether it is a sum or a product of several terms, in an order that is not promised."""
    if name in _CONTRACTIONS:
        return not (name == "einsum" and np.may_share_memory(function(*args), args[1]))
    if name not in _SUMS | _PRODUCTS | _SPREADS:
        return False
    if function.__name__ in ("accumulate", "cumprod"):  # Its order is fixed, but complex products' errors add up.
        return name != "add" and np.iscomplexobj(args[0])
    return function.__name__ == "reduce" or name not in ("add", "multiply")


def _leaves_complex_zeros_open(name, fold, ndim):
    """A complex zero's signs depend on which kernel BLAS picks, and on the order of a product's factors."""
    if name in _BLAS_PRODUCTS:
        return ndim > 1
    return name in _PRODUCTS and fold and fold.__name__ not in ("accumulate", "cumprod")


def _working_dtype(function, args, options, result):
    """The narrowest float that NumPy computes in, which `out` or a wider operand may hide."""
    arrays = [result]
    if isinstance(function, np.ufunc) and ("out" in options or len(args) > function.nin):
        arrays.append(np.asarray(function(*args[: function.nin], dtype=options.get("dtype"))))
    if options.get("optimize"):  # `einsum` then takes the operands in pairs.
        arrays += numbers_in(args)
    return min((each.real.dtype for each in arrays if each.dtype.kind in "fc"), key=lambda dtype: dtype.itemsize)


def _error_bound(name, function, args, options, result, limits):
    """How far another order of the terms may move each result, and where it may overflow or underflow instead."""

    def again(change):
        """The same function of other sizes, in double precision."""
        changed = [change(_sizes(each)) if isinstance(each, np.ndarray | np.generic) else each for each in args]
        changed = [np.asarray(new) if isinstance(old, np.ndarray) else new for old, new in zip(args, changed)]
        changed = [None if isinstance(each, type) else each for each in changed]
        initial = {"initial": change(_sizes(options["initial"]))} if "initial" in options else {}
        kept = {key: value for key, value in options.items() if key not in ("out", "dtype")}
        sizes = np.asarray(function(*changed, **(kept | initial)))
        return sizes.reshape(result.shape) if sizes.size == result.size else sizes  # `out` may lack axes of size 1.

    arrays = [each for each in args if isinstance(each, np.ndarray | np.generic)]
    if not arrays:
        return 0, False
    spread = 1 if name in ("einsum", "tensordot", "cumprod") else result.size
    terms = max(4, *(max(each.size / spread, *each.shape, 1) for each in arrays))
    if name in _PRODUCTS:
        most, least = again(lambda size: np.maximum(size, 1)), again(lambda size: np.minimum(size + (size == 0), 1))
        size, is_wild = abs(result), (most > limits.max / 2) | (least < limits.tiny * 2)
    elif name in _SPREADS:
        largest = _sizes(arrays[0]).max(initial=0)
        size, is_wild = largest ** (1 + (name != "std")), largest**2 * terms > limits.max / 4
    else:
        size = again(lambda size: size)
        is_wild = ~(size ** (1 + (name == "norm")) * terms < limits.max / 4)
        if name == "einsum":  # It may sum first and multiply later.
            is_wild |= again(lambda size: np.maximum(size, 1)) * terms > limits.max
            is_wild |= ~np.isfinite(result)
        addends = map(_sizes, [*arrays, options.get("initial", 0)])
        if name not in _SCALED_SUMS and all((np.rint(each) == each).all() for each in addends):
            size = np.where(size < 1 / limits.eps, 0, size)  # Small whole numbers add up exactly.
    bound = terms * np.where(size == 0, 0, _spacing(np.asarray(size, limits.dtype)))
    return bound, is_wild | (~np.isfinite(result) & (result.dtype.kind == "c"))


def _has_both_zeros(values):
    parts = [part for each in numbers_in(values) if each.dtype != object for part in _parts(each)]
    return {sign for part in parts for sign in np.unique(np.signbit(part[part == 0]))} == {False, True}


def _sizes(values):
    """Of the finite ones, and 0 for the others."""
    values = np.asarray(values, complex)
    return np.where(np.isfinite(values), abs(values.real) + abs(values.imag), 0)[()]


def _parts(values):
    return (values.real, values.imag) if values.dtype.kind == "c" else (values,)


def _spacing(size):
    limits = np.finfo(size.dtype)
    return np.minimum(size, limits.max) * limits.eps + limits.smallest_subnormal
