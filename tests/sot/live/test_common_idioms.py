"""Idioms of simulations and learners that must stay in the graph."""

import collections
import contextlib
import copy
import itertools
import math
import random

import numpy as np
import pytest
from tracing import assert_same, assert_same_calls, each_of, strictly

import sot


def both(function, *args):
    """Returns the results, each with the stream's next number, after a check that there was one graph."""
    translated, results = sot.symbolic_translate(function, full_graph=True), []
    for each in function, translated:
        np.random.seed(5)
        results.append((each(np.random.default_rng(5), *args), np.random.rand()))
    assert sot.stats(translated).graphs == 1
    return results


@pytest.mark.parametrize("is_modern", [False, True])
def test_choice_of_one_item_keeps_the_stream(is_modern):
    def choose(rng, table):
        source, chosen = rng if is_modern else np.random, []
        for row in table:
            best = [at for at, value in enumerate(row) if value == row.max()]
            shares = (row + 1) / (row + 1).sum()
            chosen.append(source.choice(best))
            chosen.append(source.choice(len(row), p=shares))
            chosen.append(source.choice(row, p=[0.5, 0.0, 0.25, 0.25]))
            chosen.append(source.choice([3, 1, 4]))
            chosen.append(source.choice(len(best)))
        return chosen, rng.random()

    want, got = both(choose, np.random.default_rng(0).integers(0, 3, (300, 4)) * 1.0)
    assert repr(got) == repr(want)


@pytest.mark.parametrize("shares", [[0.5, 0.6], [1.5, -0.5], [np.nan, 1.0], [1.0], [0.5, 0.5 + 1.2e-8]])
def test_choice_with_odd_probabilities_ends_as_in_numpy(shares):
    def choose(shares):
        try:
            return sum(np.random.choice(2, p=shares * 1) for _ in range(100))
        except ValueError as error:
            return str(error)

    results = []
    for each in choose, sot.symbolic_translate(choose):
        np.random.seed(5)
        results.append((each(np.array(shares)), np.random.rand()))
    assert results[0] == results[1]


def test_a_table_is_not_compiled_again_for_each_key():
    table = {(row, column): row * 0.5 + column for row in range(8) for column in range(8)}

    @sot.symbolic_translate
    def look_up(x, row, column):
        return x * table[row, column] + 1

    for row, column in table:
        assert look_up(np.ones(3), row, column)[0] == table[row, column] + 1
    stats = sot.stats(look_up)
    assert stats.graphs <= 2 and not stats.breaks


def test_dicts_that_serve_as_records_have_a_kind_for_each_key():
    def push(_, bodies):
        moved = []
        for body in bodies:
            if body["kind"] == "fixed" or np.dot(body["place"], body["way"]) < body["reach"]:
                continue
            moved.append({"name": body["kind"] + "!", "place": body["place"] + body["way"], "size": len(moved)})
        return sum(each["place"].sum() * each["size"] + len(each["name"]) for each in moved)

    places = np.random.default_rng(0).integers(-9, 9, (200, 3)) * 1.0
    bodies = [
        {"kind": ("free", "fixed")[at % 3 == 0], "place": place, "way": np.ones(3), "reach": np.array(0.5), "tags": []}
        for at, place in enumerate(places)
    ]
    want, got = both(push, bodies)
    assert got == want


def test_random_draws_go_with_attributes_that_the_graph_writes():
    class Walker:
        place = 0

    def scatter(walkers):
        for walker in walkers:
            walker.place = walker.place + random.randint(0, 9)
        return [walker.place for walker in walkers]

    translated, results = sot.symbolic_translate(scatter, full_graph=True), []
    for each in scatter, translated:
        random.seed(5)
        walkers = [Walker() for _ in range(2000)]
        for walker in walkers:
            walker.place = 1
        results.append((each(walkers), random.random()))
    assert results[0] == results[1] and sot.stats(translated).graphs == 1


def test_a_small_dict_whose_length_changes_is_not_traced_for_each_length():
    def total(counts, x):
        return x * sum(len(name) * count for name, count in counts.items())

    translated = sot.symbolic_translate(total, full_graph=True)
    for length in 9, 3, 7, 2, 8, 5:
        counts = {"a" * at: at for at in range(length)}
        assert (translated(counts, np.ones(3)) == total(counts, np.ones(3))).all()
    assert sot.stats(translated).translations == 2


def test_arrays_that_are_only_read_may_be_one_in_any_pattern():
    def mix(a, b, c):
        return a * 2 + b * c

    translated, arrays = sot.symbolic_translate(mix, full_graph=True), [np.full(4, 2.0 + at) for at in range(3)]
    for args in itertools.product(arrays, repeat=3):
        assert (translated(*args) == mix(*args)).all()
    assert sot.stats(translated).translations == 2


def asks_identity(a, b, c):
    return a * 2, a is b, b is c, c


def writes_one(a, b, c):
    a += b
    return a * c


@pytest.mark.parametrize("function", [asks_identity, writes_one])
def test_arrays_that_are_one_are_known_to_be_where_it_matters(function):
    translated, results = sot.symbolic_translate(function, full_graph=True), []
    for each in function, translated:
        arrays = [np.full(4, 2.0 + at) for at in range(2)]
        results.append(repr([each(*args) for args in itertools.product(arrays, repeat=3)]))
    assert results[0] == results[1] and sot.stats(translated).graphs == 4


def test_a_small_table_takes_any_name_once_the_names_have_varied():
    def scaled(table, name, x):
        return x * table[name]

    translated, table = (
        sot.symbolic_translate(scaled, full_graph=True),
        {name: 1.5 * ord(name) for name in "abcdefghij"},
    )
    for name in table:
        assert translated(table, name, np.ones(2))[0] == table[name]
    assert sot.stats(translated).translations < 6


def test_an_agent_is_moved_and_copied_among_its_live_fellows():
    class Agent:
        def __init__(self, x):
            self.x, self.kind = x, "prey"

    def step(agent, agents):
        agent.x += 0.25
        if sum(abs(other.x - agent.x) < 2 for other in agents if other.kind == agent.kind) > 3:
            agents.append(copy.copy(agent))

    translated, results = sot.symbolic_translate(step, full_graph=True), []
    for each in step, translated:
        agents = [Agent(float(at)) for at in range(40)]
        for at in range(0, 40, 3):
            each(agents[at], agents)
        results.append([vars(agent) for agent in agents])
    assert results[0] == results[1] and len(results[0]) > 40


@pytest.mark.parametrize("most", [None, 12])
def test_events_are_inserted_in_a_deque(most):
    def schedule(events, times):
        for time in times:
            events.insert(sum(each < time for each in events), time)
        return list(events)

    translated, results = sot.symbolic_translate(schedule, full_graph=True), []
    for each in schedule, translated:
        events = collections.deque([0.5], most)
        with pytest.raises(IndexError, match="maximum size") if most else contextlib.nullcontext():
            each(events, [at * 7 % 40 / 40 for at in range(40)])
        results.append(events)
    assert results[0] == results[1] and len(results[0]) == (most or 41) and sot.stats(translated).graphs


def test_a_deep_copy_keeps_what_its_rows_share():
    def f(rows):
        copies = []
        for at in range(len(rows)):
            made = copy.deepcopy(rows[at:])
            made[0][0] += 1
            copies.append(made)
        return copies, [made[0] is made[-1] for made in copies]

    row = [1, 2.5, np.float64(3)]
    assert_same(f, [row, *([n, (n, row), [n]] for n in range(30)), row], graphs=1)


def test_numbers_of_several_types_in_one_list_do_not_multiply_the_paths():
    def f(costs):
        best = [math.inf] * 8
        for at, cost in enumerate(costs):
            best[at % 8] = cost if at % 3 else at
        return np.argmin(best)

    assert assert_same(f, np.linspace(9, 1, 100), graphs=1).kernels < 4


@pytest.mark.parametrize("first", [0, 7, 2**53 + 1])
def test_a_state_may_start_as_ints_from_outside(first):
    def f(state, rain):
        for amount in rain:
            state = {name: max(level - amount, 0.0) if amount > 1 else level for name, level in state.items()}
        return state

    calls = [({"snow": first, "soil": 3, "lake": 90}, np.linspace(0, top, 100)) for top in (0.5, 2)]
    assert_same_calls(f, *calls, breaks=0 if first < 2**53 else None)


@pytest.mark.parametrize("use", [lambda row: np.dot(row, row), lambda row: np.array([row, row])])
def test_rows_of_many_classes_of_number_are_left_to_numpy_without_a_long_search(use):
    numbers = [True, 1, 2.5, np.float32(0.5), np.int64(3), np.float64(2)]
    rows = [numbers[at % 6 :] + numbers[: at % 6] for at in range(30)]
    stats = assert_same(each_of(use), rows, breaks=1)
    assert "too many kinds" in stats.breaks[0].reason


def nested_table():
    return collections.defaultdict(lambda: collections.defaultdict(lambda: collections.defaultdict(lambda: 0.5)))


@pytest.mark.parametrize("odd", [None, lambda: 7.0, lambda x=2.0: x, float])
def test_each_table_in_a_nest_has_its_own_factory(odd):
    def count(table, triples):
        for a, b, c in triples:
            table[a][b][c] += 1
        return table

    def run(function):
        table = count(nested_table(), triples[:200])
        table[3][3].default_factory = odd or table[3][3].default_factory
        function(table, triples)
        return {(a, b): dict(cells) for a, rows in table.items() for b, cells in rows.items()}

    triples, translated = [(n % 40, n % 17, n % 23) for n in range(3000)], sot.symbolic_translate(count)
    with strictly():
        assert run(translated) == run(count)
    assert sot.stats(translated).graphs and not sot.stats(translated).breaks
