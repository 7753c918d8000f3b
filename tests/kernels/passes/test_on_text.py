"""Single passes, on graphs that are written out."""

import pytest

from sot_kernels.ir.float_errors import Operation
from sot_kernels.ir.parser import parse_graph
from sot_kernels.ir.printer import graph_text
from sot_kernels.passes.plan import plan
from sot_kernels.passes.rewriting import rewrite
from sot_kernels.passes.simplify import simplify

NAMES = {"list": list, "print": print, "divide": Operation("divide", "model.py", 1, "model", {})}


def assert_becomes(change, before, after):
    graph = parse_graph(before, NAMES)
    change(graph)
    assert graph_text(graph, NAMES.copy()) == graph_text(parse_graph(after, NAMES), NAMES.copy())


def test_simplify_joins_blocks_and_keeps_only_what_can_be_seen():
    before = """
        start(%a: float64[8], %x: float64):
          jump first()
        first():
          %unused: float64 = negative %x
          %may_warn: float64 = divide 1.0, %x {warns=@divide}
          %private: float64[8] = empty
          store %private[...], %x
          jump second()
        second():
          store %a[at 3], %x {visible}
          exit0()
    """
    after = """
        start(%a: float64[8], %x: float64):
          jump first()
        first():
          %may_warn: float64 = divide 1.0, %x {warns=@divide}
          store %a[at 3], %x {visible}
          exit0()
    """
    assert_becomes(simplify, before, after)


LOOP = """
    start(%a: float64[100], %out: float64[100], %n: int64):
      jump before()
    before():
      {outside}
      jump header(0)
    header(%i: int64):
      poll else decline
      {inside}
      %sum: float64[100] = add %{target}[...], %e[...]
      store %{target}[...], %sum[...]
      %next: int64 = add %i, 1
      %goes_on: bool = less %next, %n
      if %goes_on again else done
    again():
      jump header(%next)
    done():
      exit0()
"""


@pytest.mark.parametrize(
    ("op", "target", "is_hoisted"), [("exp", "out", True), ("negative", "out", False), ("exp", "a", False)]
)
def test_hoisting_moves_costly_work_on_memory_that_the_loop_does_not_write(op, target, is_hoisted):
    work = f"%e: float64[100] = {op} %a[...]"
    before = LOOP.format(outside="", inside=work, target=target)
    assert_becomes(rewrite, before, LOOP.format(outside=work, inside="", target=target) if is_hoisted else before)


BRANCH = """
    start(%x: float64):
      %is_large: bool = greater %x, 1.0
      if %is_large large else small
    large():
      %a: float64 = {}
      jump join(%a)
    small():
      %b: float64 = multiply %x, 0.1
      jump join(%b)
    join(%y: float64):
      exit0(%y)
"""


def test_a_short_branch_on_floats_becomes_a_select():
    after = """
        start(%x: float64):
          %is_large: bool = greater %x, 1.0
          %a: float64 = add %x, 0.3
          %b: float64 = multiply %x, 0.1
          %chosen: float64 = where %is_large, %a, %b
          jump join(%chosen)
        join(%y: float64):
          exit0(%y)
    """
    assert_becomes(rewrite, BRANCH.format("add %x, 0.3"), after)


@pytest.mark.parametrize("side", ["exp %x", "divide 1.0, %x {warns=@divide}"])
def test_a_branch_stays_if_a_side_is_costly_or_may_warn(side):
    assert_becomes(rewrite, BRANCH.format(side), BRANCH.format(side))


@pytest.mark.parametrize(
    ("between", "is_borrowed"),
    [
        ("%n: int64 = length %items {detail=@list}", True),
        ("%made: object = new_list", True),
        ("put_item %items, 0 with python(1.0) else decline", False),
        ("%printed: object = call @print() {ordered} else decline", False),
        ("poll else decline", False),
    ],
)
def test_an_item_is_borrowed_unless_something_could_free_it_before_its_use(between, is_borrowed):
    text = f"""
        start(%items: object):
          %item: object = item %items, 0 {{detail=@list}} else decline
          {between}
          %x: float64 = unbox %item {{python}} else decline
          exit0(%x)
    """
    graph = parse_graph(text, NAMES)
    assert (graph.start.nodes[0] in plan(graph).borrowed) == is_borrowed
