import numpy as np
import pytest
from graphs import Traced

from sot_kernels.ir import sizes
from sot_kernels.ir.builder import Builder
from sot_kernels.ir.graph import FLOAT, INT, Block, Box, Branch, Exit, Node
from sot_kernels.ir.printer import graph_text
from sot_kernels.ir.verifier import InvalidGraph, verify


def test_sizes_compare_by_normal_form():
    n, m = (sizes.atom(Node("param", "scalar", INT)) for _ in range(2))
    assert (n + 1) * (m - 1) == n * m - n + m - 1
    assert (n + 3) - n == 3
    assert sizes.exact_quotient(6 * n * m + 4 * m, 2 * m) == 3 * n + 2
    assert sizes.exact_quotient(n + 1, n) is None


def test_the_printer_shows_types_views_and_sizes():
    graph = Traced(lambda a: (a[1:] * 2.0).sum(), np.ones(40)).graph
    assert graph_text(graph).splitlines() == [
        "block0(%0: float64[40]):",
        "  jump block1()",
        "block1():",
        "  %1: float64[39] = multiply %0[at 1: 39], 2.0",
        "  %2: float64[] = reduce %1[...] {op='add', axes=(0,)}",
        "  %3: float64 = load %2[...]",
        "  exit0(%3)",
    ]


def test_the_verifier_refuses_a_value_from_another_arm():
    builder = Builder()
    x = builder.param(builder.graph.start, "scalar", FLOAT)
    builder.block.end = branch = Branch(builder.scalar("isnan", np.dtype(bool), x), Block(), Block())
    builder.block = branch.yes
    branch.no.end = Exit(0, (Box(builder.scalar("negative", FLOAT, x)),))
    with pytest.raises(InvalidGraph, match="before it exists"):
        verify(builder.graph)


@pytest.mark.parametrize("target", ["numpy", None])
def test_the_entry_answers_only_for_the_arrays_it_was_built_for(target):
    run = Traced(lambda a: a[1:] + 1, np.ones((4, 5)), symbolic=True).compiled(target)
    assert run(np.ones((7, 3))).shape == (6, 3)
    for other in np.ones((7, 3), "f4"), np.ones(7), np.ones((7, 1)), np.ones((3, 7)).T, np.ones((7, 3), ">f8"):
        assert run(other) is NotImplemented
