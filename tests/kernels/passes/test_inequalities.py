import itertools
import random

import pytest

from sot_kernels.ir.graph import INT, Node
from sot_kernels.ir.inequalities import Prover
from sot_kernels.ir.sizes import atom, evaluate


def unknowns(count):
    prover, nodes = Prover(itertools.repeat(True)), [Node("param", "scalar", INT) for _ in range(count)]
    prover.ranks = {node: rank for rank, node in enumerate(nodes)}
    return prover, nodes


def test_an_index_into_a_flattened_matrix_is_in_range():
    prover, nodes = unknowns(4)
    n, m, i, j = map(atom, nodes)
    facts = m, i, n - 1 - i, j, m - 1 - j
    assert prover.prove(n * m - 1 - (i * m + j), facts) == ()
    assert prover.prove(n * m - 2 - (i * m + j), facts) is None


@pytest.mark.parametrize("seed", range(4))
def test_what_is_proved_is_true(seed):
    rng, proved = random.Random(seed), 0
    prover, nodes = unknowns(3)
    for node in nodes:
        node.bounds = -3, 3
    points = [dict(zip(nodes, each)) for each in itertools.product(range(-3, 4), repeat=3)]

    def polynomial():
        terms = [atom(node) * rng.randint(-3, 3) for node in nodes]
        return sum(terms) + rng.randint(-4, 9) + terms[0] * terms[rng.randrange(3)] * (rng.random() < 0.2)

    for _ in range(100):
        goal, *facts = (polynomial() for _ in range(4))
        if prover.prove(goal, tuple(facts)) is not None:
            proved += 1
            allowed = [point for point in points if all(evaluate(each, point.get) >= 0 for each in facts)]
            assert all(evaluate(goal, point.get) >= 0 for point in allowed)
    assert proved >= 5
