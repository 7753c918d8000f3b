"""Loops whose variables are globals, as a script's are."""

import math

import numpy as np
import pytest
from tracing import strictly

import sot
from sot.tracer import translate

NEST = """
def run():
    global step, i, j, flow, best, where, last
    for step in range(30):
        for i in range(1, 20):
            for j in range(1, 20):
                flow = grid[i, j] - grid[i - 1, j]
                if flow > best:
                    best, where = flow, i * j
                if j == step:
                    last = j
                grid[i, j] -= 0.1 * flow
                if grid[i, j] > limit:
                    grid[int(flow) + 99, 0] = 0
"""
NUMBERS = {"step": 0, "i": 0, "j": 0, "flow": np.float64(0), "best": np.float64(0), "where": 0, "last": -1}


def outcome(wrap, start, limit=np.inf):
    names = {"grid": np.sin(np.arange(400.0)).reshape(20, 20), "limit": limit, **start}
    exec(NEST, names)
    run = wrap(names.pop("run"))
    try:
        run()
    except IndexError as error:
        names["error"] = str(error)
    del names["__builtins__"]
    return repr({**names, "grid": names["grid"].tolist()}), run


def test_numbers_go_round_a_loop_with_no_access_to_the_dict(monkeypatch):
    monkeypatch.setattr(translate, "MOST_INSTRUCTIONS", 120)  # Enough to trace the loops once.
    with strictly():
        got, run = outcome(sot.symbolic_translate, NUMBERS)
    assert got == outcome(lambda f: f, NUMBERS)[0]
    assert sot.stats(run).graphs == 1 and not sot.stats(run).breaks


@pytest.mark.parametrize("limit", [np.inf, 0.9, -5.0])
@pytest.mark.parametrize("odd", [{}, {"flow": "text"}, {"where": 2**70, "last": True}, {"i": 1.5, "best": 0}])
@pytest.mark.parametrize("has_all", [False, True])
def test_globals_end_as_in_cpython_whatever_they_held(has_all, odd, limit):
    start = (NUMBERS if has_all else {"best": 0.0}) | odd
    got, run = outcome(sot.symbolic_translate, start, limit)
    assert got == outcome(lambda f: f, start, limit)[0] and sot.stats(run).translations


@pytest.mark.parametrize("statement", ["if a[i] < 0: freed, least = 0, -1.0", "freed += 1000"])
def test_a_finalizers_write_to_a_global_is_kept(statement):
    names = {"freed": 0, "least": math.inf, "a": np.arange(300.0)}
    exec(
        "class Counted:\n def __del__(self):\n  global freed\n  freed += 1\n"
        f"def run(things):\n global freed, least\n for i in range(len(a)):\n  {statement}\n  things[i] = None",
        names,
    )
    run = sot.symbolic_translate(names["run"], full_graph=True)
    run([names["Counted"]() for _ in range(300)])
    assert names["freed"] == (300_300 if "+=" in statement else 300) and sot.stats(run).graphs


def test_a_global_that_the_loop_never_assigns_stays_the_same_object():
    names = {"least": math.inf, "a": np.arange(300.0)}
    exec("def run():\n global least\n for x in a:\n  if x < 0: least = float(x)", names)
    sot.symbolic_translate(names["run"], full_graph=True)()
    assert names["least"] is math.inf
