"""What `save` accepts comes back, and so does what version 0.1.0 or Paddle stored."""

import collections
import dataclasses
import datetime
import enum
import io
import pathlib
import pickle
import random
import sys

import numpy as np
import pytest

import tensor

NAMES, PIECES = "StructuredToParameterName@@", "UnpackBigParamInfor@@"
ONES = np.ones(2, "float32")
Point = collections.namedtuple("Point", "x y")
Split = enum.StrEnum("Split", "TRAIN")
Level = enum.IntEnum("Level", "LOW")
Colour = enum.Enum("Colour", "RED")


class Label(str):
    pass


@dataclasses.dataclass(frozen=True)
class Task:
    number: int


KEYS = [
    *(None, 2**80, 1j, b"\xff", "\ud800", ("a", (1,)), frozenset({1, "a"}), range(3), np.uint64(3)),
    *(np.str_("é"), np.str_(""), np.bytes_(b"a"), np.datetime64("2024-02-03"), np.timedelta64(3, "2s")),
    *(datetime.date(2024, 2, 3), datetime.datetime(2024, 2, 3, tzinfo=datetime.UTC), datetime.time(4)),
]


@pytest.fixture(params=[2, 3, 4])
def protocol(request):
    return request.param


def saved(obj, protocol=4):
    tensor.save(obj, stream := io.BytesIO(), protocol)
    return stream.getvalue()


def loaded(data, **options):
    return tensor.load(io.BytesIO(data), **options)


def released(entries, protocol=4):
    """Returns the bytes that version 0.1.0 writes for a state dict."""
    return pickle.dumps(entries | {NAMES: {key: "w_0" for key in entries}}, protocol)


@pytest.mark.parametrize("code", "?" + np.typecodes["AllInteger"] + np.typecodes["AllFloat"])
@pytest.mark.parametrize("company", [{}, {"w": tensor.ones([1])}], ids=["alone", "with a tensor"])
def test_every_numeric_type_comes_back(code, company, protocol):
    base = np.arange(-12, 12).astype(code).reshape(2, 3, 4)
    arrays = [base, base.T, base[::-1, :, ::2], base[:0], base[1, 1, 1, ...], np.broadcast_to(base, (2, 2, 3, 4))]
    state = {"arrays": [*arrays, base.astype(base.dtype.newbyteorder())], "scalar": base[1, 1, 1], **company}
    data = saved(state, protocol)
    for result in loaded(data), loaded(data, return_numpy=True), pickle.loads(data):
        for got, want in zip(result["arrays"], [*arrays, base], strict=True):
            np.testing.assert_array_equal(np.asarray(got), want, strict=True)
        assert result["scalar"] == base[1, 1, 1] and result["scalar"].dtype == base.dtype


def test_random_states_resume(protocol):
    legacy, python = np.random.RandomState(1), random.Random(1)
    kinds = [np.random.PCG64, np.random.MT19937, np.random.Philox, np.random.SFC64]
    state = {"legacy": legacy.get_state(), "python": python.getstate(), "new": [kind(1).state for kind in kinds]}
    result = loaded(saved(state, protocol))
    want = legacy.rand(), python.random()
    legacy.set_state(result["legacy"])
    python.setstate(result["python"])
    assert (legacy.rand(), python.random()) == want
    for kind, each in zip(kinds, result["new"], strict=True):
        generator = kind(2)
        generator.state = each
        assert generator.random_raw() == kind(1).random_raw()


def test_an_array_that_no_tensor_can_hold_stays_an_array():
    ids = np.arange(3, dtype="uint16")
    assert [type(each) for each in loaded(saved([ids, ONES]))] == [np.ndarray, tensor.Tensor]
    assert type(loaded(released({"w": ids}))["w"]) is np.ndarray
    label, array = loaded(saved(("ids", ids)))
    assert label == "ids" and array.tolist() == [0, 1, 2]
    assert loaded(saved(("ids", ids)), return_numpy=True).tolist() == [0, 1, 2]


def test_plain_values_come_back(protocol):
    words = [str(each) for each in range(300)]
    state = [KEYS[:6], words, words, -0.5, True, b"", "", (), [], {}, {1, 2}, {"a": {"b": []}}]
    assert loaded(saved(state, protocol)) == pickle.loads(saved(state, protocol)) == state


def test_an_array_is_stored_once_and_tied_tensors_load_apart():
    array, weight = np.zeros(1000), tensor.ones([2])
    assert len(saved([array] * 5)) < 2 * array.nbytes
    result = loaded(saved({"a": weight, "b": weight}), return_numpy=True)
    assert not np.shares_memory(result["a"], result["b"])


@pytest.mark.parametrize("key", [*KEYS, Point(1, 2), Split.TRAIN, Level.LOW, Label("a")], ids=ascii)
def test_keys_come_back(key, protocol):
    weight = tensor.ones([2])
    data = saved({key: weight}, protocol)
    assert loaded(data)[key].name == weight.name and key in pickle.loads(data)
    assert loaded(saved({key: 1}, protocol)) == {key: 1}


def test_a_nest_deeper_than_the_recursion_limit_comes_back():
    nest, depth = tensor.ones([1]), 2 * sys.getrecursionlimit()
    for _ in range(depth):
        nest = {"in": [nest]}
    nest = loaded(saved(nest))
    for _ in range(depth):
        [nest] = nest["in"]
    assert nest.tolist() == [1]


def test_a_table_of_names_can_be_saved_again():
    assert loaded(saved({"w": ONES, NAMES: {"w": "w_0"}}))["w"].name == "w_0"


def looped():
    items = []
    items.append(items)
    return items


@pytest.mark.parametrize(
    "obj,error,message",
    [
        ({Colour.RED: tensor.ones([1])}, TypeError, "key of type Colour"),
        ({(1, pathlib.PurePosixPath("a")): tensor.ones([1])}, TypeError, "key of type PurePosixPath"),
        ({tensor.ones([1]): tensor.ones([1])}, TypeError, "key of type Tensor"),
        ({"a": {tensor.ones([1])}}, TypeError, "key of type Tensor"),
        ({"a": np.array([None])}, TypeError, "array of object"),
        ({"a": looped()}, ValueError, "contains itself"),
        ({NAMES: tensor.ones([1])}, ValueError, "reserved"),
        ({NAMES: {}, "w": [tensor.ones([1])]}, ValueError, "reserved"),
        ({PIECES: {}}, ValueError, "reserved"),
    ],
)
def test_what_would_not_come_back_is_refused_before_anything_is_written(tmp_path, obj, error, message):
    path, stream = tmp_path / "model", io.BytesIO()
    path.write_bytes(b"old")
    for place in path, stream, tmp_path / "new" / "model":
        with pytest.raises(error, match=message):
            tensor.save(obj, place)
    assert list(tmp_path.iterdir()) == [path] and path.read_bytes() == b"old" and not stream.getvalue()


@pytest.mark.parametrize("key", [*KEYS, PIECES], ids=ascii)
def test_released_keys_open(key, protocol):
    [(got, weight)] = loaded(released({key: ONES}, protocol)).items()
    assert got == key and type(got) is type(key) and weight.name == "w_0" and weight.tolist() == [1, 1]


@pytest.mark.parametrize(
    "key,plain",
    [
        (Point(1, 2), (1, 2)),
        ((Label("a"), 1), ("a", 1)),
        (Task(3), f"{__name__}.Task({{'number': 3}})"),
        (len, "builtins.len"),
        (tuple, "builtins.tuple"),
        (np.dtype("f4"), "numpy.dtype('float32')"),
    ],
)
def test_released_keys_of_the_programs_own_classes_become_plain(key, plain, protocol):
    with pytest.warns(UserWarning, match="replaced by plain values") as caught:
        result = loaded(released({key: ONES}, protocol))
    assert list(result) == [plain] and result[plain].name == "w_0" and caught[0].filename == __file__


class Zone(datetime.tzinfo):
    def utcoffset(self, moment):
        return datetime.timedelta(0)


def test_a_key_with_a_time_zone_of_its_own_is_refused_but_opens_if_released():
    key = datetime.datetime(2024, 2, 3, tzinfo=Zone())
    with pytest.raises(TypeError, match="key of type datetime"):
        saved({key: tensor.ones([1])})
    with pytest.warns(UserWarning):
        [(text, weight)] = loaded(released({key: ONES})).items()
    assert "Zone" in text and weight.tolist() == [1, 1]


def test_replaced_keys_hide_no_other():
    with pytest.warns(UserWarning):
        result = loaded(released({Colour.RED: ONES, 1: 2 * ONES, Point(1, 2): 3 * ONES, pathlib.Path("a"): 4 * ONES}))
    assert [each.tolist()[0] for each in result.values()] == [1, 2, 3, 4] and result[1].tolist() == [2, 2]


def test_a_released_name_of_the_programs_own_class_opens():
    with pytest.warns(UserWarning):
        assert loaded(pickle.dumps([(Label("a"), ONES)], 4))[0].name == "a"


def test_a_key_runs_no_code(tmp_path):
    class Payload:
        def __reduce__(self):
            return open, (str(tmp_path / "ran"), "w")

    with pytest.warns(UserWarning):
        assert list(loaded(released({Payload(): ONES}))) == [(str(tmp_path / "ran"), "w")]
    assert not (tmp_path / "ran").exists()


def test_an_element_types_metadata_is_left_out(protocol):
    array = np.ones(2, np.dtype("f4", metadata={"unit": Task(1)}))
    for data in saved([array], protocol), pickle.dumps([array], protocol):
        assert loaded(data)[0].tolist() == [1, 1]


def test_released_uses_of_the_reserved_keys_open():
    assert loaded(pickle.dumps({NAMES: 1, PIECES: {"a": 2}}, 4)) == {NAMES: 1, PIECES: {"a": 2}}


def test_python_2_strings_are_text_or_data():
    dtype = b"cnumpy\ndtype\nU\x02f4K\x00K\x01\x87R(K\x03U\x01<NNNJ\xff\xff\xff\xffJ\xff\xff\xff\xffK\x00tb"
    one = b"U\x04\x00\x00\x80?"
    empty = b"cnumpy.core.multiarray\n_reconstruct\ncnumpy\nndarray\nK\x00\x85U\x01b\x87R"
    array = empty + b"(K\x01K\x01\x85" + dtype + b"\x89" + one + b"tb"
    scalar = b"cnumpy.core.multiarray\nscalar\n" + dtype + one + b"\x86R"
    result = loaded(b"\x80\x02}(U\x01w" + array + b"U\x01\xe9" + scalar + b"u.")
    assert result["w"].tolist() == [1] and result["é"] == 1


def test_paddles_pieces_are_joined():
    pieces = {"w@@.0": np.arange(4.0), "w@@.1": np.arange(4.0, 6)}
    table = {"w": {"OriginShape": (2, 3), "slices": list(pieces)}}
    [(key, weight)] = loaded(pickle.dumps({NAMES: {"w": "w_0"}, **pieces, PIECES: table}, 2)).items()
    assert (key, weight.name, weight.tolist()) == ("w", "w_0", [[0, 1, 2], [3, 4, 5]])


def test_protocol_5_opens():
    base = np.arange(24.0).reshape(2, 3, 4)
    arrays = [base, base.T, base.transpose(1, 2, 0), base[::2], np.frombuffer(base.tobytes())]
    assert [each.tolist() for each in loaded(pickle.dumps(arrays, 5))] == [each.tolist() for each in arrays]


@pytest.mark.parametrize(
    "content",
    [
        Task(1),
        Task,
        ONES.view(np.recarray),
        np.array(["a"]),
        np.array([None]),
        looped(),
        collections.deque([1]),
        {Task(1): 1},
    ],
)
def test_an_intact_pickle_of_other_things_is_not_called_damaged(content, protocol):
    with pytest.raises(ValueError, match="is a pickle, but not a Paddle checkpoint") as caught:
        loaded(pickle.dumps({"w": content}, protocol))
    assert "damaged" not in str(caught.value)


def test_a_misused_stream_is_not_called_damaged():
    tensor.save({}, stream := io.BytesIO())
    with pytest.raises(ValueError, match=r"seek\(0\)"):
        tensor.load(stream)
    with pytest.raises(ValueError, match="'rb'"):
        tensor.load(io.TextIOWrapper(io.BytesIO(stream.getvalue())))
    stream.close()
    with pytest.raises(ValueError, match="^I/O operation on closed file"):
        tensor.load(stream)


def test_a_lack_of_memory_is_not_called_damage():
    with pytest.raises(MemoryError, match="not enough memory") as caught:
        loaded(b"\x80\x04" + pickle.BINBYTES8 + (2**62).to_bytes(8, "little"))
    assert isinstance(caught.value, ValueError)


def test_every_truncation_is_an_error(protocol):
    data = saved({"w": tensor.ones([2]), "rest": [np.float32(1), "a"]}, protocol)
    for size in range(2, len(data)):
        with pytest.raises(ValueError, match="truncated"):
            loaded(data[:size])
