import io
import os
import pickle

import network_programs as programs
import numpy as np
import pytest

import tensor


@pytest.mark.parametrize("name", programs.CHECKPOINTED)
def test_training_resumes_from_paddles_checkpoint(name):
    programs.assert_recorded(programs.resume(tensor, name, programs.RECORDED / "from_paddle"), f"optimizers/{name}")


@pytest.mark.parametrize("name", programs.CHECKPOINTED)
def test_checkpoints_are_like_those_that_paddle_resumed_from(name, tmp_path):
    def assert_alike(got, want):
        assert type(got) is type(want)
        if isinstance(want, dict):
            assert list(got) == list(want)
            for key in want.keys() - {"StructuredToParameterName@@"}:
                assert_alike(got[key], want[key])
        elif isinstance(want, tuple):
            assert got[0] == want[0]
            assert_alike(got[1], want[1])
        else:
            np.testing.assert_allclose(got, want, rtol=1e-3, atol=1e-5, strict=True)

    programs.save_halfway(tensor, name, tmp_path)
    for path in tmp_path.iterdir():
        accepted = programs.RECORDED / "to_paddle" / path.name
        assert_alike(pickle.loads(path.read_bytes()), pickle.loads(accepted.read_bytes()))


@pytest.mark.parametrize("protocol", [2, 3, 4])
def test_round_trip(protocol):
    arrays = [np.arange(6.0).reshape(2, 3).T, np.zeros((0, 2), "int32"), np.array(True), np.ones(2, ">f4")]
    stream = io.BytesIO()
    tensor.save({"w": tensor.ones([2]), "arrays": arrays, "rest": (None, "é", np.float32(2), b"x")}, stream, protocol)
    stream.seek(0)
    loaded = tensor.load(stream)
    assert isinstance(loaded["w"], tensor.Tensor) and loaded["rest"] == (None, "é", 2, b"x")
    for got, want in zip(loaded["arrays"], arrays, strict=True):
        assert got.shape == want.shape and got.flags.writeable and (got == want).all()


def test_a_failed_save_keeps_the_old_file(tmp_path, monkeypatch):
    path = tmp_path / "new folder" / "model.pdparams"
    tensor.save({"w": tensor.ones([2])}, path)

    def full_disk(descriptor):
        raise OSError("no space left")

    monkeypatch.setattr(os, "fsync", full_disk)
    with pytest.raises(OSError):
        tensor.save({"w": tensor.zeros([2])}, path)
    assert list(path.parent.iterdir()) == [path] and tensor.load(path, return_numpy=True)["w"].tolist() == [1, 1]


def test_what_could_not_be_loaded_is_not_saved(tmp_path):
    with pytest.raises(TypeError, match="state_dict"):
        tensor.save(tensor.nn.Linear(1, 1), tmp_path / "model")
    assert not list(tmp_path.iterdir())


def test_loading_runs_no_code(tmp_path):
    class Payload:
        def __reduce__(self):
            return os.mkdir, (str(tmp_path / "ran"),)

    for content in Payload(), np.array([None]), np.dtype("f4"), np.ndarray:
        (tmp_path / "model").write_bytes(pickle.dumps({"w": content}, 4))
        with pytest.raises(ValueError, match="model is .* not a Paddle checkpoint"):
            tensor.load(tmp_path / "model")
    assert not (tmp_path / "ran").exists()


def test_a_truncated_or_foreign_file_is_named(tmp_path):
    whole = (programs.RECORDED / "from_paddle" / "Adam.pdopt").read_bytes()
    path = tmp_path / "broken.pdopt"
    for content in [whole[:size] for size in range(0, len(whole), 37)] + [
        b"PK\3\4",
        b"a,b\n1,2\n",
        b"\x93NUMPY",
        b"N.B.",
        b"I1\n.",
    ]:
        path.write_bytes(content)
        with pytest.raises(ValueError, match="broken.pdopt"):
            tensor.load(path)
