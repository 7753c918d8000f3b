"""The names that every random Python program may use. Hooks print, which shows when and how often they run."""

import collections
import contextlib
import copy
import dataclasses
import enum
import functools
import itertools
import math
import operator
import random
import sys
import types

import numpy as np

import sot


@sot.skip
def opaque(value):
    return value


@sot.skip
def poke(items, box):
    """Reads and changes objects behind the tracer's back."""
    items.append(len(items))
    box.x = len(items)


def broken(value):
    sot.psdb.breakgraph()
    return value


def shown(value):
    print("shown", value)
    return value


def checked(number):
    if number > 2:
        raise Oops(number, "too large")
    return number


def spread(first=0, /, second=1, *rest, key=None, **options):
    return first, second, rest, key, options


def doubled(function):
    @functools.wraps(function)
    def wrapper(*args, **kwargs):
        return [function(*args, **kwargs), function(*args, **kwargs)][-1]

    return wrapper


def counter(count):
    def step(by=1):
        nonlocal count
        count += by
        return count

    return step


def echo(items):
    try:
        for item in items:
            if (sent := (yield item)) is not None:
                yield sent
    finally:
        print("echo ends")
    return "done"


def squares(count):
    for number in range(count):
        yield number * number


@contextlib.contextmanager
def managed(items):
    items.append(1)
    try:
        yield items
    except KeyError:
        items.append(2)
    finally:
        items.append(3)


class Manager:
    def __init__(self, swallows):
        self.swallows = swallows

    def __enter__(self):
        print("enter")
        return self.swallows

    def __exit__(self, kind, error, traceback):
        print("exit", kind is None)
        return self.swallows


class Oops(Exception):
    def __init__(self, code, text="oops"):
        super().__init__(text)
        self.code = code


class Missing(KeyError):
    pass


class Base:
    __slots__ = ()
    scale = 2

    def get(self, extra=0):
        return self.x * self.scale + extra

    def bump(self, by=1):
        self.x += by
        return self

    @property
    def size(self):
        return self.x + 1

    @size.setter
    def size(self, value):
        self.x = value - 1

    @classmethod
    def make(cls, x):
        return cls(x, None, [])

    @staticmethod
    def twice(x):
        return x + x

    def __repr__(self):
        return f"{type(self).__name__}({self.x})"


class Plain(Base):
    __match_args__ = ("x", "y")

    def __init__(self, x, y, items):
        self.x, self.y, self.items = x, y, items


class Slotted(Base):
    __slots__ = ("items", "x", "y")
    __init__ = Plain.__init__


class Child(Plain):
    scale = 3

    def __init__(self, *args):
        super().__init__(*args)
        self.extra = 0

    def get(self, extra=1):
        return super().get(extra) - 1

    @functools.cached_property
    def z(self):
        print("computing")
        return self.x


@dataclasses.dataclass(order=True)
class Data(Base):
    x: int
    y: object = None
    items: list = dataclasses.field(default_factory=list)


@dataclasses.dataclass(frozen=True, slots=True)
class Frozen(Base):
    x: int
    y: object = None
    items: object = ()


class Hooked(Plain):
    def __getattr__(self, name):
        if name != "z":
            raise AttributeError(name)
        return self.x

    def __setattr__(self, name, value):
        print("set", name)
        super().__setattr__(name, value)


class Field:
    def __get__(self, obj, cls):
        return self if obj is None else obj.__dict__.get("hidden", 0)

    def __set__(self, obj, value):
        obj.__dict__["hidden"] = value


class Described(Plain):
    x = Field()


class Rich(Plain):
    """Acts as a number, a container and a function."""

    def __add__(self, other):
        return self.x + other if isinstance(other, int | float) else NotImplemented

    def __radd__(self, other):
        print("radd")
        return other + self.x

    def __iadd__(self, other):
        self.x += other
        return self

    def __eq__(self, other):
        print("eq")
        return self.x == getattr(other, "x", other)

    def __lt__(self, other):
        return self.x < getattr(other, "x", other)

    def __hash__(self):
        return 7

    def __bool__(self):
        print("bool")
        return bool(self.x > 1)

    def __index__(self):
        return int(self.x)

    def __getitem__(self, at):
        return self.items[at]

    def __setitem__(self, at, value):
        self.items[at] = value

    def __call__(self, by=0):
        return self.get(by)


class Sized(Plain):
    def __len__(self):
        return len(self.items)

    def __iter__(self):
        yield from self.items

    def __contains__(self, item):
        return self.items.count(item)


class Countdown:
    def __init__(self, left):
        self.left = left

    def __iter__(self):
        return self

    def __next__(self):
        if self.left <= 0:
            raise StopIteration
        self.left -= 1
        return self.left


class Stack(list):
    def append(self, item):
        super().append(item)
        print("pushed")


class Lenient(dict):
    def __missing__(self, key):
        return 5


class Text(str):
    pass


class Real(float):
    def __radd__(self, other):
        return other


class Level(enum.IntEnum):
    LOW = 1
    HIGH = 2


class Colour(enum.Enum):
    RED = "r"
    BLUE = "b"


Point = collections.namedtuple("Point", "x y")

NAMES = {name: value for name, value in globals().items() if not name.startswith("_") and name != "sot"}
NAMES |= {name: getattr(collections, name) for name in ("deque", "defaultdict", "OrderedDict", "Counter")}
NAMES |= {module.__name__: module for module in (copy, itertools, math, operator, random, sys, types)}
NAMES |= {"np": np, "inf": math.inf, "nan": math.nan, "breakgraph": sot.psdb.breakgraph}
