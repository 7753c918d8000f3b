"""Compares a translated nest of loops with CPython, bit for bit and with its warnings."""

import gc
import random
import warnings

import numpy as np

import sot
from sot_kernels import backends
from sot_kernels.backends.native import compiler
from sot_kernels.backends.native.llvm.target import Target, host
from sot_kernels.backends.native.runtime import strips
from sot_kernels.ir.graph import BOOL, Branch, Node
from sot_kernels.passes.trips import ahead, spreading, work

from .array_memory import guarding_new_arrays, live_blocks
from .array_oracle import define, difference, observe
from .campaign import Verdict, failure

_OLDER = Target("x86-64-v3", frozenset({"sse2", "sse4.1", "avx", "avx2", "fma"})), Target("x86-64", frozenset({"sse2"}))
_MOST_CONSTANTS = 200  # The arrays that a program's graphs may keep.
_spread = []  # The reports of the program that is being judged.


def spread_small_loops():
    """Makes even a tiny loop run in several strips and on all threads. It must come before the first graph."""
    spreading.LEAST_TOTAL = work.LEAST_FOR_LANES = work.LEAST_FOR_THREADS = ahead.COST_OF_A_RESULT = 0
    ahead.LEAST_AHEAD, ahead.LEAST_SHARE = 3, 0.2
    strips.CHUNK_NS, strips.STRIP_NS = 1, 2000
    rewrite = backends.rewrite

    def rewrite_and_note(graph):
        _swap_branches(graph)
        _spread.extend(reports := rewrite(graph))
        return reports

    backends.rewrite = rewrite_and_note


def _swap_branches(graph):
    """Negates some tests and swaps their sides, since no pass may rely on the order of the blocks."""
    blocks = graph.blocks()
    rng = random.Random(len(blocks))
    for block in blocks:
        if isinstance(end := block.end, Branch) and isinstance(end.condition, Node) and rng.random() < 0.5:
            block.nodes.append(negated := Node("logical_not", "scalar", BOOL, (end.condition,)))
            block.end = Branch(negated, end.no, end.yes)


def judge(case):
    """Each program is compiled for one of the vector widths that this processor has."""
    targets = [host(), host(), *(each for each in _OLDER if each.features <= host().features)]
    compiler.host = lambda: targets[case.calls[0].kinds % len(targets)]
    _spread.clear()
    gc.collect()
    blocks = live_blocks()
    function = define(case.source)
    translated = sot.symbolic_translate(function)
    try:
        for call in case.calls:
            with guarding_new_arrays():
                got, our_warnings = _observe(translated, call)
            want, warned = _observe(function, call)
            if found := difference(got, want, ()):
                return failure("mismatch", f"{found}\n{call}")
            if extra := our_warnings - warned:
                return failure("false warning", f"{extra}\n{call}")
            # After many NaNs, compiled code stops looking for new ones. A reduction never warns.
            is_finite = all(np.isfinite(each).all() for each in want.values() if isinstance(each, np.ndarray))
            if is_finite and (lost := {each for each in warned - our_warnings if "reduce" not in each[1]}):
                return failure("lost warning", f"{lost}\n{call}")
    finally:
        compiler.host = host
    del got
    gc.collect()
    if live_blocks() > blocks + _MOST_CONSTANTS:
        return failure("leak", f"{live_blocks() - blocks} arrays or temporaries outlive the calls")
    ran = [each for each in _spread if each.trips and each.trips.record[1]]
    how = "ahead" if all(each.is_partial for each in ran) else "in lanes" if any(e.lanes for e in ran) else "on threads"
    reasons = [each.hindrance.reason for each in _spread if each.hindrance]
    return Verdict(f"nest {how}") if ran else Verdict("nest in order", "".join(reasons[:1]))


def _observe(function, call):
    with warnings.catch_warnings(record=True, action="always") as caught, np.errstate(all="warn", under="ignore"):
        facts = observe(function, call)
    return facts, {(each.lineno, str(each.message)) for each in caught if "encountered" in str(each.message)}
