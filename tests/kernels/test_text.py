"""A graph's text reads back as the same graph, and bad text is refused with its line."""

import bisect
import heapq
import math
import random

import numpy as np
import pytest
from graphs import Traced, assert_match, duplicate
from programs import define, random_program
from texts import reparsed
from tracing import assert_same

import sot_kernels.backends
from sot_kernels.backends import lower_graph
from sot_kernels.backends.numpy import Interpreter
from sot_kernels.errors import Unsupported
from sot_kernels.ir.parser import ParseError, parse_graph
from sot_kernels.ir.printer import graph_text


@pytest.mark.parametrize("batch", range(4))
def test_random_array_programs_compute_the_same_after_a_round_trip(batch):
    compared = 0
    for seed in range(50 * batch, 50 * batch + 50):
        source, args = random_program(seed)
        try:
            traced = Traced(define(source), *args, symbolic=seed % 2 == 0)
        except Unsupported:
            continue
        wanted = traced.compiled("numpy")(*(written := duplicate(args)))
        traced.graph = reparsed(traced.graph)
        assert_match((traced.compiled("numpy")(*(again := duplicate(args))), again), (wanted, written))
        compared += 1
    assert compared >= 45


class Particle:
    def __init__(self, x):
        self.x, self.trail = x, np.full(3, x)


def moves(particles, steps):
    for step in range(steps):
        particle = particles[step * 7 % len(particles)]
        particle.x += math.sin(step)
        particle.trail[step % 3] = particle.x
    return [each.x for each in particles]


def counts(words, n):
    seen, cells = {}, set()
    for i in range(n):
        word = words[i * i % len(words)]
        seen[word, i % 3] = seen.get((word, i % 3), 0) + 1
        cells.add(i % 5)
    return seen, sorted(cells)


def queues(a):
    heap, ordered = [], []
    for x in a:
        heapq.heappush(heap, (float(x), len(heap)))
        bisect.insort(ordered, float(x))
    return [heapq.heappop(heap) for _ in range(len(heap))], ordered


def recurses(n):
    return n if n < 2 else recurses(n - 1) + recurses(n - 2)


def starts_a_recursion(a):
    return a * recurses(int(a[-1]) % 5 + 8)


def draws(a):
    ours, numpys, total = random.Random(1), np.random.default_rng(2), 0.0
    for x in a:
        total += ours.random() * numpys.normal() + math.erf(x)
    return total


def selects(a):
    table = np.zeros(8)
    np.add.at(table, (a % 8).astype(int), 1)
    return table, np.sort(a[a > 3]).cumsum(), np.linalg.eigvalsh(np.outer(a[:5], a[:5])), np.broadcast_to(a, (2, 40))


def iterates(a):
    z, trips = 0.1 + 0.2j, 0
    while abs(z) < 2 and trips < 50:
        z, trips = z * z + a[trips % 40] / 90, trips + 1
    return z, trips


A = np.arange(40.0)
PROGRAMS = {
    moves: ([Particle(float(x)) for x in range(30)], 100),
    counts: (["it's", '"%1"', "@x # y", "é\n"] * 9, 100),
    queues: (A[::-1],),
    starts_a_recursion: (A,),
    draws: (A,),
    selects: (A,),
    iterates: (A,),
}


@pytest.mark.parametrize("fn", PROGRAMS)
def test_traced_programs_match_cpython_when_the_parsed_graph_runs(fn, monkeypatch):
    parsed = []

    def interpret_the_text(graph):
        parsed.append(reparsed(graph))
        parsed[-1].log = graph.log
        return Interpreter(parsed[-1])

    monkeypatch.setattr(sot_kernels.backends, "Interpreter", interpret_the_text)
    assert_same(fn, *PROGRAMS[fn], backend="numpy", breaks=None, ulps=4)
    assert parsed


def test_a_product_that_reads_through_tables_has_a_text_and_a_meaning():
    def convolve(image, weights):
        return np.lib.stride_tricks.sliding_window_view(image, (5, 5)).reshape(-1, 25) @ weights

    rng = np.random.default_rng(0)
    args = rng.random((40, 40)), rng.random((25, 8))
    graph = reparsed(Traced(convolve, *args, rewrite=True).graph)
    assert any(node.operand("rows") for block in graph.blocks() for node in block.nodes)
    np.testing.assert_allclose(lower_graph(graph, "native").entry()(*args)[1], convolve(*args))


@pytest.mark.parametrize(
    "constant",
    "True|-3|-9223372036854775808|-0.0|1e-300|-inf|nan|float64(0xfff8000000000001)|float32(0.1)|float32(0xffc00000)|"
    "uint64(18446744073709551615)|int8(-128)|complex64(0.1, -inf)|complex128(-0.0, 0xfff8000000000000)".split("|"),
)
def test_constants_keep_their_bits(constant):
    text = f"block0():\n  exit0({constant})"
    assert graph_text(parse_graph(text)) == text


@pytest.mark.parametrize("backend", ["numpy", "native"])
def test_text_may_be_written_by_hand(backend):
    graph = parse_graph(
        """
        start(%a: float64[3, 4], %items: object):  # The first block takes the inputs.
          jump body()
        body():
          %column: float64[3] = multiply %a[at 2, 1: 3 by -1], 2.0
          %root: object = call @sqrt(python(16.0)) else exit1()
          append %items with %root else exit1
          exit0(%column)
        """,
        {"sqrt": math.sqrt},
    )
    number, column = lower_graph(graph, backend).entry()(np.arange(12.0).reshape(3, 4), items := [])
    assert (number, column.tolist(), items) == (0, [18, 10, 2], [4.0])


@pytest.mark.parametrize(
    ("line", "problem"),
    [
        ("%y: float64 = frobnicate %x", "no op `frobnicate`"),
        ("%y: float65 = negative %x", "expected a dtype, but found `float65`"),
        ("%y: float64 negative %x", "expected `=`"),
        ("%y: float64 = negative %z", "%z is used before it is defined"),
        ("%y: float64 = negative %y", "it uses %y before it exists"),
        ("%x: float64 = negative 1.0", "%x is defined twice"),
        ("%y: float64[%m] = empty", "%m is never defined"),
        ("%y: float64 = negative %x %x", "expected the end of the line"),
        ("%y: float64 = negative %x {quick}", "no note `quick`"),
        ("%y: float64 = negative %x {bounds=3}", "two integers"),
        ("%y: int8 = negative int8(300)", "does not fit"),
        ("%y: float64 = load %a[at 1, 2]", "2 indices for 1 axes"),
        ("%y: float64 = load %x[...]", "only a buffer has views"),
        ("%y: object = literal @missing", "no object was given for @missing"),
        ("%y: float64[] = reduce %a[...]", "needs a note `op`"),
        ("check True", "expected `else`, but the line ends"),
        ("check True else exit4", "exit4 needs its outputs"),
        ("jump nowhere()", "no block `nowhere`"),
        ("other():", "has no end"),
        ("%y: float64 = negative $", "expected an operand, but found `$`"),
        # The verifier finds these, by the table.
        ("%y: float64 = add %x", "its operands are (x, y), but it has 1"),
        ("%y: float64 = add %x, %n", "does not give float64 for float64, int64"),
        ("%y: float64 = less %x, %x", "does not give float64"),
        ("%y: int64 = sqrt %n", "does not give int64"),
        ("%y: float64 = negative %o", "`x` must be a scalar or a view"),
        ("%y: float64[3] = negative %a[...]", "another shape"),
        ("%y: float64 = load %a[...]", "more than one element"),
        ("%y: float64[] = reduce %a[...] {op='add', axes=(1,)}", "no such axis"),
        ("%y: float64[4] = reduce %a[...] {op='add', axes=(0,)}", "wrong shape"),
        ("%y: float64[2, 2] = matmul %a[2, 2 along 0], %a[3, 2 along 0]", "do not fit"),
        ("%y: float64[4] = gather %a[...], %a[...]", "`offsets` must be a view of int64"),
        ("%y: int64 = extent %a, 1", "no such axis"),
        ("store %a[...], %n", "differ in type"),
        ("check %n else decline", "`condition` must be a scalar of bool"),
        ("%y: float64 = unbox %x else decline", "`source` must be an object"),
        ("%y: object = item %o, %x else decline", "`index` must be a scalar of int64"),
        ("%y: float64 = length %o", "its result must be a scalar of int64"),
        ("append %o else decline", "wrong number of values"),
        ("%y: object = box with python(%a)", "only a scalar can become a Python number"),
        ("%y: object = call @three() else decline", "cannot be called"),
        ("%y: float64 = call @len(%o) else decline", "its result must be an object"),
    ],
)
def test_a_bad_line_is_refused_with_its_number(line, problem):
    text = f"start(%a: float64[4], %x: float64, %n: int64, %o: object):\n\n  {line}\n  exit0()"
    with pytest.raises(ParseError) as caught:
        parse_graph(text, {"three": 3, "len": len})
    assert str(caught.value).startswith("line 3: ") and problem in str(caught.value) and line in str(caught.value)


@pytest.mark.parametrize(
    ("text", "line", "problem"),
    [
        ("", 1, "needs a block"),
        ("exit0()", 1, "the start of a block"),
        ("a():\n poll else decline", 2, "has no end"),
        ("a():\n exit0()\na():\n exit0()", 3, "another block has this name"),
        ("a():\n jump b(1)\nb(%x: float64):\n exit0()", 2, "other types"),
        ("a(%n: int64):\n if %n b else b\nb():\n exit0()", 2, "needs a bool"),
        ("a():\n invoke f() then b else exit1()\nf():\n return 1.0\nb(%n: int64):\n exit0()", 2, "wrong types"),
        ("a():\n return", 2, "outside any function"),
    ],
)
def test_bad_blocks_are_refused(text, line, problem):
    with pytest.raises(ParseError, match=problem) as caught:
        parse_graph(text)
    assert caught.value.line == line


def test_damaged_text_gives_a_graph_or_a_parse_error():
    names, rng = {}, random.Random(0)
    text = graph_text(Traced(selects_by_mask, A, symbolic=True).graph, names)
    words = text.split(" ")
    for _ in range(1000):
        damaged = words.copy()
        damaged[rng.randrange(len(words))] = rng.choice(["", *words])
        try:
            parse_graph(" ".join(damaged), names)
        except ParseError as error:
            assert 1 <= error.line <= text.count("\n") + 2


def selects_by_mask(a):
    return np.sort(a[a > 3]).cumsum(), a[::-2] @ a[::2]
