"""Measures what wrapping adds to a warm call of a function that has no array work."""

import timeit

import sot

ROUNDS, CALLS_IN_A_ROUND = 150, 10_000
SCALE = 3


class Point:
    def __init__(self, x, y):
        self.x, self.y = x, y

    def norm(self):
        return self.x * self.x + self.y * self.y


def add(a, b):
    return a + b


def with_defaults(a, b=2, *, c=3):
    return a * b + c * SCALE


def methods(p, q):
    return min(p.norm(), q.norm())


def opaque(text, table):
    return table.get(id(text), text.upper())


CALLS = [(add, (1, 2)), (with_defaults, (1,)), (methods, (Point(1.0, 2.0), Point(3.0, 4.0))), (opaque, ("a", {}))]


def nanoseconds(functions, args):
    """The best time of each. They take turns, so that a slow spell of the machine hits them alike."""
    names = {f"a{index}": arg for index, arg in enumerate(args)}
    timers = [timeit.Timer(f"fn({', '.join(names)})", globals={"fn": fn, **names}) for fn in functions]
    rounds = [[timer.timeit(CALLS_IN_A_ROUND) / CALLS_IN_A_ROUND * 1e9 for timer in timers] for _ in range(ROUNDS)]
    return map(min, zip(*rounds))


def main():
    print(f"{'ns a call':16}{'plain':>8}{'wrapped':>9}{'added':>8}")
    for fn, args in CALLS:
        plain, wrapped = nanoseconds([fn, sot.symbolic_translate(fn)], args)
        print(f"{fn.__name__:16}{plain:8.0f}{wrapped:9.0f}{wrapped - plain:8.0f}")


if __name__ == "__main__":
    main()
