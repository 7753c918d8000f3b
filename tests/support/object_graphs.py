"""Builds graphs of operations on objects by hand, and compares their native code with the reference interpreter."""

import copy
import gc
import sys

import numpy as np

from sot_kernels.backends import lower_graph
from sot_kernels.ir.builder import Builder
from sot_kernels.ir.graph import (
    BOOL,
    FLOAT,
    INT,
    OBJECT,
    Block,
    Box,
    Branch,
    Call,
    Exit,
    Jump,
    Node,
    Unbox,
    operands_of,
)

DONE, FAILED = 0, 1


class Sketch(Builder):
    """Every failure leaves by one exit, which has no outputs."""

    def __init__(self):
        super().__init__()
        self.failed = Exit(FAILED)

    def failure(self):
        return self.failed

    def input(self, cls):
        """Returns the box of an input of this class. With `object` it may be anything, and stays boxed."""
        if cls is object:
            return Box(self.param(self.graph.start, "object", OBJECT))
        python = cls in (int, float, bool, complex)
        return Box(self.param(self.graph.start, "scalar", np.dtype(cls), python), python)

    def op(self, name, *operands, **options):
        return self.on_objects(name, *(each.value if isinstance(each, Box) else each for each in operands), **options)

    def unbox(self, source, cls, **options):
        attr = Unbox(self.failed, python=cls in (int, float, bool), **options)
        return self.add(Node("unbox", "scalar", np.dtype(cls), (source,), attr))

    def finish(self, *outputs):
        boxes = (each if isinstance(each, Box) else Box(each, each.dtype in (BOOL, INT, FLOAT)) for each in outputs)
        self.block.end = Exit(DONE, tuple(boxes))

    def repeat(self, count, body):
        """Calls `body` with the index, to fill a loop."""
        header, inside, after = Block(), Block(), Block()
        index = self.param(header, "scalar", INT)
        self.block.end, self.block = Jump(header, (np.int64(0),)), header
        self.poll()
        header.end, self.block = Branch(self.scalar("less", BOOL, index, count), inside, after), inside
        body(index)
        self.block.end = Jump(header, (self.scalar("add", INT, index, np.int64(1)),))
        self.block = after

    def entry(self, backend="native"):
        return lower_graph(self.graph, backend).entry()


def quick_call(sketch, function, *boxes, **options):
    attr = Call(sketch.failed, function=function, name="quick", boxes=boxes, ordered=False, is_quick=True, **options)
    return sketch.add(Node("call", "object", args=operands_of(boxes), attr=attr))


def described(value):
    """Returns something that is equal only for values of the same classes, contents and order."""
    cls = type(value)
    if isinstance(value, dict):
        return cls, [(described(key), described(item)) for key, item in dict.items(value)]
    if isinstance(value, list | tuple):
        return cls, list(map(described, value))
    if isinstance(value, set | frozenset):
        return cls, sorted(map(repr, value))
    return cls, repr(value)


class Pair:
    """One graph in both back ends."""

    def __init__(self, sketch):
        self.reference, self.native = sketch.entry("numpy"), sketch.entry()

    def agree(self, *args, clone=copy.copy):
        """Runs both, each with its own clone of the first argument. Returns the answer."""
        firsts = clone(args[0]), clone(args[0])
        wanted, found = self.reference(firsts[0], *args[1:]), self.native(firsts[1], *args[1:])
        assert described(found) == described(wanted), args
        assert described(firsts[1]) == described(firsts[0]), args
        return found

    def agree_on_reads(self, *args):
        return self.agree(*args, clone=lambda first: first)


def single(name, operands, values=(), is_hot=False, **options):
    """Returns the Pair for one operation, whose operands and values are inputs of these classes.

    A hot one lies in a loop, which it leaves on the first trip.
    """
    sketch = Sketch()
    operands, values = ([sketch.input(cls) for cls in each] for each in (operands, values))
    if is_hot:
        sketch.block.end = Jump(header := Block())
        sketch.block = header
    node = sketch.op(name, *operands, values=values, **options)
    if is_hot:
        header.end = branch = Branch(sketch.op("is", *[sketch.literal(None)] * 2), Block(), Block())
        sketch.block, branch.no.end = branch.yes, Jump(header)
    sketch.finish(*[node] * (node.kind != "effect"))
    return Pair(sketch)


def assert_balanced(run, *watched):
    """Calls `run` many times, which must leave the counts of these objects as they were, and keep no memory."""
    for _ in range(50):
        run()
    gc.collect()
    counts, blocks = list(map(sys.getrefcount, watched)), sys.getallocatedblocks()
    for _ in range(300):
        run()
    gc.collect()
    assert list(map(sys.getrefcount, watched)) == counts
    assert sys.getallocatedblocks() - blocks < 100
