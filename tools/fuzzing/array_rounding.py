"""Runs a program under NumPy, but moves each result about within what docs/capture.md allows it.

What such runs disagree on is not promised, however the program goes on to use it. All else must match bit for bit.
"""

import ast
import operator

import numpy as np

_ULPS = 8  # Ours, and NumPy's own.
_ROUNDED = {
    *["exp", "exp2", "expm1", "log", "log2", "log10", "log1p", "logaddexp", "cbrt", "hypot", "angle", "power", "pow"],
    *[
        "sin",
        "cos",
        "tan",
        "arcsin",
        "arccos",
        "arctan",
        "arctan2",
        "sinh",
        "cosh",
        "tanh",
        "arcsinh",
        "arccosh",
        "arctanh",
    ],
}
_ROUNDED_IF_COMPLEX = {
    *[
        "mul",
        "multiply",
        "truediv",
        "divide",
        "square",
        "reciprocal",
        "sqrt",
        "abs",
        "absolute",
        "sign",
        "kron",
        "outer",
        "cross",
    ]
}
_SUMS = {
    *["add", "sum", "nansum", "cumsum", "nancumsum", "mean", "nanmean", "trace", "norm"],
    *["matmul", "dot", "inner", "vdot", "vecdot", "tensordot", "einsum", "convolve", "correlate"],
}
_PRODUCTS = {"multiply", "prod"}
_SPREADS = {"var", "std"}
_EXTREMES = {*["max", "min", "maximum", "minimum", "fmax", "fmin", "nanmax", "nanmin", "ptp", "clip"]}
_OPERATORS = {ast.Mult: "mul", ast.Div: "truediv", ast.Pow: "pow", ast.MatMult: "matmul"}


class _Hooks(ast.NodeTransformer):
    """Sends the calls, and the operators that may round, through `_apply`."""

    def hooked(self, function, args, keywords=()):
        return ast.Call(ast.Name("_apply", ast.Load()), [function, *args], list(keywords))

    def operator(self, name):
        return ast.Attribute(ast.Name("_operator", ast.Load()), name, ast.Load())

    def visit_Call(self, node):
        self.generic_visit(node)
        return self.hooked(node.func, node.args, node.keywords)

    def visit_BinOp(self, node):
        self.generic_visit(node)
        name = _OPERATORS.get(type(node.op))
        # Holding the operands also keeps NumPy from reusing a large temporary, which may change the memory order.
        name = name or {ast.Add: "add", ast.Sub: "sub"}.get(type(node.op)) or _OTHERS[type(node.op)]
        return self.hooked(self.operator(name), [node.left, node.right])

    def visit_AugAssign(self, node):
        self.generic_visit(node)
        if type(node.op) not in _OPERATORS:
            return node
        old = ast.parse(ast.unparse(node.target), mode="eval").body
        value = self.hooked(self.operator("i" + _OPERATORS[type(node.op)]), [old, node.value])
        return ast.copy_location(ast.Assign([node.target], value), node)


_OTHERS = {
    **{ast.FloorDiv: "floordiv", ast.Mod: "mod", ast.LShift: "lshift", ast.RShift: "rshift"},
    **{ast.BitAnd: "and_", ast.BitOr: "or_", ast.BitXor: "xor"},
}


def shaken(source, filename, names, seed):
    """The function `f` that the source defines, with its roundings chosen by the seed."""
    names.update(_apply=_Shaker(seed), _operator=operator)
    exec(compile(ast.fix_missing_locations(_Hooks().visit(ast.parse(source))), filename, "exec"), names)
    return names["f"]


class _Shaker:
    def __init__(self, seed):
        self.rng = np.random.default_rng(seed)
        # Errors that all lean one way add up, and small ones land on the values that comparisons are sensitive to.
        self.lean = [1, -1, None, None][seed % 4]
        self.is_small = seed % 3 == 2 or seed % 8 > 5

    def __call__(self, function, *args, **options):
        name, owner = getattr(function, "__name__", ""), getattr(function, "__self__", None)
        is_fold = not isinstance(function, np.ufunc) and owner is not operator.add.__self__
        if isinstance(owner, np.ufunc):
            name, is_fold = owner.__name__, name in ("reduce", "accumulate")
        elif isinstance(owner, np.ndarray | np.generic):
            function, args = getattr(type(owner), name), (owner, *args)
        elif name in ("imul", "itruediv", "ipow", "imatmul"):
            name = name[1:]
        is_fold = (is_fold or name in ("matmul", "vecdot")) and name in _SUMS | _PRODUCTS | _SPREADS
        if name in ("signbit", "copysign", "view"):
            self.flip_signs(args[name == "copysign"], np.isnan)
        before = [np.array(each) if isinstance(each, np.ndarray) else each for each in args] if is_fold else args
        result = function(*args, **options)
        if not isinstance(result, np.ndarray | np.generic | float | complex):
            return result
        moved = np.asarray(result)
        if moved.dtype.kind not in "fc" or not moved.flags.writeable:
            return result
        is_complex = any(np.iscomplexobj(each) for each in (moved, *args))
        if is_fold and not any(each is not options.get("out") and _shares(moved, each) for each in args):
            self.reorder(name, function, before, options, moved)
        elif name in _ROUNDED or (is_complex and name in _ROUNDED_IF_COMPLEX):
            is_square = name in ("pow", "power") and np.ndim(args[1]) == 0 and args[1] == 2 and not is_complex
            self.move(moved, 0 if is_square else _ULPS * _spacing(abs(moved)))
        if name in _EXTREMES:
            self.flip_signs(moved, np.logical_not)
        return result if isinstance(result, np.ndarray) else type(result)(moved)

    def reorder(self, name, function, args, options, result):
        def again(change):
            """The same function of other numbers, in double precision."""
            changed = [change(abs(each.astype(complex))) if hasattr(each, "astype") else each for each in args]
            changed = [None if isinstance(each, type) else each for each in changed]
            initial = {"initial": change(abs(complex(options["initial"])))} if "initial" in options else {}
            return function(*changed, **{**options, **initial, **dict.fromkeys({"out", "dtype"} & set(options))})

        arrays = [each for each in args if isinstance(each, np.ndarray | np.generic)]
        if not arrays or not result.size:
            return
        limits, finite = np.finfo(result.dtype), lambda size: np.where(np.isfinite(size), size, 0)
        terms = max(4, *(max(each.size / result.size, *each.shape, 1) for each in arrays))
        terms = max(terms, *(each.size for each in arrays)) if name in ("einsum", "cumsum", "tensordot") else terms
        if name in _PRODUCTS:
            most, least = (
                again(lambda size: np.maximum(finite(size), 1)),
                again(lambda size: np.minimum(size + (size == 0), 1)),
            )
            size, is_wild = abs(result), (most > limits.max / 2) | (least < limits.tiny * 2)
        elif name in _SPREADS:
            largest = finite(abs(arrays[0].astype(complex))).max(initial=0)
            size, is_wild = largest ** (1 + (name == "var")), largest**2 * terms > limits.max / 4
        else:
            size = again(finite)
            is_wild = ~(size ** (1 + (name == "norm")) * terms < limits.max / 4)
            if name == "einsum":  # It may sum first and multiply later.
                is_wild |= (
                    not all(np.isfinite(each).all() for each in arrays)
                    or again(lambda size: np.maximum(size, 1)) * terms > limits.max
                )
            if name not in ("mean", "nanmean", "norm") and all((np.rint(each) == each).all() for each in arrays):
                size = np.where(size < 1 / limits.eps, 0, size)  # Small whole numbers add up exactly.
        if result.dtype.kind == "c":
            is_wild |= ~np.isfinite(result)
        self.move(result, terms * np.where(size == 0, 0, _spacing(np.asarray(size, limits.dtype))))
        self.flip_signs(result, np.logical_not)
        for part in _parts(result):
            np.copyto(part, self.rng.choice([np.nan, np.inf, -np.inf, 0, 1], result.shape), where=is_wild)

    def move(self, values, reach):
        for part in _parts(values):
            steps = self.lean or self.rng.uniform(-1, 1, part.shape)
            distance = np.minimum(reach, _spacing(abs(part)) * self.rng.integers(4)) if self.is_small else reach
            np.copyto(part, part + steps * distance, where=np.isfinite(part) & (distance > 0), casting="unsafe")

    def flip_signs(self, values, which):
        if isinstance(values, np.ndarray) and values.dtype.kind in "fc" and values.flags.writeable:
            for part in _parts(values):
                signs = self.lean or self.rng.choice([-1, 1], part.shape)
                np.copyto(part, np.copysign(part, signs), where=which(part), casting="unsafe")


def _shares(a, b):
    return isinstance(b, np.ndarray) and np.may_share_memory(a, b)


def _parts(values):
    return (values.real, values.imag) if values.dtype.kind == "c" else (values,)


def _spacing(size):
    limits = np.finfo(size.dtype)
    return np.minimum(size, limits.max) * limits.eps + limits.smallest_subnormal
