"""Seeded random array programs, as source text."""

import numpy as np

DTYPES = ["?", "i1", "i2", "i4", "i8", "u1", "u2", "u4", "u8", "f4", "f8", "f4", "f8"]
UNARY = [
    "-{}",
    "abs({})",
    "~{}",
    "np.sign({})",
    "np.square({})",
    "np.floor({})",
    "np.isnan({})",
    "{}.copy()",
    "{} ** 2",
]
BINARY = [f"{{}} {op} {{}}" for op in "+ - * + - * // % & | ^ < >= == << >>".split()]
BINARY += ["np.maximum({}, {})", "np.minimum({}, {})", "np.logical_or({}, {})"]
REDUCTIONS = ["sum", "max", "min", "any", "all", "argmax", "argmin", "sum", "max"]


def random_array(rng, shape, dtype):
    """Small whole numbers, so that sums are exact in any order, in a random layout."""
    order = rng.permutation(len(shape)) if rng.random() < 0.3 else np.arange(len(shape))
    steps = [int(rng.choice([2, -1, 3, 7])) if rng.random() < 0.15 else 1 for _ in shape]
    base = rng.integers(-4, 9, [shape[axis] * abs(steps[axis]) for axis in order]).astype(dtype)
    return base.transpose(np.argsort(order))[(*(slice(None, None, step) for step in steps), ...)]


def random_program(seed, large=False):
    """The source of a function `f`, and its arguments."""
    rng = np.random.default_rng(seed)

    def pick(options):
        return options[rng.integers(len(options))]

    shape = [pick([1, 2, 3, 5, 8, 13, 33, 67]) for _ in range(pick([1, 1, 2, 2, 2, 3]))]
    if large:
        shape[rng.integers(len(shape))] *= 200_000 // int(np.prod(shape)) + 1
    elif rng.random() < 0.04:
        shape[0] = 0
    shapes = [shape] + [[size if rng.random() < 0.8 else 1 for size in shape[rng.integers(2) :]] for _ in range(2)]
    dtypes = [pick(DTYPES) for _ in range(2)]
    args = [random_array(rng, each, pick(dtypes)) for each in shapes]
    names = {name: arg.copy("K") for name, arg in zip("abc", args)}

    def value():
        return pick(list(names)[-3:] if rng.random() < 0.6 else list(names))

    def index(name):
        items = [":", ":", "1:", ":-1", "::-1", "::2", "0", "-1", "None", "1:-1"]
        return f"{name}[{', '.join(pick(items) for _ in range(rng.integers(1, np.ndim(names[name]) + 2)))}]"

    def operand():
        return pick([value, value, value, lambda: index(value()), lambda: pick(["2", "1.0", "True", "-3"])])()

    def mask():
        return f"{pick([name for name in names if np.ndim(names[name])])} > 2"

    def line(new):
        axis = pick(["None", "0", "-1", "-1", "1", "(0, -1)"])
        return pick(
            [
                f"{new} = {pick(UNARY).format(value())}",
                *(f"{new} = {pick(BINARY).format(value(), operand())}" for _ in range(4)),
                f"{new} = np.where({value()} > 1, {value()}, {pick([value(), '2', '1.0'])})",
                f"{new} = {value()}.astype('{pick(DTYPES[:5] + DTYPES[-2:])}')",
                *(f"{new} = {value()}.{pick(REDUCTIONS)}({axis}, keepdims={pick([True, True, False])})" for _ in "12"),
                f"{new} = {index(value())}",
                f"{new} = {value()}.{pick(['T', 'reshape(-1)', 'ravel()', 'reshape(2, -1)'])}",
                f"{new} = {value()} @ {value()}{pick(['', '.T'])}",
                f"{new} = {value()}[{pick(['', ':, '])}{pick(['[0, -1, 0]', mask()])}]",
                f"{value()} {pick('+-*')}= {operand()}",
                f"{index(value())} = {operand()}",
                f"{value()}[{pick(['[1, 0, 1]', mask()])}] = {operand()}",
            ]
        )

    lines = []
    while len(lines) < 8:
        text = line(f"v{len(lines)}")
        if _is_tame(text, names, lines, args):
            lines.append(text)
    returned = {name for name in names if rng.random() < 0.25} | {list(names)[-1]}
    return "\n    ".join(["def f(a, b, c):", *lines, f"return {', '.join(sorted(returned))},"]), args


def _is_tame(text, names, lines, args):
    """Runs the line. It must not raise, nor give floats that a sum would round or whose zeros NumPy orders freely."""
    from graphs import duplicate

    trial = dict(zip("abc", duplicate(args)))
    if " @ " in text and max(np.size(each) for each in names.values()) > 5000:
        return False
    try:
        with np.errstate(all="ignore"):
            for each in [*lines, text]:
                exec(each, {"np": np}, trial)
                if any(np.size(value) > 10**6 for value in trial.values()):
                    return False
    except (TypeError, ValueError, IndexError, OverflowError, AttributeError, MemoryError):
        return False
    for each in trial.values():
        if not isinstance(each, np.ndarray | np.generic) or each.dtype.char == "e":
            return False
        if each.dtype.kind == "f" and not np.abs(each).sum(dtype=float) < 2**23:
            return False
    names.update(trial)
    return True


def define(source):
    exec(source, names := {"np": np})
    return names["f"]
