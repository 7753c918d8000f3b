"""Structured arrays and their records."""

import copy
import pickle

import numpy as np
import pytest
from tracing import assert_same, assert_same_calls, strictly

import sot

FIELDS = [("id", "i2"), ("x", "f8"), ("on", "?"), ("at", "f4", (3,)), ("name", "U3"), ("y", "f8")]
PACKED, ALIGNED = np.dtype(FIELDS), np.dtype(FIELDS, align=True)
POINT = np.dtype([("n", "i4"), ("x", "f8")])
NESTED = np.dtype([("day", "M8[D]"), ("p", POINT), ("q", POINT, (2,))])


def table(dtype=PACKED, count=40):
    rng, a = np.random.default_rng(count), np.zeros(count, dtype)
    a["id"], a["x"], a["on"] = rng.integers(0, 9, count), rng.integers(1, 99, count) / 4, rng.random(count) < 0.5
    a["at"], a["name"] = rng.integers(0, 9, (count, 3)), "abc"
    return a


def by_record(a):
    total = 0.0
    for i in range(len(a)):
        total += a[i]["x"] * a[i]["id"]
        a[i]["y"] = total
    return total


def by_field(a):
    for i in range(1, a.shape[0]):
        a["y"][i] = a["y"][i - 1] + a["x"][i] + a["at"][i, 1]


def by_iteration(a):
    best = a[0]
    for i, row in enumerate(a):
        if row["on"] and row[1] > best["x"]:
            best = row
        row["at"] += i
        row["at"][0] = row["id"]
    best["y"] = -1
    return best


def backwards(a):
    for row in reversed(a[1::2]):
        row["y"] += row["x"]


def whole_fields(a):
    a["y"] = a["x"] * a["id"]
    a["at"][a["x"] > 9] += 1
    a["x"] += a["y"]
    a["x"][1:] = a["y"][:-1]
    return a["x"].sum(), a["at"].max(axis=0), np.sort(a["y"]), a["x"] @ a["y"], a["x"].cumsum(), a["x"][a["id"]]


def selections(a):
    return a[a["on"]], a[a["id"]]["x"], a[3:9], a[-1], a[2, ...], a.copy(), np.zeros_like(a), a.size, a.ndim, a.nbytes


@pytest.mark.parametrize("f", [by_record, by_field, by_iteration, backwards, whole_fields, selections])
@pytest.mark.parametrize("a", [table(), table(ALIGNED), table(count=80)[::-2]])
def test_records_stay_in_the_graph(f, a):
    assert_same(f, a, graphs=1)


@pytest.mark.parametrize("f", [by_iteration, whole_fields, selections])
def test_the_reference_interpreter_agrees(f):
    assert_same(f, table(), graphs=1, backend="numpy")


def test_sizes_and_dtypes_may_change():
    other = table().view([({"x": "y", "y": "x"}.get(name, name), *rest) for name, *rest in FIELDS]).copy()
    calls = [(table(count=count),) for count in (40, 50, 60)]
    assert_same_calls(lambda a: by_record(a), *calls, (table(ALIGNED),), (other,), graphs=4)


def test_renamed_fields_are_noticed():
    a, f = np.ones(3, [("p", "f8"), ("q", "f8")]), sot.symbolic_translate(lambda a: a["p"] * 2 + 1)
    a["q"] = 2
    with strictly():
        assert f(a)[0] == 3
        a.dtype.names = "q", "p"
        assert f(a)[0] == 5


def test_results_are_views_of_the_argument():
    a = table()
    with strictly():
        same, row, part, column = sot.symbolic_translate(lambda a: (np.asarray(a), a[2], a[5:], a["y"]))(a)
    row["x"], part[0]["x"], column[1] = -1, -2, -3
    assert same is a and (a["x"][2], a["x"][5], a["y"][1]) == (-1, -2, -3)


@pytest.mark.parametrize("dtype", [POINT, [("n", int), ("x", float)], "i4,f8"])
def test_a_new_table(dtype):
    def f(x):
        out = np.zeros(len(x), dtype=dtype)
        for i in range(len(x)):
            out[i] = (i, x[i])
        out[0], out[1] = out[1], out[0]
        out[2:] = out[:-2]
        total = 0.0
        for n, value in out:
            total += n * value
        return out, total, out.dtype.names, np.zeros((2, 3), out.dtype)[1, 2]

    assert_same(f, np.arange(40.0), graphs=1)


def test_a_dtype_made_in_the_function():
    def f(x):
        dtype = np.dtype([("n", "i1"), ("x", np.float64, 2)], align=True)
        out = np.zeros(3, dtype)
        out["x"] = x
        return out, dtype

    assert_same(f, np.arange(2.0), graphs=1)


def test_nested_records_and_dates():
    def f(a):
        for i, row in enumerate(a):
            row["p"] = (i, 0.5)
            row["q"][1]["x"] = row["p"]["n"]
            row["day"] += np.timedelta64(i, "D")
        a[0] = (a[3]["day"], (1, 2), a[5]["q"])
        return a["day"].max(), a["q"]["x"].sum()

    assert_same(f, np.zeros(30, NESTED), graphs=1)


def test_a_record_as_an_argument():
    def f(row):
        row["y"] = row["x"] * 2 + row["at"].sum()
        return row

    a, b, translated = table(), table(), sot.symbolic_translate(f)
    with strictly():
        for i in range(3):
            row = a[i]
            assert translated(row) is row
            f(b[i])
        assert sot.stats(translated).graphs == 1 and not sot.stats(translated).breaks
        for make in copy.deepcopy, np.void.copy, lambda row: pickle.loads(pickle.dumps(row)):
            assert translated(make(a[5])) == f(make(b[5]))
    assert (a == b).all() and a["y"][2]


def test_a_copied_record_leaves_other_fields_alone():
    def f(a, part):
        part[0] = part[1]

    a = table()
    with strictly():
        sot.symbolic_translate(f)(None, a[["id", "y"]])
    assert a["id"][0] == a["id"][1] and (a["x"] == table()["x"]).all()


def test_records_survive_a_break():
    def f(a):
        kept = []
        for row in a:
            if row["id"] == 3:
                kept.append(row["name"] + "!")
            row["y"] = len(kept)
        return kept, [row for row in a if row["on"]]

    assert_same(f, table(), breaks=None)


def test_a_loop_goes_back_into_the_graph_after_a_break():
    def f(a):
        for i, row in enumerate(a):
            if i == 3:
                sot.psdb.breakgraph()
            row["y"] = row["x"] + i

    assert_same(f, table(), breaks=1)


def test_a_long_loop_stays_in_the_graph():
    def f(a):
        total = 0.0
        for row in a:
            for k in range(500):
                total = total * 0.5 + row["x"] * k
        return total

    assert_same(f, np.ones(2000, POINT), graphs=1, translations=1)


def assign(a, index, value):
    a[index] = value


def read_only():
    a = np.zeros(6, POINT)[:5]
    a.flags.writeable = False
    return a


@pytest.mark.parametrize("a", [np.ones(5, POINT), np.ones((2, 5), POINT).T, np.ones((), POINT), read_only()])
@pytest.mark.parametrize(
    "f",
    [
        *(lambda a, key=key: a[key] for key in ("z", 9, (0, 0), (0, 0, 0), 1.5, ["x"], [1, 0], None, (), ("x", 0))),
        *(lambda a, key=key: a[0][key] for key in ("z", 2, -1, -3, True, (), slice(1), ["x"])),
        *(lambda a, new=new: assign(a, 0, new) for new in (1, (1,), (1, 2, 3), (2**40, 1), (1, "x"), [1, 2], (1, 2))),
        *(lambda a, new=new: assign(a[0], "n", new) for new in (np.nan, 2**40, 2.5, "x", np.ones(2), np.ones(1), [1])),
        *(lambda a, new=new: assign(a, "n", new) for new in (np.nan, np.int64(2**40), np.ones(7), (1, 2, 3, 4, 5))),
        lambda a: (len(a), list(a), len(a[0])),
        lambda a: a + 1,
        lambda a: a[0] == a[1],
        lambda a: (not np.zeros_like(a)[0], a[0] in a),
        lambda a: (type(a[0]), isinstance(a[1:], np.ndarray), str(a[0]), f"{a[1:]}"),
        lambda a: hash(a[0]),
        lambda a: a.x,
        lambda a: a.sum(),
        lambda a: a.astype(float),
        lambda a: a.view("u1"),
        lambda a: np.array(a[0]),
    ],
)
def test_odd_uses_are_numpys(f, a):
    assert_same(f, a, breaks=None)


@pytest.mark.parametrize(
    "dtype", [[("x", ">f8")], [("x", "f8"), ("o", object)], [(("title", "x"), "f8")], [("x", "f2")]]
)
def test_odd_dtypes_are_numpys(dtype):
    assert_same(lambda a: a["x"] + a[1]["x"], np.ones(3, dtype), breaks=None)
