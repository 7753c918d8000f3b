import math
from collections import OrderedDict, defaultdict, deque

import numpy as np
import pytest
from object_graphs import DONE, Pair, Sketch, assert_balanced, quick_call

from sot_kernels.ir.graph import Box

ITEM = [1]
CASES = [
    (deque.append, deque([1]), ITEM),
    (deque.append, [1], ITEM),
    (deque.append, deque([1])),
    (deque.popleft, deque([ITEM, 2])),
    (deque.popleft, deque()),
    (deque.popleft, deque([1]), ITEM),
    (deque.__setitem__, deque([1]), 0, ITEM),
    (list.insert, [1, 2], 1, ITEM),
    (list.pop, [ITEM, 2], 0),
    (list.pop, [ITEM, 2], 5),
    (list.__getitem__, [ITEM, 2], slice(None, None, -1)),
    (list.__setitem__, [1, 2], slice(1), [ITEM]),
    (list.__delitem__, [ITEM, 2], 0),
    (list.__delitem__, [ITEM, 2], 2),
    (list.__add__, [ITEM], [2]),
    (tuple.__add__, (ITEM,), [2]),
    (dict.keys, {1: ITEM}),
    (dict.keys, defaultdict(list, {1: ITEM})),
    (dict.popitem, OrderedDict()),
    (set.remove, {1, 2}, 3),
    (str.split, "a b,c"),
    (str.split, "a b,c", ","),
    (str.split, b"a b"),
    (str.__add__, "a", "b"),
    (str.__getitem__, "abc", slice(None, None, 2)),
    *((str.__contains__, "abc", each) for each in ("b", "d", 1)),
    (ord, "a"),
    (chr, -1),
    (math.hypot, 3.0, 4.0),
    (sorted, [2, 1]),
]


@pytest.mark.parametrize("case", CASES, ids=lambda case: case[0].__qualname__)
def test_a_quick_call_in_a_loop_gives_what_python_does(case):
    (function, *args), sketch = case, Sketch()
    boxes, results = [sketch.input(object) for _ in args], sketch.op("new_list")

    def body(_):
        sketch.op("append", results, values=[Box(quick_call(sketch, function, *boxes, writes_outside=True))])

    sketch.repeat(np.int64(1), body)
    sketch.finish(results)
    pair = Pair(sketch)

    def clone(first):
        return first.copy() if hasattr(first, "copy") else first

    number, result = pair.agree(*args, clone=clone)
    assert number == DONE or isinstance(result, Exception)
    assert_balanced(lambda: pair.native(clone(args[0]), *args[1:]), ITEM, function)
