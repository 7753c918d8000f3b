"""What nearly every script touches: imports, devices, attributes, second spellings and sizes held in tensors."""

import hashlib
import math
import os
import pickle
import subprocess
import sys
from pathlib import Path

import numpy as np
import pytest

import sot
import tensor as T
from tensor.utils import download

ROOT = Path(__file__).parents[2]
X = T.ones([2, 3])


def output_of(*command):
    environment = {**os.environ, "PYTHONPATH": str(ROOT)}
    return subprocess.check_output([sys.executable, *command], cwd=ROOT, env=environment, text=True)


def test_subpackages_load_on_first_use():
    loaded = "print(sorted({'tensor.distribution', 'tensor.utils.download', 'tensor.vision'} & set(sys.modules)))"
    output = output_of("-c", f"import sys, tensor; {loaded}; tensor.distribution.Normal; {loaded}")
    assert output.splitlines() == ["[]", "['tensor.distribution']"]


@pytest.mark.parametrize("module", [T, T.linalg, T.fft, T.device, T.autograd, T.utils, T.framework, T.base.core])
def test_a_missing_name_points_to_the_list(module):
    with pytest.raises(AttributeError, match=rf"'absent'.*not implemented.*{module.__name__}\.__all__"):
        module.absent
    assert all(hasattr(module, name) for name in module.__all__)


def test_the_usual_choice_of_a_device(wrap):
    @wrap
    def placed(x):
        place = T.CUDAPlace(0) if T.is_compiled_with_cuda() else T.CPUPlace()
        y = T.to_tensor([1, 2, 3], place=place).to(x.place, "float64") + T.zeros(3, device=T.get_device()).to(x)
        return y.cpu().contiguous() * T.finfo(x.dtype).eps, x.place.is_gpu_place()

    y, is_on_gpu = placed(X)
    assert y.tolist() == [2**-23, 2**-22, 3 * 2**-23] and y.dtype is T.float64 and not is_on_gpu
    assert T.set_device("cpu") is X.place and X.to("cpu") is X and X.to(copy=True) is not X
    assert T.__version__.split(".")[:2] == [T.version.major, T.version.minor]


def test_attributes_are_kept_and_pickled(wrap):
    @wrap
    def tagged(x):
        y = x * x.weight
        y.source = "here"
        return y

    x = T.ones([1])
    for x.weight in 2.0, 3.0:
        y = pickle.loads(pickle.dumps(tagged(x)))
        assert (y.item(), y.source) == (x.weight, "here")


def test_rebinding_and_writing_in_place(wrap):
    @wrap
    def change(x, y, z):
        x.unsqueeze_(0).cast_("float64")
        y.data = y * 2
        z.copy_(T.to_tensor(7))

    x, y, z = T.ones([2]), T.ones([2]).requires_grad_(), T.ones([2])
    view = z[:1]
    change(x, y, z)
    assert (x.shape, x.dtype, y.tolist(), y.is_leaf, view.item()) == ([1, 2], T.float64, [2, 2], True, 7)
    assert not x.T.expand([2, 3]).T.is_contiguous() and X.T.contiguous().is_contiguous()
    assert X.view("int32")[0, 0].item() == 0x3F800000


@pytest.mark.parametrize(
    "draw, mean, variance",
    [
        (lambda x: x.uniform_(2, 4), 3, 1 / 3),
        (lambda x: x.normal_(2, 3), 2, 9),
        (lambda x: x.exponential_(2), 0.5, 0.25),
        (lambda x: x.bernoulli_(0.2), 0.2, 0.16),
        (lambda x: x.log_normal_(1, 0.5).log(), 1, 0.25),
        (lambda x: T.log_normal(1, 0.5, x.shape).log(), 1, 0.25),
        (lambda x: T.randint_like(x, 3), 1, 2 / 3),
        (lambda x: T.standard_normal(x.shape) + 1, 1, 1),
    ],
)
def test_draws(draw, mean, variance):
    T.seed(0)
    values = draw(T.zeros([20_000]))
    np.testing.assert_allclose([values.mean(), values.var()], [mean, variance], rtol=0.06)


def test_sizes_from_shape_stay_in_the_graph():
    def crop(x, y):
        rows, columns = T.shape(y)
        x[:1, : T.shape(y)[1] // 2] = 5.0
        return x[:rows, 1 : columns + 1] * y

    traced = T.jit.to_static(crop, full_graph=True)
    for rows in 2, 3, 4:
        assert traced(T.ones([4, 6]), T.ones([rows, 4])).tolist() == crop(T.ones([4, 6]), T.ones([rows, 4])).tolist()
    assert sot.stats(traced).translations == 2


def test_a_trace_knows_sizes_that_come_through_arithmetic():
    halves = T.jit.to_static(lambda x: T.unbind(x.reshape([T.shape(x)[1] * 2 // 3, -1]) * 2), full_graph=True)
    assert [each.tolist() for each in halves(X)] == [[2, 2, 2]] * 2


def test_sizes_that_are_written_to_are_read_again(wrap):
    @wrap
    def grow(x, limit):
        sizes, total = T.shape(x), limit * 0
        while total < limit:
            total = total + T.ones([sizes[0]]).sum()
            sizes[0] = sizes[0] + 1
        return total

    assert grow(X, T.to_tensor(10.0)).item() == 2 + 3 + 4 + 5


def test_special_functions_at_their_edges():
    x = [1e-8, 0.5, 1, 2, 9.99, 10.01, 1e5, -0.5, -7.3]
    np.testing.assert_allclose(T.lgamma(T.to_tensor(x, "float64")), list(map(math.lgamma, x)), rtol=1e-13)
    assert T.lgamma(T.to_tensor([0, -3, math.inf])).tolist() == [math.inf] * 3
    y = T.to_tensor([0, 1e-12, 0.3, -0.999999], "float64")
    np.testing.assert_allclose(list(map(math.erf, T.erfinv(y).tolist())), y, rtol=1e-14)
    assert T.erfinv(T.to_tensor([1, -1])).tolist() == [math.inf, -math.inf]


@pytest.mark.parametrize(
    "call, error, message",
    [
        (lambda: T.set_device("gpu:0"), ValueError, "'gpu:0' is not supported"),
        (lambda: T.CUDAPlace(0), ValueError, "live on the CPU"),
        (lambda: X.to("gpu"), ValueError, "live on the CPU"),
        (lambda: X.cuda(), ValueError, "live on the CPU"),
        (lambda: X.astype(T.bfloat16), TypeError, "bfloat16 is not supported"),
        (lambda: X.max(dim=1), TypeError, "write axis="),
        (lambda: X.sum(axis=0, dim=1), TypeError, "name one argument"),
        (lambda: T.exp(X, out=X), NotImplementedError, "out is not implemented"),
        (lambda: T.set_flags({"FLAGS_check_nan_inf": True}), NotImplementedError, "FLAGS_check_nan_inf"),
        (lambda: T.utils.require_version("9.0"), RuntimeError, "9.0 or later"),
        (lambda: T.utils.try_import("not_a_module"), ImportError, "not_a_module is needed"),
        (lambda: T.einsum("ij,ij->k", X, X), ValueError, "each label of the result"),
        (lambda: T.einsum("ij,jk", X, X), ValueError, "labelled 'j' differ in size"),
        (lambda: T.einsum("i", X), ValueError, "does not label 2 axes"),
        (lambda: T.linalg.inv(X), ValueError, "square matrix"),
        (lambda: T.linalg.inv(X[:, :2]), ValueError, r"inverse\(float32\[2, 2\]\): Singular"),
        (lambda: T.linalg.cholesky(-X[:, :2]), ValueError, "not positive definite"),
        (lambda: T.fft.rfft(X * 1j), TypeError, "must be real"),
        (lambda: T.fft.fft(X, norm="none"), ValueError, "norm must be"),
        (lambda: T.add_n([X, X[0]]), ValueError, "one shape"),
        (lambda: T.masked_scatter(X, X > 0, X[0]), ValueError, "more elements than there are values"),
        (lambda: X.quantile(1.5), ValueError, "from 0 to 1"),
        (lambda: X.clone().requires_grad_().tanh_(), ValueError, "cannot be changed in place"),
    ],
)
def test_bad_input_is_named(call, error, message):
    with pytest.raises(error, match=message):
        call()


def test_flags_print_options_and_deprecation(monkeypatch):
    T.set_flags({"FLAGS_cudnn_deterministic": True})
    assert T.get_flags("FLAGS_cudnn_deterministic") == {"FLAGS_cudnn_deterministic": True}
    monkeypatch.setattr(T.core.printing, "_options", {})
    T.set_printoptions(precision=2, sci_mode=True)
    assert "[3.33e-01]" in repr(T.ones([1]) / 3)
    with pytest.warns(DeprecationWarning, match="abs is deprecated since 2; use fabs"):
        assert T.utils.deprecated("fabs", "2", level=1)(abs)(-1) == 1


def test_weights_are_fetched_once_and_checked(tmp_path, monkeypatch):
    monkeypatch.setattr(download, "WEIGHTS_HOME", str(tmp_path / "cache"))
    (source := tmp_path / "model.pdparams").write_bytes(b"weights")
    with pytest.raises(RuntimeError, match="MD5"):
        download.get_weights_path_from_url(source.as_uri(), "0" * 32)
    assert not list((tmp_path / "cache").iterdir())
    path = download.get_weights_path_from_url(source.as_uri(), hashlib.md5(b"weights").hexdigest())
    source.unlink()
    assert download.get_weights_path_from_url(source.as_uri()) == path and Path(path).read_bytes() == b"weights"
    with pytest.raises(RuntimeError, match="put the file at"):
        download.get_weights_path_from_url((tmp_path / "other.pdparams").as_uri())


def test_the_example_solves_burgers_equation():
    """Its step is compiled with `full_graph=True`, so a break would be an error."""
    assert float(output_of("examples/burgers.py", "--steps", "600").split()[-1]) < 0.02
