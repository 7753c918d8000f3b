"""Random programs of loops and branches, with the indexing and the Python numbers that loops use."""

import ast
import itertools
import random
import re
import sys
import types
from typing import NamedTuple

import numpy as np

from .array_memory import guarded
from .array_oracle import define
from .campaign import Case
from .lines import FILENAME, line_of, without_line

# In a template, <name> stands for one of that rule's choices. The choices before `None` end the recursion.
RULES = {
    "v": ["a", "b", "c"],
    "m": ["m", "q"],
    "i": ["i", "j"],
    "s": ["s", "t", "s", "t", "box.x"],
    "op": ["+", "-", "+", "-", "*"],
    "rel": ["<", ">", "<=", ">=", "==", "!="],
    "small": ["0", "1", "2", "3", "-1", "-2"],
    "fold": ["sum", "sum", "max", "min"],
    "dtype": ["float", "int", "np.float32", "np.int32", "np.int8", "complex", "bool"],
    "at": [
        *["<i>", "<i>", "<i>", "<i> - 1", "0", "-1", "-<i>", None],
        *["k[<at>]", "(<int>) % len(a)", "(<int>) % len(a)", "<v>.argmax()", "<i> + 1", "len(a) - 1 - <i>"],
    ],
    "int": [
        *["<i>", "<i>", "<i>", "n", "<small>", "len(a)", "len(u)", None],
        *["(<int> <op> <int>)", "(<int> // 2)", "(<int> % 3)", "int(k[<at>])", "k[<at>]", "min(<int>, <int>)"],
        *["max(<int>, <int>)", "abs(<int>)", "len(<any>)", "int(<num>)", "np.count_nonzero(<mask>)", "len(acc)"],
        *[
            "(<int> & 5)",
            "(<int> ** (<i> % 4))",
            "(<int> << 1)",
            "(<int> if <test> else <int>)",
            "(<int> // <int>)",
            "math.floor(<num>)",
        ],
    ],
    "num": [
        *["<s>", "<s>", "x", "<i>", "2", "1.0", "<v>[<at>]", "<v>[<at>]", "<m>[<at>, <at>]", None],
        *["(<num> <op> <num>)", "(<num> <op> <num>)", "(<num> % 5)", "abs(<num>)", "-<num>", "<int>", "float(<num>)"],
        *["<any>.<fold>()", "<vec>.<fold>()", "<mat>.<fold>()", "(<vec> @ <vec>)", "max(<num>, <num>)", "u[<small>]"],
        *["(<num> if <test> else <num>)", "<m>[<at>][<at>]", "np.float32(<num>)", "(<test>)", "(<num> / 2)"],
        *["(<m>[<at>, :i] @ <v>[:i])", "<v>[<at>].item()", "(<num> * 1j).imag", "(<num>).real", "(<num> // 2)"],
        *["acc[-1]", "sum(<vec>)", "clamp(<num>, <num>)", "first_over(<vec>, <num>)", "(<num> ** 2)"],
    ],
    "test": [
        *["<v>[<at>] <rel> <small>", "<v>[<at>] <rel> <small>", "<i> <rel> n", "<s> <rel> 2", "<i> % 2", None],
        *["<num> <rel> <num>", "<int> <rel> <int>", "(<mask>).any()", "(<mask>).all()", "(<test> and <test>)"],
        *["(<test> or <test>)", "(not <test>)", "<v> is <v>", "<num>", "0 <= <int> < len(a)", "u.size"],
    ],
    "mask": ["<v> <rel> <small>", "k > 0", None, "<vec> <rel> <num>", "<vec> <rel> <vec>", "(<mask>) & (<mask>)"],
    "slice": [
        *["1:", ":-1", "::2", "::-1", "<i>:", ":<i>", "<i>:<i> + 2", "i:j", ":n", "<i>::-1", None],
        *["<int>:<int>", "<int>:<int>:2", "<int>:<int>:-1", "::<i> + 1", "-<i>:"],
    ],
    "place": ["<v>", "<v>", "<v>", "<v>[::-1]", "<m>[<at>]", "<m>[:, <at>]", "box.v"],
    "vec": [
        *["<place>", None],
        *["<place>", "(<vec> <op> <vec>)", "(<vec> <op> <vec>)", "(<vec> <op> <num>)", "(<vec> % 7)", "<vec>[k]"],
        *["np.where(<mask>, <vec>, <num>)", "<mat>.<fold>(0)", "<mat>.<fold>(1)", "(<mat> @ <vec>)", "<vec>.copy()"],
        *["np.roll(<vec>, <int>)", "np.cumsum(<vec>)", "np.zeros(len(a))", "np.arange(len(a))", "np.sort(<vec>)"],
        *["<vec>.astype(<dtype>)", "np.maximum(<vec>, <num>)", "abs(<vec>)", "np.full(len(a), <num>)", "<vec>.real"],
        *["np.concatenate([<v>[i:], <v>[:i]])", "np.ones_like(<vec>)", "<mat>[k, k]", "np.diag(<mat>).copy()"],
    ],
    "mat": [
        *["<m>", "<m>", "<m>.T", None],
        *["(<mat> <op> <mat>)", "(<mat> <op> <vec>)", "(<mat> <op> <vec>[:, None])", "(<mat> % 5)", "<mat>[k]"],
        *["<mat>[::-1]", "np.outer(<vec>, <vec>)", "<mat>.copy()", "<mat>[:, k]", "(<mat> <op> <num>)"],
        *["(<m> - <m>.max(1, keepdims=True))", "np.where(<mat> > 1, <mat>, <num>)", "(<m> @ <m> % 3)"],
    ],
    "any": [
        *["u", "u", "<v>[<slice>]", "<v>[<slice>]", None],
        *["<vec>[<slice>]", "<vec>[<mask>]", "(<any> <op> <num>)", "<any>[<slice>]", "np.arange(<int>)", "<vec>"],
        *["<mat>[<slice>, <slice>].ravel()", "<m>[<at>, <slice>]", "np.nonzero(<mask>)[0]", "np.zeros(<int>)"],
        *["np.array([<num>, <num>, <num>])", "np.append(u[:3], <num>)", "<m>[<slice>].sum(1)", "np.unique(<vec>)"],
        *["np.array(acc)", "<mat>[<mat> > 2]", "<m>.reshape(-1)[<slice>]", "(u * u[::-1])", "np.diff(<any>)"],
    ],
    "assign": ["=", "=", "+=", "-="],
    "statement": [
        *["<v>[<at>] <assign> <num>"] * 4,
        *["<m>[<at>, <at>] <assign> <num>", "<s> <assign> <num>", "<s> <assign> <num>", "<s> = (<s> + <num>) % 11"],
        *["<v> = <vec>", "<v> = <vec> % 9", "<m> = <mat>", "u = <any>", "u = <any>", "j = <int>", "box.v = <vec>"],
        *["a, b = b, a", "a, b, c = b, c, a", "m, q = q, m", "s, t = t, s", "b = a", "box.v, a = a, box.v"],
        *["<v> += <vec>", "<v> -= <num>", "<v> %= 6", "<m> += <vec>", "<m> -= <mat>", "u += <num>", "u[:] = u[::-1]"],
        *["<place>[:] <assign> <vec>", "<place>[<slice>] <assign> <num>", "<v>[1:] <assign> <vec>[:-1]"],
        *[
            "<v>[:-1] <assign> <vec>[1:]",
            "<v>[:i] <assign> <vec>[:i]",
            "<v>[i:] <assign> <vec>[i:]",
            "u[<small>] = <num>",
        ],
        *["<v>[1:-1] = (<v>[2:] + <v>[:-2]) % 8", "<m>[1:-1, 1:-1] = (<m>[2:, 1:-1] - <m>[1:-1, :-2]) % 8"],
        *["<v>[<mask>] <assign> <num>", "<v>[k] <assign> <vec>", "<v>[k > 0] <assign> <vec>[k > 0]", "k[<at>] = <at>"],
        *["<m>[<slice>, <slice>] <assign> <num>", "<m>[[i, j]] = <m>[[j, i]]", "a[i], a[j] = a[j], a[i]"],
        *["<m>[i + 1:, i:] -= <m>[i + 1:, i, None] * <m>[i, i:] % 3", "np.add(<vec>, <vec>, out=<place>)"],
        *[
            "np.add.at(<v>, k, <num>)",
            "<place>.fill(<num>)",
            "<place>.sort()",
            "<m>[...] = <mat>",
            "bump(<place>, <at>)",
        ],
        *["acc.append(<num>)", "acc.append(<num>)", "log.append(<num>)", "log.append(<any>)", "log.append((i, <v>))"],
        *["breakgraph()", "s, t = <v>[:2]", "a, b = step(a, b)", "j += 1", "j = j * 3037000500 + 1", "assert <test>"],
    ],
    "leave": ["return <s>, <v>", "return <any>", "raise ValueError(<i>)"],
    "for": [
        *["<i> in range(len(a))"] * 4,
        *["<i> in range(n)", "<i> in range(1, len(a) - 1)", "j in range(i)", "j in range(i + 1, len(a))"],
        *["<i> in range(len(a) - 1, -1, -1)", "<i> in range(0, len(a), 2)", "<i> in range(2)", "_ in range(19)"],
        *["t in <vec>", "t in <any>", "<i>, t in enumerate(<vec>)", "s, t in zip(<vec>, <any>)", "c in <mat>"],
        *[
            "<i> in k",
            "<i> in range(<int> % 9, <int> % 9, <int>)",
            "j in range(i, len(a), i + 1)",
            "<i> in reversed(range(n))",
            "<i> in range(<int> % 20)",
            "u in (a, b)",
            "t in reversed(<v>)",
        ],
    ],
    "error": ["IndexError", "(IndexError, ValueError)", "Exception", "ZeroDivisionError"],
}
HEAD = """\
def f(a, b, c, m, q, k, n, x, box, log):
    i, j, s, t, u, acc, fuel = 0, 1, 0.0, x, b[1:], [1.0], 0
"""
RESULTS = ["a", "b", "c", "m", "q", "u", "i", "j", "s", "t", "acc"]
MOST_LINES = 8000  # For one call.


def expand(rng, template, depth):
    def choose(match):
        choices = RULES[match[1]]
        if None in choices:
            end = choices.index(None)
            choices = choices[:end] if rng.random() > depth else choices[end + 1 :]
        return expand(rng, rng.choice(choices), depth / 2)

    return re.sub(r"<([a-z]+)>", choose, template)


def random_block(rng, level, in_loop):
    def text(template):
        return expand(rng, template, 1.2 if "statement" in template else 0.6)

    def suite(head, in_loop=in_loop):
        return [text(head), *(f"    {line}" for line in random_block(rng, level + 1, in_loop))]

    lines = []
    for _ in range(rng.randint(1, 3 if level < 2 else 2)):
        roll = rng.random() * (0.8 + 0.6 * level) if level < 3 else 1
        if roll < 0.3:
            lines += suite("for <for>:", True) + (suite("else:") if rng.random() < 0.1 else [])
        elif roll < 0.37:
            head, *body = suite("while fuel < 30 and <test>:" if rng.random() < 0.6 else "while fuel < 20:", True)
            lines += [head, "    fuel += 1", *body]
        elif roll < 0.43:
            lines += suite("try:") + suite("except <error>:" if rng.random() < 0.7 else "finally:", False)
        elif roll < 0.62:
            lines += suite("if <test>:") + (suite("else:") if rng.random() < 0.4 else [])
        elif roll < 0.72 and in_loop:
            lines += [text("if <test>:"), "    " + text(rng.choice(["break", "continue", "continue", "<leave>"]))]
        else:
            lines.append(text("<statement>"))
    return lines


def random_case(seed, longest):
    """Most statements that would raise on the first call are removed, so that the rest get to run."""
    rng = random.Random(seed)
    family = rng.randrange(10**6) * 100
    calls = tuple(Call(family + rng.randrange(100)) for _ in range(rng.choice([1, 2, 3, 4])))
    results = ", ".join(name for name in RESULTS if rng.random() < 0.5)
    blocks = (random_block(rng, 0, False) for _ in itertools.count())
    lines = [*next(block for block in blocks if longest // 3 <= len(block) <= longest), f"return [{results}]"]
    source = ast.unparse(ast.parse(HEAD + "".join(f"    {line}\n" for line in lines)))
    while (line := failing_line(source, calls[0])) and rng.random() >= 0.12:
        source = without_line(source, line)
    for each in calls[1:]:
        failing_line(source, each)  # It may raise TooLong.
    return Case(source, (*calls, calls[0]))


class Call(NamedTuple):
    seed: int

    def arguments(self):
        return _arguments(self.seed)


def _arguments(seed):
    """Seeds that differ only in their last two digits share dtypes and layouts, but not sizes and values."""
    family, rng = random.Random(seed // 100), np.random.default_rng(seed)
    sizes = family.choice([[3, 4, 5], [6, 18, 21], [17, 20, 35], [19], [0, 1, 2, 18], [40, 70]])
    size = int(rng.choice(sizes))
    dtypes = family.choice(
        [["f8"], ["f8"], ["f8"], ["i8"], ["f4"], ["f8", "i8", "f4", "i4"], ["c16", "f8"], ["i2", "u1"]]
    )

    def array(rank):
        dtype, step, transposed = family.choice(dtypes), family.choice([1] * 6 + [2, -1, 5]), family.random() < 0.2
        memory = guarded(size**rank * abs(step), dtype, at_end=family.random() < 0.7)
        memory[:] = rng.integers(-3, 7, memory.size)
        memory += rng.integers(-2, 3, memory.size) * 1j if dtype == "c16" else 0
        window = memory[::step].reshape((size,) * rank)
        return window.T if transposed else window

    a, b, c, v, m, q = (array(rank) for rank in (1, 1, 1, 1, 2, 2))
    overlap = rng.integers(30)
    b = a if overlap == 0 else a[::-1] if overlap == 1 else m[0] if overlap == 2 and size else b
    q, v = m.T if overlap == 3 else q, a if overlap == 4 else v
    indices = rng.integers(-size, size + 1 + (rng.random() < 0.1) * 3, size)
    k = guarded(size, family.choice(["i8", "i8", "i4"]), at_end=True)
    k[:] = np.where(indices == size, 0, indices)
    x = family.choice([float, float, float, int, np.float64, np.float32, np.int64, complex])(rng.integers(-2, 5))
    return [a, b, c, m, q, k, int(rng.integers(size + 1)), x, types.SimpleNamespace(x=1.0, v=v), []]


class TooLong(BaseException):
    pass


def failing_line(source, call):
    lines = iter(range(MOST_LINES))

    def count(frame, event, arg):
        if next(lines, None) is None:
            raise TooLong
        return count if frame.f_code.co_filename == FILENAME else None

    function, args = define(source), call.arguments()
    sys.settrace(count)
    try:
        function(*args)
    except Exception as error:
        return line_of(error)
    finally:
        sys.settrace(None)
    return None
