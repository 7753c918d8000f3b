"""Random graphs of nested functions, loops and checks behave natively as they do in the reference."""

import gc
import random
import sys

import numpy as np
import pytest
from by_hand import Hand, boxes

from sot_kernels.ir.flow import Dominators
from sot_kernels.ir.graph import BOOL, DECLINED, INT, OBJECT, Block, Branch, Graph, Node


class Maker:
    """Every function takes a depth, a number and an object, and gives a number and an object."""

    def __init__(self, seed):
        self.hand, self.random, self.room = Hand(), random.Random(seed), 50
        depth, number, self.token = self.hand.input(INT), self.hand.input(INT), self.hand.input(OBJECT)
        self.hand.leave(*self.run(depth, [number], [self.token], []))

    def run(self, depth, numbers, objects, functions):
        """Appends some steps, which may use all that is given, and returns a number and an object."""
        hand, pick = self.hand, self.random.choice
        numbers, objects, functions = numbers.copy(), objects.copy(), functions.copy()
        for _ in range(self.random.randint(2, 6) * (self.room > 0)):
            self.room -= 1
            hand.resume_with(self.room + 100, *self.random.choices(numbers + objects, k=4))
            number = hand.op("add", hand.op("multiply", pick(numbers), 7), pick(numbers))
            match pick(["object", "check", "branch", "loop", "call", "call"]):
                case "object":
                    pair = hand.on_objects("new_tuple", values=boxes([number, pick(objects), self.token]))
                    results = number, hand.on_objects("item", pair, np.int64(1), detail=tuple)
                    objects.append(pair)
                case "check":
                    hand.check(hand.op("not_equal", hand.op("bitwise_and", number, 63), 9))
                    results = number, pick(objects)
                case "branch":
                    join = hand.new_block(INT, OBJECT)
                    otherwise = hand.branch(hand.op("equal", hand.op("bitwise_and", number, 4), 0))
                    hand.jump(join, *self.run(depth, numbers, objects, functions))
                    hand.enter(otherwise)
                    hand.jump(join, number, pick(objects))
                    results = hand.enter(join)
                case "loop":
                    hand.jump(header := hand.new_block(INT, INT, OBJECT), 0, number, pick(objects))
                    trip, *results = hand.enter(header)
                    after = hand.branch(hand.op("less", trip, 2))
                    following = self.run(depth, [*numbers, results[0]], [*objects, results[1]], functions)
                    hand.jump(header, hand.op("add", trip, 1), *following)
                    hand.enter(after)
                case _:
                    results = self.call(depth, numbers, objects, functions)
            numbers.append(results[0])
            objects.append(results[1])
        return numbers[-1], pick(objects)

    def call(self, depth, numbers, objects, functions):
        hand, pick = self.hand, self.random.choice
        if not functions or self.random.random() < 0.5:
            caller = hand.block
            functions.append(hand.new_block(INT, INT, OBJECT))
            left, number, thing = hand.enter(functions[-1])
            otherwise = hand.branch(hand.op("less", left, 0))
            hand.give(number, pick(objects))
            hand.enter(otherwise)
            hand.give(*self.run(left, [*numbers, number], [*objects, thing], functions))
            hand.enter(caller)
        args = hand.op("subtract", depth, 1), pick(numbers), pick(objects)
        return hand.invoke(pick(functions), *args, results=(INT, OBJECT), keeping=[pick(numbers), pick(objects)])


@pytest.mark.parametrize("seed", range(25))
def test_random_functions(seed):
    token = "".join(["to", "ken"])
    native = Maker(seed).hand.assert_same(*((depth, number, token) for depth in (0, 2) for number in (1, 2, 23)))
    gc.collect()
    before = sys.getrefcount(token)
    for number in range(30):
        native(2, number, token)
    assert sys.getrefcount(token) == before


@pytest.mark.parametrize("seed", range(50))
def test_dominators_of_any_flow(seed):
    rng, blocks = random.Random(seed), [Block() for _ in range(12)]
    for block in blocks:
        block.end = Branch(Node("input", "scalar", BOOL), *rng.choices(blocks[1:], k=2))
    graph = Graph(blocks[0])
    reachable = graph.blocks()
    dominators = Dominators(reachable)
    for block in reachable:
        end, block.end = block.end, DECLINED
        without = set(graph.blocks()) - {block}
        block.end = end
        assert {each for each in reachable if not dominators.dominates(block, each)} == without
