"""Short programs at the edges of Python's semantics, of the kinds that `tools/fuzz_python.py` writes."""

import contextlib
import enum
import gc
import itertools
import math
import operator
import weakref
from collections import OrderedDict, defaultdict, deque

import numpy as np
import pytest
from tracing import assert_same, assert_same_calls, strictly

import sot
from sot.psdb import breakgraph

A = np.array([2, 0, 3])


class Level(enum.IntEnum):
    LOW = 1


class Plain:
    pass


@pytest.mark.parametrize("other", [None, (1, 2), "a", [1], 1.0])
def test_an_operator_of_an_int_subclass_may_decline(other):
    assert_same(lambda other: (other == Level.LOW, Level.LOW != other), other)


@pytest.mark.parametrize("make", [list, tuple, set, frozenset, deque, dict.fromkeys, OrderedDict.fromkeys, str])
def test_a_finished_iterator_keeps_its_type(make):
    def f(container):
        iterator = iter(container)
        return list(iterator), iterator

    with strictly():
        assert type(sot.symbolic_translate(f)(make([1]))[1]) is type(iter(make([1])))


def test_a_finished_iterator_still_notices_that_its_deque_changes():
    def f():
        queue = deque([1])
        iterator = iter(queue)
        list(iterator)
        queue.append(2)
        return next(iterator, 0)

    assert_same(f, breaks=None)


@pytest.mark.parametrize("kind", [dict, OrderedDict])
@pytest.mark.parametrize(
    "change",
    [
        lambda d: d.clear(),
        lambda d: (d.clear(), d.update(x=1, y=2)),
        lambda d: (d.pop("b"), d.clear()),
        lambda d: type(d) is dict or d.move_to_end("b"),
        lambda d: type(d) is dict or d.move_to_end("a"),
    ],
)
def test_an_iterator_from_outside_sees_how_its_dict_was_changed(kind, change):
    def what_is_left(function):
        iterator = iter(mapping := kind(a=1, b=2))
        next(iterator)
        function(mapping)
        try:
            return list(iterator)
        except RuntimeError as error:
            return error.args

    with strictly():
        assert what_is_left(translated := sot.symbolic_translate(change)) == what_is_left(change)
    assert sot.stats(translated).translations


def test_each_call_makes_its_own_nan():
    def f():
        made = float("nan")
        return made, (made, 1), float(math.nan), max([math.nan])

    with strictly():
        translated = sot.symbolic_translate(f)
        first, second = translated(), translated()
    assert first[0] is first[1][0] and first[0] is not second[0]
    assert first[2] is math.nan and first[3] is math.nan
    assert sot.stats(translated).translations == 1 and not sot.stats(translated).breaks


@pytest.mark.parametrize("hold", [lambda x, y: frozenset((x,)), lambda x, y: slice(x), lambda x, y: [max(x, y)]])
def test_a_nan_stays_one_object_whatever_holds_it(hold):
    def f(y):
        x = float("nan")
        return x, hold(x, y)

    with strictly():
        translated = sot.symbolic_translate(f)
        for y in (1.0, 2.0, 3.0):
            x, holder = translated(y)
            assert x in ([holder.stop] if type(holder) is slice else holder)
    assert sot.stats(translated).translations and not sot.stats(translated).breaks


@pytest.mark.parametrize("make", [np.ndindex, lambda size: enumerate(range(size))])
def test_builtins_that_take_an_attribute_s_name_see_no_field_of_a_stand_in(make):
    def f(a):
        match make(2):
            case object(shape=_) | object(iterator=_):
                return "matched"
        try:
            return operator.attrgetter("shape")(make(2))
        except AttributeError:
            return a + 1

    assert_same(f, A)


def test_an_iterator_that_is_no_longer_used_lets_its_dict_change():
    def f(cache):
        del cache[next(iter(cache))]
        cache["new"] = 0

    assert_same(f, {"old": 1, "newer": 2})


@pytest.mark.parametrize("begin", [iter, reversed])
@pytest.mark.parametrize("regrown", [0, 5])
def test_an_iterator_keeps_its_place_past_the_end_of_a_shrunken_list(begin, regrown):
    def f():
        items = [1, 2, 3, 4, 5]
        iterator = begin(items)
        next(iterator), next(iterator)
        del items[1:]
        breakgraph()
        items += range(regrown)
        return list(iterator), items

    assert_same(f, breaks=None)


def test_popping_from_an_empty_set():
    assert_same(lambda: set().pop())


def test_a_failed_sort_leaves_the_list_half_done():
    def f(items):
        try:
            items.sort()
        except TypeError:
            return items

    assert_same(f, [3, 1, 2, "a", 0], breaks=None)


def test_the_key_of_a_sort_finds_the_list_empty():
    assert_same(lambda items: items.sort(key=lambda item: item * len(items)), [3, 1, 2])
    assert_same(lambda items: items.sort(key=lambda item: items.append(0) or item), [3, 1, 2], breaks=None)


@pytest.mark.parametrize("grows", [False, True])
@pytest.mark.parametrize("index", [slice(2, 9), slice(-1, None), slice(None, None, 0), slice(0.5)], ids=str)
def test_a_slice_is_assigned_from_a_generator_that_may_change_the_list(index, grows):
    def f(items, log):
        def produce():
            yield 7
            (items if grows else log).append(8)

        with contextlib.suppress(TypeError, ValueError):
            items[index] = produce()

    assert_same(f, [1, 2], [], breaks=None if grows else 0)


def test_a_set_updated_with_itself_keeps_its_order():
    def f():
        numbers = {8, 0, 16}
        numbers.update(numbers)
        return list(numbers)

    assert_same(f, breaks=1)


def test_a_nan_is_still_itself_where_paths_meet():
    def f(a, missing):
        first, second = math.nan, missing
        if a[0] > 1:
            first = second = 1.0
        return first is math.nan, second is missing, second in [missing]

    assert_same_calls(f, (A, math.nan), (-A, math.nan), breaks=None)


def test_a_caught_exception_keeps_no_variable_alive():
    def f(references):
        obj = Plain()
        references.append(weakref.ref(obj))
        try:
            int(obj)
        except TypeError as error:
            pass

    references = []
    gc.disable()
    try:
        with strictly():
            sot.symbolic_translate(f)(references)
        assert references[0]() is None
    finally:
        gc.enable()


@pytest.mark.parametrize("first", ["ab", [1, 2], (1, 2)])
def test_a_loop_that_only_the_data_ends_is_not_unrolled_without_end(first):
    def f(a, grown):
        seen, trips = set(), 0
        while (trips := trips + 1) < a[0] + 1:
            seen.add(trips)
            grown = grown + grown
        return grown

    assert_same(f, A, first, breaks=None)


def test_matching_an_instance_of_a_class_that_has_just_changed():
    def f(obj):
        match obj:
            case [] | {}:
                return True

    translated, obj = sot.symbolic_translate(f), Plain()
    with strictly():
        for Plain.changed in range(3):
            assert translated(obj) is None
    assert sot.stats(translated).translations == 1


def test_a_builtin_that_picks_a_list_gives_that_very_list():
    def f(low, high):
        max(low, high).append(0)
        min([], default=low).append(1)
        return sum((), high) is high

    assert_same(f, [1], [2])


def test_a_tuple_is_still_one_object_after_a_native_loop():
    def f(a, given):
        pair, found = (int(a[0]), 0), []
        holder = [pair]
        for _ in range(a[2]):
            pair = pair[0] + 1, 0
            holder = [pair]
            found.append(given)
        breakgraph()
        return holder[0] is pair, found[-1] is given

    assert_same(f, A, (1, 2), breaks=None)


def test_a_loop_that_makes_a_nan_is_compiled():
    def f(a):
        last = float("nan")
        for item in a:
            last = float("nan") if item > 5 else last * 2
        return last

    assert_same(f, np.arange(20), graphs=1)


def test_an_item_that_is_not_used_is_still_looked_up():
    def f(a, items):
        items[a[2]]
        return a + 1

    assert_same(f, A, [1, 2])


@pytest.mark.parametrize("wrap", [zip, enumerate, lambda items: filter(None, items), lambda items: map(abs, items)])
def test_an_iterator_passes_on_what_its_generator_returns(wrap):
    def inner():
        yield 1
        return 7

    def outer():
        yield (yield from wrap(inner()))

    assert_same(lambda: list(outer()))


def test_a_print_that_fails_halfway_prints_its_first_half_once():
    assert_same(lambda a, huge: print(a[0], huge), A, 10**5000)


def test_an_int_too_long_to_print_may_be_live_where_paths_meet():
    def f(a):
        huge = 10**5000
        table, members = {huge: 1}, {huge}
        if a[0] > 1:
            table[huge] = 2
        return huge % 7, list(table.values()), len(members)

    assert_same(f, A)


@pytest.mark.parametrize("rounding", [round, math.trunc, math.floor, math.ceil])
@pytest.mark.parametrize("first", [True, 2**60 + 1, np.float32(1.5), 2.5])
def test_rounding_a_numpy_value(rounding, first):
    assert_same(lambda a: rounding(a[0]), np.array([first]), breaks=None)
    assert_same(lambda a: rounding(a), np.array(first), breaks=None)


def test_the_parts_of_a_bool_are_ints():
    assert_same(lambda a: [(truth := int(a[0]) > 1).real, truth.imag], A)


def test_attributes_bypass_the_hooks_of_a_dict_that_is_put_in_later():
    translated, obj = sot.symbolic_translate(lambda obj: obj.x), Plain()
    with strictly():
        obj.x = 1
        assert translated(obj) == 1
        obj.__dict__ = defaultdict(int)
        with pytest.raises(AttributeError):
            translated(obj)


@pytest.mark.parametrize("begin", [iter, reversed])
def test_the_iterator_of_a_range_beyond_64_bits_keeps_its_type(begin):
    assert_same(lambda: type(begin(range(2**63, 2))).__name__, breaks=1)


def test_attributes_bypass_the_order_of_an_ordered_dict():
    def f():
        obj = Plain()
        obj.__dict__ = names = OrderedDict()
        obj.x = 1
        return obj.x, list(names)

    assert_same(f, breaks=None)


def test_a_product_is_traced_under_a_handler():
    def f(items):
        try:
            return list(itertools.product(items, "ab"))
        except TypeError:
            return None

    assert_same(f, [1, 2])


def test_letting_go_of_an_iterator_whose_own_tuple_has_an_empty_place():
    def f(pairs):
        pairs = itertools.zip_longest([], [1, 2])
        breakgraph()
        first = next(pairs)
        del pairs
        return first

    assert_same(f, None, breaks=None)


def test_sorting_with_a_huge_int_for_reverse():
    assert_same(lambda items: sorted(items, reverse=2**40), [1, 2], breaks=None)
