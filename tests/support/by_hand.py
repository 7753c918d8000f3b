"""Builds graphs block by block, and compares the native back end's answers with the reference's."""

import numpy as np
from graphs import assert_match, duplicate

from sot_kernels.backends import lower_graph
from sot_kernels.ir.builder import Builder
from sot_kernels.ir.graph import (
    BOOL,
    INT,
    OBJECT,
    Block,
    Box,
    Branch,
    Call,
    Exit,
    Invoke,
    Jump,
    Node,
    Return,
    operands_of,
)
from sot_kernels.ir.views import dense_strides


def operand(value):
    return np.asarray(value)[()] if isinstance(value, int | float | complex) else value


def boxes(values):
    """Scalars become Python numbers, unless they come in a Box."""
    values = map(operand, values)
    return tuple(each if isinstance(each, Box) else Box(each, each.dtype != OBJECT) for each in values)


class Hand(Builder):
    def input(self, dtype):
        return self.param(self.graph.start, _kind(dtype), dtype, attr=dtype != OBJECT)

    def array_input(self, example):
        node = self.param(self.graph.start, "buffer", example.dtype)
        node.shape, node.strides = example.shape, dense_strides(example.shape, example.itemsize)
        return node

    def new_block(self, *dtypes):
        block = Block()
        for dtype in dtypes:
            self.param(block, _kind(dtype), dtype)
        return block

    def enter(self, block):
        self.block = block
        return block.params

    def op(self, name, *args, dtype=None):
        args = [operand(arg) for arg in args]
        is_test = name in ("less", "equal", "not_equal")
        return self.scalar(name, dtype or (BOOL if is_test else args[-1].dtype), *args)

    def branch(self, condition):
        """Goes on where the condition holds, and returns the block for where it does not."""
        end = self.block.end = Branch(condition, Block(), Block())
        self.block = end.yes
        return end.no

    def jump(self, target, *args):
        self.block.end = Jump(target, tuple(map(operand, args)))

    def invoke(self, target, *args, results=(INT,), keeping=(), number=9):
        then = self.new_block(*results)
        self.block.end = Invoke(target, tuple(map(operand, args)), then, Exit(number, boxes(keeping)))
        return self.enter(then)

    def give(self, *results):
        self.block.end = Return(tuple(map(operand, results)))

    def leave(self, *outputs, number=0):
        self.block.end = Exit(number, boxes(outputs))

    def resume_with(self, number, *outputs):
        self.take_snapshot(lambda: Exit(number, boxes(outputs)))

    def call(self, function, *args, ordered=False, **details):
        given = boxes(args)
        attr = Call(self.failure(), function=function, name="call", boxes=given, ordered=ordered, **details)
        return self.add(Node("call", "object", args=operands_of(given), attr=attr))

    def native(self):
        return lower_graph(self.graph, "native").entry()

    def assert_same(self, *calls):
        """Each call is a tuple of inputs. Returns the native entry."""
        reference, wanted = lower_graph(self.graph, "numpy").entry(), []
        for inputs in map(_own_arrays, calls):
            wanted.append((reference(*inputs), inputs))
        native = self.native()
        for inputs, want in zip(map(_own_arrays, calls), wanted):
            assert_match(_comparable((native(*inputs), inputs)), _comparable(want))
        return native


def _kind(dtype):
    return "object" if dtype == OBJECT else "scalar"


def _own_arrays(inputs):
    return tuple(duplicate(each) if isinstance(each, np.ndarray) else each for each in inputs)


def _comparable(value):
    if isinstance(value, BaseException):
        return type(value).__name__, value.args
    if isinstance(value, np.ndarray):
        return value, value.flags._writeable_no_warn
    return tuple(map(_comparable, value)) if type(value) is tuple else value
