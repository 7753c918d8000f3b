"""`run_source` against `exec`."""

import numpy as np
import pytest

import sot
from sot.report.journal import recording
from sot.scripts.session import Session
from sot.scripts.toplevel import run_source


def outcome(run, source):
    namespace = {"__name__": "program", "np": np, "a": np.arange(40.0)}
    run(source, namespace)
    return {name: getattr(value, "__qualname__", repr(value)) for name, value in namespace.items() if name[0] != "_"}


@pytest.mark.parametrize(
    "source,is_compiled",
    [
        ("s = 0.0\nfor i, x in enumerate(a):\n    s += x * i", True),
        ("i = 0\nwhile a[i] * 2 < 50:\n    i += 1\nelse:\n    done = True", True),
        ("with np.errstate(all='ignore'):\n    for i in range(40):\n        a[i] = a[i - 1] * 2", True),
        ("for i in range(40):\n    t = a[i] * 2\n    a[i] = t + 1\n    del t", True),
        ("for i in range(2):\n    b = a * 2 + i\n    f = lambda: i\n    def g(): pass\n    class C: pass", True),
        ("for i in range(2):\n    import math as m\n    b = [(last := k * a + 1) for k in range(3)]", True),
        ("for i in range(2):\n    try:\n        b = a[50] + 1\n    except IndexError as e:\n        b = str(e)", False),
        ("for i in range(2):\n    b = eval('a * i + 1')\n    exec('c = i')", False),
        ("for i in range(2):\n    b: int = a * i + 1", False),
        ("for i in range(2):\n    from math import *\n    b = a * pi", False),
        ("class A:\n    def run(self):\n        for i in range(40):\n            a[i] += i * 2\nA().run()", True),
        ("b = 1" + " + 1" * 600, False),
    ],
    ids=lambda value: str(value)[:40],
)
def test_the_namespace_ends_up_the_same(source, is_compiled):
    with recording() as journal, sot.utils.strict_mode_guard(True):
        ours = outcome(lambda text, names: run_source(text, "program.py", names, Session(is_explained=True)), source)
    assert ours == outcome(exec, source)
    assert journal.graphs or not is_compiled


@pytest.mark.parametrize("line", ["import signal", "import concurrent.futures", "from concurrent import futures"])
def test_loops_are_compiled_though_something_may_interrupt_them(line):
    with recording() as journal:
        run_source(
            f"{line}\nfor i in range(40):\n    a[i] = a[i - 1] * 2",
            "program.py",
            {"a": np.arange(40.0)},
            Session(is_explained=True),
        )
    assert journal.graphs
