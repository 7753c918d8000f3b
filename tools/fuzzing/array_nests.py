"""Random nests of explicit loops, with and without dependences between their trips.

They use only arithmetic whose every bit is promised, so the oracle excuses nothing. Each loop variable `i`, `j` or `k`
is below `len(v)`, and `i` and `j` suit the axes of `a`, `b` and `out`. An index strays from that now and then.
"""

import random
import re
from typing import NamedTuple

import numpy as np

from .array_memory import guarded
from .campaign import Case

_HEAD = """def f(a, b, v, w, p, s, x):
    n, m = a.shape
    out, row = np.zeros((n, m), a.dtype), np.ones(len(v), v.dtype)
    total, count, last, found = 0.0, 0, -1, []
"""
_HOLE = re.compile(r"<([a-z_]+)>")
_DTYPES = ["f8"] * 6 + ["f4", "f4", "i8", "i8", "i4", "u1", "i2"]
_RANGES = {
    "i": ["range(n)"] * 6 + ["range(1, n - 1)"] * 3 + ["range(n - 1, -1, -1)", "range(0, n, 2)", "range(s, n)"],
    "j": ["range(m)"] * 6 + ["range(1, m - 1)"] * 3 + ["range(m - 1, 0, -1)", "range(1, m, 3)", "range(min(i, m))"],
    "k": ["range(3)", "range(20)", "range(s)", "range(p[i])", "range(p[i], p[i + 1])", "range(i, min(i + 19, n))"],
}
_RANGES["j"] += ["range(i + 1, m)", "range(0, m, s + 1)"]
_RANGES["i"] += ["range(n + 1)", "range(0, n, s + 1)"]

# `$` is one of the enclosing loops' variables. `J` is `j` inside its loop, and otherwise something else below `m`.
_RULES = {
    "down": ["i"] * 9 + ["i - 1", "i + 1", "s", "0", "(i + 1) % n", "max(i - 2, 0)", "n - 1 - i", "p[i] % n", "i // 2"],
    "across": ["J"] * 9
    + ["J - 1", "J + 1", "1", "(J + s) % m", "min(J + 1, m - 1)", "-1 - J", "J - 1 if J else m - 1"],
    "along": ["$"] * 8 + ["$ + 1", "$ - s", "p[$]", "s", "2 * $ % len(v)", "$ + n // 2"],
    "element": ["a[<down>, <across>]"] * 3
    + ["b[<down>, <across>]", "v[<along>]", "v[<along>]", "w[<along>]", "out[i, J]", "row[i]", "b[J % n, i % m]"],
    "leaf": ["<element>"] * 8 + ["<local>"] * 5 + ["$", "x", "2", "0.5", "<fold>"],
    "fold": ["a[i].max()", "p[:i + 1].sum()", "np.sum(p[$:$ + 3] * 2)", "(b[i] > x).sum()", "np.argmin(v - w[i])"],
    "value": ["<leaf>"] * 3
    + ["(<value> + <leaf>)", "(<leaf> - <value>)", "<leaf> * <leaf>", "<leaf> * <value>", "<leaf> / (<leaf> + 3)"] * 2
    + ["abs(<value>)", "min(<leaf>, <leaf>)", "max(<leaf>, 1.5)", "(<leaf> if <test> else <leaf>)", "<leaf> / <leaf>"]
    + ["np.sqrt(<leaf>)", "math.sqrt(abs(<leaf>))", "<leaf> % 3", "float(<leaf>) ** 2", "int(<leaf>) // (p[$] + 1)"],
    "test": ["<leaf> > <leaf>", "<element> > 0", "<element> < x", "$ % 3 == 0", "$ > s", "s > 2", "p[$] & 1"] * 2
    + ["<test> and <test>", "<test> or <test>"],
    "target": ["out[i, J]"] * 7
    + ["b[i, J]", "b[i, J]", "row[i]", "w[i]", "w[<along>]", "b[<down>, <across>]", "out[<down>, <across>]"],
    "simple": ["<target> = <value>"] * 8
    + ["<target> += <value>"] * 4
    + ["<local> = <value>", "<local> += <value>", "<local> = <local> * 0.5 + <leaf>"] * 2
    + ["<rare>"] * 4,
    "rare": [
        *[
            "count += 1",
            "count += p[$]",
            "last = $",
            "last = <value>",
            "total += <value>",
            "total += <value> * <value>",
        ],
        *["total = max(total, <value>)", "found.append(<value>)", "w[p[$]] += <value>", "out[i] = a[i] * <leaf>"],
        *["b[i, 1:] += a[<down>, :-1]", "out[i, :3] += a[i, :3] * b[<down>, 2:5]", "row[i] = (a[i, :3] - v[:3]).max()"],
        *["out[i, J] = out[J % n, i % m] = <value>", "b[i, :i] = w[:min(i, m)]", "t = clamp(<value>, 2)"],
        *[
            "u = first_over(a[i], <leaf>)",
            "b[i, J], out[i, J] = out[i, J], b[i, J]",
            "total += t",
            "count = max(count, p[$])",
            "total = min(total, <element>)",
            "late = <value>",
        ],
    ],
    "local": ["t", "u"],
}


class Call(NamedTuple):
    kinds: int  # The seed of the dtypes and the layouts.
    sizes: int  # That of the sizes and the values.

    def arguments(self):
        kinds, sizes, rng = random.Random(self.kinds), random.Random(self.sizes), np.random.default_rng(self.sizes)
        dtype, n, m = kinds.choice(_DTYPES), sizes.randint(17, 44), sizes.randint(17, 70)
        length = max(n, m) + n // 2 + 2

        def fenced(values, order="C"):
            memory = guarded(values.size, values.dtype, at_end=sizes.random() < 0.5).reshape(values.shape, order=order)
            memory[...] = values
            return memory

        def array(*shape):
            layout = kinds.choice(["C"] * 5 + ["F", "spaced", "reversed"])
            values = rng.normal(2, 3, [size * (1 + (layout == "spaced")) for size in shape]).round(kinds.choice([1, 9]))
            if np.dtype(dtype).kind == "f" and sizes.random() < 0.1:
                values.flat[rng.integers(values.size, size=3)] = sizes.choice([np.nan, np.inf, 0, 1e30])
            memory = fenced((abs(values) if dtype == "u1" else values).astype(dtype), "F" if layout == "F" else "C")
            return memory[(slice(None, None, {"spaced": 2, "reversed": -1}.get(layout, 1)),) * len(shape)]

        a, b, v, w = array(n, m), array(n, m), array(length), array(length)
        b, w = kinds.choice([(b, w)] * 9 + [(a, w), (a[::-1], w), (b, v)])
        p = kinds.choice(
            [rng.permutation(length), rng.integers(0, 9, length), np.sort(rng.integers(0, length, length))]
        )
        if sizes.random() < 0.15:
            p[sizes.randrange(n)] = sizes.choice([-1, -3, length + 5])
        return a, b, v, w, fenced(p), sizes.randint(0, 4), sizes.uniform(0, 4)


def random_case(seed):
    rng = random.Random(seed)
    writer = _Writer(rng)
    lines = writer.loop("")
    if rng.random() < 0.15:
        lines = ["for step in range(3):", *_indented([*lines, rng.choice(["a, b = b, a", "x = x + 1", "v, w = w, v"])])]
    results = "out, row, total, count, last, len(found), found[:9], found[-30:]" + rng.choice(
        [""] * 5 + [", i", ", t, u", ", late" * ("late =" in "".join(lines))]
    )
    source = _HEAD + "\n".join(_indented([*lines, f"return {results}"]))
    return Case(source, tuple(Call(seed, seed + at) for at in range(rng.choice([1, 2, 2]))))


def _indented(lines):
    return [f"    {line}" for line in lines]


class _Writer:
    def __init__(self, rng):
        self.rng = rng
        # Most programs keep to the first, plainest rules, or few loops would be free of errors and dependences.
        self.wildness = rng.choice([0.3, 0.6, 1])

    def fill(self, text, loops, depth=0):
        def choose(match):
            rules = _RULES[match[1]]
            is_tame = depth > 4 or (match[1] in ("down", "across", "along", "target") and self._is_tame())
            return self.fill(self.rng.choice(rules[:3] if is_tame else rules), loops, depth + 1)

        text = re.sub(r"\$", self.rng.choice(loops), _HOLE.sub(choose, text))
        return text.replace("J", "j" if "j" in loops else self.rng.choice(["2", "(i % m)", "s"]))

    def _is_tame(self):
        return self.rng.random() > self.wildness

    def loop(self, loops):
        name = "i" if not loops else "j" if loops == "i" and self.rng.random() < 0.8 else "k"
        head = f"for {name} in {self.rng.choice(_RANGES[name])}:"
        if name == "i" and self.rng.random() < 0.1:
            head = "for i, (_, _) in enumerate(zip(a, v)):"
        is_reset = name == "i" or (name == "j" and self.rng.random() < 0.6)
        starts = [f"t = {self.rng.choice(['0.0', 'v[i]', 'x'])}", f"u = {self.rng.choice(['0', 'w[i]'])}"] * is_reset
        return [head, *_indented([*starts, *self.block(loops + name)])]

    def block(self, loops, depth=0):
        lines = []
        for _ in range(self.rng.randint(1, 3 - min(depth, 2))):
            draw = self.rng.random()
            if draw < {"i": 0.45, "ij": 0.1}.get(loops, 0):
                lines += self.loop(loops)
            elif draw > 0.8 and depth < 2:
                lines += self.compound(loops, depth + 1)
            else:
                lines.append(self.fill("<simple>", loops))
        return lines

    def compound(self, loops, depth):
        kind = self.rng.choice(["if"] * 5 + ["else"] * 3 + ["while", "best"] * 2 + ["continue", "break", "raise"])
        test = self.fill("<test>", loops)
        if kind == "while" and len(loops) < 3 and depth == 1:
            body = ["fuel -= 1", *self.block(loops + "i", depth + 1)]
            return [f"fuel = {self.rng.choice(['p[i] % 7', '4'])}", f"while fuel > 0 and ({test}):", *_indented(body)]
        if kind == "best":
            relation, best = self.rng.choice("<>"), self.rng.choice(["total", "t", "t"])
            companion = self.rng.choice(["last", "u"])
            updates = [f"{best} = y", self.fill(f"{companion} = $", loops)][: self.rng.randint(1, 2)]
            return [self.fill("y = <value>", loops), f"if y {relation} {best}:", *_indented(updates)]
        if kind == "raise":
            return [f"if {self.fill('<element>', loops)} > 10:", "    raise ValueError(i)"]
        lines = [f"if {test}:", *_indented([kind] if kind in ("continue", "break") else self.block(loops, depth))]
        return lines + (["else:", *_indented(self.block(loops, depth))] if kind == "else" else [])
