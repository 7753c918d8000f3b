"""Small functions that between them use every kind of instruction, and a way to observe one running."""

import contextlib
import sys
import traceback
from collections import OrderedDict, defaultdict, deque, namedtuple

PROGRAMS = []
effects = []
note = effects.append
counter = 0
Point = namedtuple("Point", "x y")


def program(*args):
    def register(fn):
        PROGRAMS.append((fn, args))
        return fn

    return register


def observe(run):
    """The result or the exception, with its traceback through this file, and the effects."""
    effects.clear()
    try:
        outcome = repr(run())
    except Exception as error:
        frames = [
            (frame.name, frame.lineno, frame.end_lineno, frame.colno, frame.end_colno)
            for frame in traceback.extract_tb(error.__traceback__)
            if frame.filename == __file__
        ]
        outcome = (type(error), type(error.__cause__), type(error.__context__), str(error), frames)
    return outcome, list(effects), sys.exception()


class Manager:
    def __init__(self, suppress=False):
        self.suppress = suppress

    def __enter__(self):
        note("enter")
        return self

    def __exit__(self, kind, error, tb):
        note(("exit", kind, type(error), tb is None))
        return self.suppress


class Base:
    def describe(self, suffix=""):
        return "base" + suffix


class Derived(Base):
    def describe(self):
        return super().describe("!"), super(Derived, self).describe(), super().describe.__name__  # noqa: UP008

    def with_self_in_a_cell(self):
        def me():
            return self

        return super().describe(), me() is self


program(Derived())(Derived.describe)
program(Derived())(Derived.with_self_in_a_cell)


def arguments(*args, **kwargs):
    return args, kwargs


@program()
def no_locals():
    note(counter)
    return len(effects) + 1


@program(7, 3)
def operators(a, b):
    c = [a + b, a - b, a * b, a / b, a // b, a % b, a**b, a << b, a >> b, a & b, a | b, a ^ b, -a, +a, ~a, not a]
    for step in (1, 2):
        a += b
        a -= step
        a *= b
        a //= step
        a %= 1000
        a **= step
        a <<= b
        a >>= step
        a |= b
        a ^= step
        a &= 0xFF
    a /= b
    return a, c, a < b, a <= b, a == b, a != b, a > b, a >= b, a is b, a is not b, b in c, b not in c


@program(0, None)
@program(2, 5)
def conditions(a, b):
    if b is None or 1 < a < b:
        note("first")
    if b is not None and not a:
        note("second")
    return a and b, a or b, b if a else -1, 0 <= a < 2


@program([1, 2, 3, 4])
def containers(a):
    a[0], a[1:3] = a[-1], a[::2]
    del a[2]
    a[0] += 1
    table = {"x": 1, "y": a[0]}
    holder = Base()
    holder.value = {**table, a[0]: a[1:], a[1]: 0}
    holder.value |= {}
    kept = holder.value
    del holder.value
    return [*a, 0], (*a, 1), {*a, 2}, {a[0], 9}, kept, vars(holder), [1, 2, 3]


@program("abcde")
@program("a")
def unpacking(text):
    first, *middle, last = text
    (a, b), c = middle[:2], last
    return first, a, b, c


@program([1, 2, 3])
def too_many_values(items):
    a, b = items


@program([(1, 2)])
def pairs_are_not_a_mapping(pairs):
    return {**pairs}


@program(3.14159, "é")
def formatting(x, s):
    return f"{x} {x:.2f} {s!r} {s!a:>{10}} {x!s}", "%s-%r" % (x, s), f"{x}"


@program([1, 2], {"k": 3})
@program([1, 2], {"z": 3})
def calls(a, kw):
    note(arguments(*a))
    note("x,y".split(sep=",", maxsplit=len(a)))
    note(Base().describe(suffix=str(a.index(2) if a else 0)))
    return arguments(1, y=2), arguments(0, *a, z=1, **kw), arguments(**OrderedDict(kw))


@program(4)
def loops(n):
    total = 0
    for i in range(n):
        for j in [1, 2, 3]:
            if j == i:
                break
            if j == 1:
                continue
            total += j
        else:
            note(i)
    while n:
        n -= 1
        if n == 2:
            continue
        total *= 2
    for letter in "ab":
        for _ in (1, 2):
            if letter == "b":
                return total


@program([1, 2, 3])
@program([1, 0])
def comprehensions(a):
    x = "kept"
    with contextlib.suppress(ZeroDivisionError):
        note([1 / x for x in a])
    late = [lambda: y for y in a]
    return x, {k: [k * v for v in a if v > 1] for k in a}, {v % 2 for v in a}, late[0](), sorted(locals())


@program([1, 2, 0])
def generator_expressions(a):
    return any(x > 1 for x in a), all(x for x in a), tuple(x for x in a), sum(x for x in a), list(x for x in a)


@program(1)
def closures(start):
    def step(by: int = 2, *, scale=3) -> int:
        nonlocal start
        start += by * scale
        return start

    step()
    note((start, eval("start + 1"), locals()["start"], step.__annotations__))
    del start
    return step()


def enclosing(free):
    def only_free():
        return free

    def mixed(a):
        nonlocal free
        cell = a + free
        free = free
        return (lambda: (cell, free))(), locals()

    return only_free, mixed


program()(enclosing(5)[0])
program(1)(enclosing(5)[1])


@program(True)
@program(False)
def unbound(flag):
    if flag:
        x = 1
    y = 2
    del y
    note(sorted(locals()))
    return x


@program()
def global_variables():
    global temporary
    temporary = 1
    note(temporary)
    del temporary
    return temporary  # noqa: F821


@program()
def imports():
    import os.path
    from math import pi, tau

    note((os.path.sep, pi, tau))
    from math import missing  # noqa: F401


@program([1, 0, "a", None, 2])
def handlers(items):
    for item in items:
        try:
            try:
                if item is None:
                    continue
                result = 1 / item
            except (KeyError, ZeroDivisionError) as error:
                note(type(error))
                result = None
            else:
                note("else")
            finally:
                note("finally")
        except TypeError:
            result = "type"
        note(result)


@program(0)
@program(1)
@program(2)
@program(3)
def raising(how):
    try:
        assert how < 0, "positive"
    except AssertionError as error:
        if how == 0:
            raise
        if how == 1:
            raise KeyError(how) from error
        if how == 2:
            return error
        raise ValueError


class Failing:
    def __getitem__(self, key):
        raise KeyError(key)

    def __iter__(self):
        yield self[0]

    attribute = property(lambda self: self[1])


@program(Failing())
def exceptions_from_python_frames(failing):
    for how in range(4):
        try:
            if how == 0:
                failing.__getitem__(1 if how else 2)
            elif how == 1:
                failing[how]
            elif how == 2:
                failing.attribute
            for _ in failing:
                pass
        except KeyError:
            note(how)


@program(True)
@program(False)
def managers(suppress):
    for divisor in (1, 0):
        with Manager(suppress) as outer, Manager():
            note(1 / divisor)
    with Manager():
        return outer.suppress


@program([Point(0, 1), Point(2, 3), [1, 2, 3], deque([1]), "ab", {"k": 1, "j": 2}, defaultdict(int), 5, 2.5, None])
def matching(subjects):
    for subject in subjects:
        match subject:
            case Point(0, y=y):
                note(y)
            case Point(z=_) | None:
                note("none")
            case [a, *rest] if rest:
                note((a, rest))
            case (_,):
                note("one")
            case {"k": 1, **others}:
                note(others)
            case int(n) | str(n):
                note(n)
            case _:
                note("other")


def delegate():
    received = yield 1
    note(received)
    for item in (2, 3):
        yield item * 2
    return "done"


def delegating():
    note((yield from delegate()))
    yield from [4, 5]


@program()
def generators():
    generator = delegating()
    return next(generator), generator.send("sent"), list(generator)


@program()
def opaque_class_and_groups():
    class Local:
        size = 2

    try:
        raise ExceptionGroup("group", [KeyError(1), ValueError(2)])
    except* KeyError as group:
        note(len(group.exceptions))
    except* ValueError:
        note("value")
    try:
        raise ExceptionGroup("group", [KeyError(1), ValueError(2)])
    except* KeyError:
        note(Local.size)


def _wide():
    """Enough locals, constants and instructions that arguments and jumps need EXTENDED_ARG."""
    body = "".join(f"   v{i} = n + {i}.5\n" for i in range(260))
    source = f"def wide(n):\n for k in range(n):\n  if k:\n{body}   n = arguments(v259, z=v0)[0][0]\n return n"
    namespace = {"arguments": arguments}
    exec(source, namespace)
    return namespace["wide"]


wide = _wide()
