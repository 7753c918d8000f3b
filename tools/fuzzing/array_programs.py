"""Random programs over all of NumPy that sot compiles. Each part is run as it is written, and kept if it is valid."""

import ast
import contextlib
import random
import re
import warnings

import numpy as np

from .array_arguments import DTYPES, NAMES, random_calls
from .array_oracle import namespace
from .array_templates import RULES
from .campaign import Case

HEAD = f"def f({', '.join(NAMES)}):\n"
_HOLE = re.compile(r"<([a-z_]+)>|\$")
_DTYPES = [np.dtype(each) for each in DTYPES]
_MOST_ELEMENTS = 600_000
_ATTEMPTS = 8


class Invalid(Exception):
    pass


def random_case(seed, longest):
    rng = random.Random(seed)
    model, calls = random_calls(rng)
    writer = Writer(rng, dict(zip(NAMES, model.arguments())))
    with warnings.catch_warnings(action="error"):
        lines = writer.block(rng.randint(1, max(longest // 3, 1)), level=0)
    made = [name for name in writer.variables if name not in NAMES]
    results = [name for name in made if name == made[-1] or name not in writer.used or rng.random() < 0.2]
    source = HEAD + "".join(f"    {line}\n" for line in [*lines, f"return [{', '.join(results)}]"])
    return Case(ast.unparse(ast.parse(source)), calls)


class Writer:
    """Writes statements, and keeps the values that the variables have after them."""

    def __init__(self, rng, variables):
        self.rng, self.variables, self.used = rng, variables, set()
        self.globals = namespace()
        # A program that leans on a few kinds of operation finds more than one that has a little of everything.
        self.operations = [*RULES["operation"], *rng.choices(RULES["operation"], k=2) * 8]
        if variables["a"].size > 20_000 and variables["a"].ndim == 2 and rng.random() < 0.6:
            self.operations = ["<dense>", "<dense>", "<map>", "<map>", "<map>", "<view>", "<reduction>"]
        self.nesting = rng.choice([0, 0.1, 0.1, 0.6])
        self.writes = rng.choice([0, 0.2, 0.5, 0.7])

    def block(self, count, level):
        lines = []
        for _ in range(count):
            with contextlib.suppress(Invalid):
                lines += (
                    self.compound(level)
                    if self.rng.random() < self.nesting / (1 + 2 * level)
                    else [self.statement(level)]
                )
        return lines or ["pass"]

    def compound(self, level):
        head = self.retry(lambda: self.run(self.fill(self.rng.choice(["for <trips>: pass", "if <test>: pass"]))))
        if head.startswith("for"):
            self.variables.setdefault("i", 0)
        heads = [head.removesuffix(" pass"), *["else:"] * (head.startswith("if") and self.rng.random() < 0.5)]
        lines = []
        for each in heads:
            before = set(self.variables) - {"i", "w"}
            lines += [each, *(f"    {line}" for line in self.block(self.rng.randint(1, 2), level + 1))]
            for name in set(self.variables) - before:
                del self.variables[name]
        return lines

    def statement(self, level):
        if self.rng.random() < max(self.writes, 0.3 * level):
            template = self.rng.choice(RULES["write"] + RULES["recurrence"] * 4 * ("i" in self.variables))
            return self.retry(lambda: self.run(self.fill(template, depth=2)))
        text, value = self.expression(self.rng.choice([1, 2, 2, 3]))
        # What a loop carries keeps its shape, so that it cannot grow without end.
        alike = [name for name in self.arrays() if np.shape(self.variables[name]) == np.shape(value)]
        name = self.rng.choice(alike) if level and alike else f"v{len(self.variables) - len(NAMES)}"
        self.variables[name] = value
        self.used.discard(name)
        return f"{name} = {text}"

    def arrays(self):
        return [name for name in self.variables if name not in ("k", "p", "x", "y", "n", "i")]

    def expression(self, depth, suits=lambda value: True):
        """Its text, and its value."""

        def attempt():
            text = self.fill(self.rng.choice(self.operations), depth - 1) if depth > 0 else self.variable()
            if not suits(value := self.value(text)):
                raise Invalid
            return text, value

        return self.retry(attempt, _ATTEMPTS if depth <= 0 else 3)

    def variable(self):
        names = self.arrays()
        name = self.rng.choice([*names, *names[4:] * 3, "a", "a", "b", *self.rng.choice([[], [], ["k", "p"]])])
        self.used.add(name)
        return name

    def fill(self, template, depth=1):
        return Filler(self, depth).fill(template)

    def value(self, text):
        try:
            value = eval(text, self.globals, self.variables)
        except Exception:
            raise Invalid from None
        if isinstance(value, tuple | list) or np.asarray(value).dtype not in _DTYPES or np.size(value) > _MOST_ELEMENTS:
            raise Invalid
        return value

    def run(self, text):
        try:
            exec(text, self.globals, self.variables)
        except Exception as error:
            if isinstance(error, SyntaxError | Warning | MemoryError) or self.rng.random() > 0.005:
                raise Invalid from None
        return text

    def retry(self, attempt, times=_ATTEMPTS):
        for _ in range(times - 1):
            with contextlib.suppress(Invalid):
                return attempt()
        return attempt()


class Filler:
    """Fills the holes of one template. Each public method is a kind of hole."""

    def __init__(self, writer, depth):
        self._writer, self._rng, self._depth = writer, writer.rng, depth
        self._subject, self._shape = None, ()

    def fill(self, template):
        def choose(match):
            if not match[1]:
                return self._subject
            return self.fill(self._rng.choice(RULES[match[1]])) if match[1] in RULES else getattr(self, match[1])()

        return _HOLE.sub(choose, template)

    def _offer(self, text):
        if self._subject is None:
            self._subject, self._shape = text, np.shape(self._writer.value(text))
        return text

    def _expression(self, suits, otherwise):
        for depth in self._rng.randint(0, self._depth), 0:
            with contextlib.suppress(Invalid):
                return self._writer.expression(depth, lambda value: suits(np.shape(value)))[0]
        return self.fill(otherwise)

    def e(self):
        depth = self._depth - (self._rng.random() < 0.25)
        return self._offer(self._writer.expression(depth, lambda value: hasattr(value, "shape"))[0])

    def vector(self):
        return self._offer(self._expression(lambda shape: len(shape) == 1, "c.ravel()"))

    def like(self):
        def broadcasts(shape):
            return all(a == b or 1 in (a, b) for a, b in zip(shape[::-1], self._shape[::-1]))

        return self._expression(broadcasts, "<constant>") if self._rng.random() < 0.85 else self.fill("<constant>")

    def fitting(self):
        def fits(shape):
            return len(shape) <= len(self._shape) and all(a in (1, b) for a, b in zip(shape[::-1], self._shape[::-1]))

        if self._rng.random() < 0.4:  # The same part of another array.
            other = self._subject.replace(self._name(), self._writer.variable(), 1)
            return self.fill(self._rng.choice([other, f"({other} <op> <constant>)", f"({other} <op> $)"]))
        return self._expression(fits, "<constant>") if self._rng.random() < 0.8 else self.fill("<constant>")

    def same(self):
        return self._expression(lambda shape: shape == self._shape, "($ + 1)")

    def right(self):
        """The right factor of a matrix product."""
        inner = self._shape[-1:]
        if self._rng.random() < 0.25:
            return self._expression(lambda shape: len(shape) > 1 and shape[-1:] == inner, "$") + ".mT"
        return self._expression(lambda shape: shape[-2:][:1] == inner, "$.T")

    def mask(self):
        is_given = np.shape(self._writer.variables["p"]) == self._shape and self._rng.random() < 0.5
        return "p" if is_given else self.fill("(<same> <rel> <small>)")

    def variable(self):
        return self._offer(self._writer.variable())

    def place(self):
        """A variable, or a view of one."""
        return self._offer(self._writer.variable() if self._rng.random() < 0.65 else self._writer.fill("<view>", 0))

    def target(self):
        return self._offer(self._writer.fill("<place>[<basic>]"))

    def scattered(self):
        return self._offer(self._writer.fill("<place>[<advanced>]"))

    def twin(self):
        """Other elements of the subject's array, in the same shape."""
        for _ in range(30):
            text = self._rng.choice(["{}[<basic>]"] * 4 + ["{}.T[<basic>]", "np.flip($)", "$.T"]).format(self._name())
            inner = Filler(self._writer, 0)
            inner._offer(self._subject if "$" in text else text.partition("[")[0])
            with contextlib.suppress(Invalid):
                if np.shape(self._writer.value(text := inner.fill(text))) == self._shape and text != self._subject:
                    return text
        return "np.flip($)".replace("$", self._subject)

    def _name(self):
        return next(word for word in re.findall(r"\w+", self._subject) if word in self._writer.variables)

    def axis(self):
        rank = max(len(self._shape), 1)
        return str(self._rng.randrange(-rank, rank))

    def axes(self):
        some = self._rng.sample(range(len(self._shape)), self._rng.randint(0, len(self._shape)))
        return self._rng.choice(["None", self.axis(), self.axis(), self.axis(), str(tuple(some))])

    def permutation(self):
        return str(tuple(self._rng.sample(range(len(self._shape)), len(self._shape))))

    def shape(self):
        sizes = [f"$.shape[{axis}]" for axis in range(len(self._shape))]
        if self._rng.random() < 0.3:
            self._rng.shuffle(sizes)
        start = self._rng.randint(0, len(sizes))
        middle = self._rng.choice([["-1"], ["-1"], ["-1", "1"], ["-1", "2"], ["2", "-1"], ["3", "-1"], ["-1", "4"]])
        sizes[start : start + self._rng.randint(0, 2)] = middle
        return self.fill(f"({', '.join(sizes)},)")

    def at(self):
        """An integer index."""
        looping = ["i", "i", "i", "i - 1", "-i"] * 3 if "i" in self._writer.variables else []
        return self.fill(self._rng.choice(["0", "0", "-1", "1", "-2", "n", "k.ravel()[0]", "p.argmax()", *looping]))

    def indices(self):
        arrays = ["k", "k", "k", "k[::-1]", "k[:, None]", "k.T", "k // 2", "np.arange(len(k)) % 2", "np.array(1)"]
        return self._rng.choice([*arrays, "[0, -1]", "[1, 0, 1]", "[[0], [1]]", "p.nonzero()[0]", "np.arange(len(a))"])

    def basic(self):
        return self._index(["<slice>"] * 3 + ["<at>"])

    def advanced(self):
        index = self._index(["<indices>", "<indices>", "<indices>", "<slice>", ":", "<at>", "p", "c > 0"])
        return index if self._rng.random() < 0.7 else self._rng.choice(["k", "p", ":, k", "..., k", "k, k"])

    def scatter(self):
        """The arguments of `ufunc.at`."""
        place = self.place()
        index = ", ".join(self.indices() for _ in range(self._rng.randint(1, 2)))
        selection = Filler(self._writer, self._depth)
        selection._offer(f"{place}[{index}]")
        values = selection.fitting()
        if len(self._shape) == np.ndim(self._writer.value(values)) == 1 < len(selection._shape):
            raise Invalid  # NumPy itself reads past the end of the values.
        return f"{place}, ({index},), {values}"

    def _index(self, choices):
        items = self._rng.choices(choices, k=self._rng.randint(min(len(self._shape), 1), len(self._shape)))
        for extra in "None", "...":
            if self._rng.random() < 0.2:
                items.insert(self._rng.randint(0, len(items)), extra)
        return self.fill(", ".join(items) or "()")

    def einsum(self):
        """Axes of equal size mostly share a label."""
        operands = [self.e() for _ in range(self._rng.choice([1, 2, 2, 2, 2, 3]))]
        labels, terms = {}, []
        for operand in operands:
            keys = [(size, self._rng.random() < 0.15) for size in np.shape(self._writer.value(operand))]
            terms.append("".join(labels.setdefault(key, chr(ord("i") + len(labels))) for key in keys))
        if np.prod([float(size) for size, _ in labels]) > 20 * _MOST_ELEMENTS:
            raise Invalid
        output = "".join(self._rng.sample(list(labels.values()), self._rng.randint(0, len(labels))))
        return f"'{','.join(terms)}->{output}', {', '.join(operands)}" + self._rng.choice(["", "", ", optimize=True"])
