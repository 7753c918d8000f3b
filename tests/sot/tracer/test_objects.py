"""Classes, instances and the callables of the standard library."""

import abc
import copy
import dataclasses
import enum
import functools
import operator
import types
from typing import NamedTuple

import numpy as np
import pytest
from tracing import assert_same, assert_same_calls, strictly

import sot

X = np.arange(4.0)


class Doubled:
    def __get__(self, obj, owner):
        return obj.raw * 2

    def __set__(self, obj, value):
        obj.raw = value / 2


class Base(abc.ABC):
    scale = 3
    doubled = Doubled()

    def __init__(self, raw):
        self.raw = raw

    def apply(self, x):
        return x * self.scale

    @property
    def size(self):
        return self.raw + 1

    @size.setter
    def size(self, value):
        self.raw = value - 1

    @classmethod
    def of(cls, raw):
        return cls(raw)

    @staticmethod
    def negated(x):
        return -x


class Derived(Base):
    def __getattr__(self, name):
        if name.startswith("_"):
            raise AttributeError(name)
        return len(name)

    def apply(self, x):
        return super().apply(x) + self.size


def test_methods_properties_and_descriptors():
    def f(x, obj):
        obj.size = x
        made = Derived.of(x)
        made.doubled = x + 1
        return obj.apply(x), made, made.doubled, obj.negated(x), obj.missing, hasattr(obj, "_no"), isinstance(x, Base)

    assert_same(f, X, Derived(1.0), graphs=1)


class Vector:
    __slots__ = ("data", "spare")

    def __init__(self, data):
        self.data = data

    def __add__(self, other):
        return Vector(self.data + other.data) if isinstance(other, Vector) else NotImplemented

    def __rmul__(self, factor):
        return Vector(factor * self.data)

    def __neg__(self):
        return Vector(-self.data)

    def __len__(self):
        return len(self.data)

    def __getitem__(self, index):
        return self.data[index]

    def __call__(self, by=1):
        return self.data * by

    def __hash__(self):
        return 7

    def __eq__(self, other):
        return len(self) == len(other)


def test_operators_and_slots():
    def f(x, v):
        w = Vector(x)
        w += -(2 * v)
        v.data = w.data
        return w[1], w(by=2), len(w), bool(w), w != v, hash(w), hasattr(w, "spare"), v.data

    assert_same(f, X, Vector(X + 1), graphs=1)
    assert_same(lambda x: Vector(x + 1) + 1, X)


@dataclasses.dataclass(frozen=True, order=True)
class Config:
    rate: float = 0.5
    steps: int = 2


@dataclasses.dataclass
class Result:
    value: np.ndarray
    notes: list = dataclasses.field(default_factory=list, compare=False)

    def __post_init__(self):
        self.notes.append("made")

    __eq__ = object.__eq__


def test_dataclasses():
    def f(x, config):
        other = dataclasses.replace(config, steps=3)
        return Result(x * other.rate), other, other == config, config < other, hash(other), f"{other}", vars(other)

    assert_same(f, X, Config(), graphs=1)


def test_a_frozen_dataclass_refuses_writes():
    def f(x, config):
        config.rate = x + 1

    assert_same(f, X, Config())


class State(NamedTuple):
    position: np.ndarray
    speed: float = 1.0

    def moved(self):
        return self._replace(position=self.position + self.speed)


def test_named_tuples():
    def f(state):
        position, speed = new = state.moved()
        return (
            new,
            State(position * speed),
            new[1],
            len(new),
            new._asdict(),
            repr(State(1)),
            State._make([position, 2.0]),
        )

    assert_same(f, State(X), graphs=1)


class Mode(enum.Enum):
    ADD = 1
    SCALE = 2


class Level(enum.IntEnum):
    LOW = 1
    HIGH = 5


def test_enums():
    def f(x, mode, level):
        table = {Mode.ADD: x + 1, Mode.SCALE: x * 2}
        facts = mode.name, mode is Mode(2), mode == Mode["ADD"], f"{mode}", [each.value for each in Mode]
        return table[mode] * mode.value, facts, level > Level.LOW, level + 1, bool(level)

    assert_same_calls(f, (X, Mode.ADD, Level.LOW), (X, Mode.SCALE, Level.HIGH), graphs=2)


def scaled(x, by, plus=0):
    """Scales."""
    return x * by + plus


def test_partial_and_reduce():
    def f(x, given):
        made = functools.partial(scaled, x, plus=1)
        return made(2), made(3, plus=x), given(x), functools.reduce(operator.add, [x, x, x]), made.args

    given = functools.partial(scaled, by=4)
    assert_same(lambda x: f(x, given), X, graphs=1)


def test_wraps():
    def logged(function):
        @functools.wraps(function)
        def wrapper(*args):
            wrapper.calls += 1
            return function(*args)

        wrapper.calls = 0
        return wrapper

    def f(x):
        def local(x: int):
            """Local."""
            return x + 1

        g, h = logged(scaled), logged(local)
        return h(g(x, 2)), g, h

    translated = sot.symbolic_translate(f, full_graph=True)
    with strictly():
        result, g, h = translated(X)
    np.testing.assert_array_equal(result, X * 2 + 1)
    assert (g.__name__, g.__doc__, g.__wrapped__, g.calls) == ("scaled", "Scales.", scaled, 1)
    assert (h.__name__, h.__doc__, h.__module__, h.__annotations__) == ("local", "Local.", __name__, {"x": int})
    assert h(1) == 2 and h.calls == 2


SECOND = operator.itemgetter(1)
RATE = operator.attrgetter("config.rate")


def test_getters():
    def f(x, rows, holder):
        ordered = sorted(rows, key=operator.itemgetter(0))
        return x * SECOND(ordered[0]) * RATE(holder), operator.attrgetter("rate", "steps")(holder.config)

    assert_same(f, X, [(2, 5), (1, 7)], types.SimpleNamespace(config=Config()), graphs=1)


class Node:
    def __init__(self, value, children=()):
        self.value, self.children = value, list(children)


def test_copies():
    def f(node):
        shallow, deep = copy.copy(node), copy.deepcopy(node)
        shallow.value += 1
        deep.children[0].value *= 2
        return shallow, deep, shallow.children is node.children, deep.children[0] is deep.children[1]

    leaf = Node(X.copy())
    assert_same(f, Node(X.copy(), [leaf, leaf]), graphs=1)


def test_a_namespace_keeps_its_own_dict():
    def f(x):
        space = types.SimpleNamespace(a=x + 1)
        return vars(space), space

    with strictly():
        names, space = sot.symbolic_translate(f, full_graph=True)(X)
    assert names is vars(space)


class Counting(list):
    def append(self, item):
        super().append(sot.psdb.breakgraph() or item + 1)


def test_a_builtin_method_from_super_survives_a_break():
    assert_same(Counting.append, Counting(), X, breaks=1)


@pytest.mark.parametrize(
    "look",
    [
        lambda: hasattr(zip(), "strict"),
        lambda: hasattr(iter({}), "index"),
        lambda: type({}.keys().mapping).__name__,
        lambda: iter(range(3)).__reduce__()[0] is iter,
        lambda: type(iter({1})).__name__,
        lambda: isinstance(enumerate([]), enumerate),
        lambda: setattr(map(len, []), "function", abs),
        lambda: object.__setattr__(Node(1), "value"),
    ],
)
def test_stand_ins_look_like_the_builtins(look):
    assert_same(lambda: look(), breaks=None)


class Absorbing(float):
    def __radd__(self, other):
        return "added"

    def __rmul__(self, other):
        return "repeated"


@pytest.mark.parametrize("text", ["a", b"a"])
def test_a_reflected_method_comes_before_joining_or_repeating_text(text):
    right = Absorbing()

    def f(text):
        try:
            total = text
            total += right
            return total, text + right, text * right
        except TypeError:
            return None

    assert_same(f, text)
