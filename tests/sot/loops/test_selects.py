"""Short branches on floats, whose two sides are both computed."""

import numpy as np
from tracing import assert_same

from sot_kernels.ir.graph import Branch
from sot_kernels.passes import rewriting

X = np.array([np.nan, np.inf, -np.inf, 0.0, -0.0, *np.random.default_rng(0).normal(size=40)])


def test_a_chain_of_branches_becomes_one_block(monkeypatch):
    def f(a):
        out = np.empty_like(a)
        for i in range(len(a)):
            x = float(a[i])
            out[i] = 0.0 if x < -1 else x * 0.1 if x < 0 else x - x * 0.2
        return out

    def counting(blocks):
        before = sum(isinstance(block.end, Branch) for block in blocks)
        select_results(blocks)
        removed.append(before - sum(isinstance(block.end, Branch) for block in blocks))

    removed, select_results = [], rewriting.select_results
    monkeypatch.setattr(rewriting, "select_results", counting)
    assert_same(f, X, graphs=1)
    assert removed[0] == 2


def test_the_side_not_taken_neither_raises_nor_warns():
    def f(a):
        total = 0.0
        for x in a:
            total += 1 / float(x) if x > 0 else 0.0
            total += float(np.log(x)) if x > 0 else 0.0
        return total

    assert_same(f, X[3:], graphs=1, ulps=16)
