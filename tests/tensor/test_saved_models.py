"""`jit.save` and `jit.load`."""

import json
import math
import os
import pickle
import random
import zipfile

import numpy as np
import pytest
from deployed_models import MODELS, Classifier, Patches, assert_close, built, inputs

import tensor as T
from tensor import nn
from tensor.static import InputSpec

FREE = [InputSpec([None, 4])]


@pytest.fixture
def path(tmp_path):
    return tmp_path / "model"


def reloaded(layer, path, spec=None):
    T.jit.save(layer, path, spec)
    return T.jit.load(path)


class Calls(nn.Layer):
    def __init__(self, function):
        super().__init__()
        self.function = function
        self.register_buffer("total", T.zeros([]))

    def forward(self, *args):
        return self.function(self, *args)


@pytest.mark.parametrize("kind", MODELS)
def test_a_loaded_model_gives_the_same_results_at_other_sizes_in_both_modes(kind, path):
    model = built(kind)
    loaded = reloaded(reloaded(model, path, kind.spec), path)  # It can be saved again, too.
    assert not loaded.training and sorted(loaded.state_dict()) == sorted(model.state_dict())
    for turn in 0, 1:
        assert_close(loaded(*inputs(kind, turn)), model(*inputs(kind, turn)), 0)
    results = []
    for each in model.train(), loaded.train():
        T.seed(1)
        outputs = T.core.trees.leaves(each(*inputs(kind, 1)))
        sum(x.square().sum() for x in outputs).backward()
        state = [value for _, value in sorted(each.state_dict().items())]
        results.append([outputs, state, [x.grad for x in state if not x.stop_gradient]])
    assert_close(*results, 0)


def test_fine_tuning_is_one_graph_and_follows_the_original(path):
    model = built(Classifier)
    loaded, [x] = reloaded(model, path, Classifier.spec), inputs(Classifier, 1)

    def tuned(layer, wrap):
        optimizer = T.optimizer.SGD(0.1, parameters=layer.train().parameters())

        @wrap
        def step(x):
            layer(x).square().mean().backward()
            optimizer.step()
            optimizer.clear_grad()

        T.seed(2)
        step(x), step(x)
        return step

    before = model(x)
    tuned(model, lambda f: f)
    stats = T.jit.sot.stats(tuned(loaded, T.jit.to_static))
    assert not stats.breaks and stats.graphs == 1
    assert_close(loaded.eval()(x), model.eval()(x), 1e-4)
    assert not np.allclose(model(x), before, atol=1e-3)


def test_free_sizes_stay_free_when_compiled(path):
    model = built(Patches)
    loaded = T.jit.to_static(reloaded(model, path, Patches.spec), full_graph=True)
    for turn in 0, 1:
        assert_close(loaded(*inputs(Patches, turn)), model(*inputs(Patches, turn)))
    assert T.jit.sot.stats(loaded.forward).graphs == 2


def test_a_loaded_model_with_a_vision_op_can_be_pickled(path):
    layer, x, offset = T.vision.ops.DeformConv2D(2, 2, 1), T.randn([3, 2, 4, 4]), T.randn([3, 2, 4, 4])
    loaded = reloaded(layer, path, [InputSpec([None, 2, None, None])] * 2)
    assert_close(pickle.loads(pickle.dumps(loaded))(x, offset), layer(x, offset), 0)


def test_saving_leaves_the_model_and_the_random_stream_alone(path):
    model = T.jit.to_static(built(Classifier).train(), Classifier.spec)
    model.stem.eval()
    state, draws = [x.numpy() for x in model.state_dict().values()], T.get_rng_state()
    loaded = reloaded(model, path)
    assert model.training and not model.stem.training and T.get_rng_state() == draws
    loaded.train()(*inputs(Classifier, 1))  # Its batch norm is frozen, as the original's was.
    for each in model, loaded:
        assert_close(list(each.state_dict().values()), state, 0)


def test_a_function_with_nested_and_constant_arguments(path):
    layer = nn.Linear(4, 2)

    @T.jit.not_to_static
    def f(batch, power):
        with T.no_grad():
            frozen = layer(batch["b"])
        return (layer(batch["a"]) + frozen) ** power, batch["a"].shape[0] + 1, None

    loaded = reloaded(f, path, [{"a": FREE[0], "b": FREE[0]}, 2])
    a, b = T.randn([5, 4]), T.randn([5, 4])
    for got in loaded({"b": b, "a": a}), loaded(a, b.numpy()):
        assert got[1:] == (6, None) and got[0].equal_all(f({"a": a, "b": b}, 2)[0])
    assert_close(T.grad(got[0], loaded.parameters()), T.grad(f({"a": a, "b": b}, 2)[0], layer.parameters()))
    with pytest.raises(T.jit.sot.GraphBreakError):
        T.jit.to_static(lambda x: f({"a": x, "b": x}, 2), full_graph=True)(a)


def test_inputs_and_the_models_own_checks_are_checked(path):
    loaded = reloaded(built(Patches), path, Patches.spec)
    for shapes, message in [
        ([[1, 2, 3, 2], [1, 2]], "own check at deployed_models.py"),
        ([[1, 2, 2, 2], [2, 2]], "own check"),
        ([[1, 3, 2, 2], [1, 2]], "does not fit"),
        ([[1, 2, 2, 2]], "takes 2 tensors"),
    ]:
        with pytest.raises((ValueError, TypeError), match=message):
            loaded(*map(T.ones, shapes))
    loaded = reloaded(lambda x: x / x[:2].shape[0], path, FREE)  # That size is 2 in every example.
    with pytest.raises(ValueError, match=r"saved for a shape of \[2, 4\]"):
        loaded(T.ones([1, 4]))


def replaces_a_buffer(self, x):
    self.total = self.total + x.sum()
    return x + self.total


def hides_a_branch(self, x):
    try:
        return x if x.sum() > 0 else -x
    except Exception:
        return x


@pytest.mark.parametrize(
    "function,message",
    [
        (hides_a_branch, r"test_saved_models.py:\d+, Python reads a tensor's elements"),
        (lambda self, x: x * self.total.item(), "reads a tensor's elements"),
        (lambda self, x: x if T.rand([]) < 2 else -x, "reads a tensor's elements"),
        (lambda self, x: T.to_tensor(x.numpy()), "reads a tensor's elements"),
        (lambda self, x: x if x.shape[0] < 1000 else -x, "branches on a free size"),
        (lambda self, x: x if T.shape(x)[0] < 1000 else -x, "reads a tensor's elements"),
        (lambda self, x: sum(x[at] for at in range(x.shape[0])), "used as a Python number"),
        (lambda self, x: x / len(x), "depends on a free size"),
        (lambda self, x: x if isinstance(x.shape[0], int) else -x, "tests the type"),
        (lambda self, x: x * math.sqrt(x.shape[0] / 2), "changes with its inputs' sizes"),
        (lambda self, x: T.unbind(x)[-1], "changes with its inputs' sizes"),
        (lambda self, x: x if random.random() < 2 else -x, "drawn from"),
        (replaces_a_buffer, "Calls.total has been replaced"),
        (lambda self, x: x @ x, r"fails on inputs of shapes \[\(2, 4\)\]"),
        (lambda self, x: (x, object()), "neither a tensor nor a constant"),
    ],
)
def test_what_cannot_be_saved_is_an_error_and_the_old_file_stays(function, message, path):
    T.jit.save(nn.ReLU(), path, FREE)
    with pytest.raises(ValueError, match=message):
        T.jit.save(Calls(function), path, FREE)
    assert os.listdir(path.parent) == ["model.sotmodel"] and T.jit.load(path)(-T.ones([1, 4])).sum() == 0


class Rounded(T.autograd.PyLayer):
    forward, backward = staticmethod(lambda ctx, x: x.round()), staticmethod(lambda ctx, grad: grad)


@pytest.mark.parametrize(
    "function,reason",
    [
        (lambda self, x: -x if self.training and x.sum() > 0 else x.round(), "reads a tensor's elements"),
        (lambda self, x: Rounded.apply(x), "PyLayer"),
    ],
)
def test_a_model_whose_training_cannot_be_saved_still_runs(function, reason, path):
    with pytest.warns(UserWarning, match="can be run but not trained"):
        loaded = reloaded(Calls(function), path, FREE)
    assert loaded(T.full([1, 4], 1.25)).tolist() == [[1] * 4]
    with pytest.raises(RuntimeError, match=reason):
        loaded.train()


def edited(path, change):
    """Saves a layer, and changes its document."""
    T.jit.save(nn.Linear(4, 2), path, FREE)
    with zipfile.ZipFile(f"{path}.sotmodel") as archive:
        entries = {name: archive.read(name) for name in archive.namelist()}
    change(document := json.loads(entries["model.json"]))
    with zipfile.ZipFile(f"{path}.sotmodel", "w") as archive:
        for name, content in (entries | {"model.json": json.dumps(document)}).items():
            archive.writestr(name, content)


@pytest.mark.parametrize(
    "change,message",
    [
        (lambda d: d.update(version=2), "version 2 of the format"),
        (lambda d: d.update(format="other"), "not a saved model"),
        (lambda d: d.pop("eval"), "damaged"),
        (lambda d: d["eval"]["calls"][0].update(op="save"), "the op 'save'"),
        (lambda d: d["eval"]["calls"][0].update(op="seed"), "the op 'seed'"),
        (lambda d: d["eval"]["calls"][0]["kwargs"].update(newer=1), "newer"),
        (lambda d: d["eval"].update(outputs={"value": 9}), "damaged"),
        (lambda d: d["tensors"][0]["array"].update(dtype="object"), "damaged"),
        (lambda d: d["tensors"][0]["array"].update(shape=[3, 3]), "damaged"),
    ],
)
def test_a_file_with_a_wrong_document_is_named(change, message, path):
    edited(path, change)
    with pytest.raises(ValueError, match=f"model.sotmodel .*{message}"):
        T.jit.load(path)


def test_keys_from_the_file_stay_text(path):
    edited(path, lambda d: d["tensors"][0].update(keys=["forward", "__class__"]))
    loaded = T.jit.load(path)
    assert list(loaded.state_dict()) == ["forward", "__class__", "bias"] and loaded(T.ones([1, 4])).shape == [1, 2]


def test_damage_anywhere_is_an_error_or_harmless(path):
    layer, x, file = nn.Linear(4, 2), T.ones([1, 4]), path.with_suffix(".sotmodel")
    T.jit.save(layer, path, FREE)
    whole, refused = file.read_bytes(), 0
    for at in range(0, len(whole), 7):
        for content in whole[:at], whole[:at] + bytes([whole[at] ^ 0x41]) + whole[at + 1 :]:
            file.write_bytes(content)
            try:
                assert T.jit.load(path)(x).equal_all(layer(x))
            except ValueError as error:
                refused += str(file) in str(error) or pytest.fail(str(error))
    assert refused > len(whole) / 7


def test_a_missing_or_foreign_file_is_named(path):
    with pytest.raises(FileNotFoundError, match="model.sotmodel"):
        T.jit.load(path)
    path.with_suffix(".json").write_text('{"base_code": {"magic": "pir"}}')
    with pytest.raises(ValueError, match="model.json is not a .sotmodel file. Paddle's own"):
        T.jit.load(path)
