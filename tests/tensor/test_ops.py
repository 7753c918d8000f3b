"""Ops follow Paddle 3.3.1 where NumPy's habits differ."""

import numpy as np
import pytest

import sot
import tensor as T
from tensor.nn import functional as F

BLOCK = np.arange(120, dtype="float32").reshape(2, 3, 4, 5)


@pytest.mark.parametrize(
    "index, first, second",
    [
        (np.s_[0, :, [1, 2, 3]], 0, np.s_[:, [1, 2, 3]]),
        (np.s_[:, [0, 1], :, 1], np.s_[..., 1], np.s_[:, [0, 1]]),
        (np.s_[np.array(1), ..., [1, 2]], 1, np.s_[..., [1, 2]]),
        (np.s_[0, :, np.eye(4, 5, dtype=bool)], 0, np.s_[:, np.eye(4, 5, dtype=bool)]),
        (np.s_[:, :, [0, 1], ..., [1, 2]], ..., np.s_[:, :, [0, 1], [1, 2]]),
        (np.s_[0, :, True], 0, np.s_[:, None]),
    ],
)
def test_integers_index_before_arrays_do(wrap, index, first, second):
    index = tuple(T.to_tensor(item) if isinstance(item, list | np.ndarray) else item for item in index)

    @wrap
    def negate(x):
        picked = x[index] * 1
        x[index] = -picked
        return picked

    x, want = T.to_tensor(BLOCK), BLOCK.copy()
    want[first][second] *= -1
    assert negate(x).tolist() == BLOCK[first][second].tolist() and x.tolist() == want.tolist()


def test_a_0d_index_is_read_when_the_graph_runs():
    row = T.jit.to_static(lambda x, at: x[at] * 2 + 1, full_graph=True)
    assert [row(T.arange(3), T.to_tensor(at)).item() for at in (0, 2, -2)] == [1, 5, 3]
    assert sot.stats(row).translations == 1
    with pytest.raises(IndexError):
        row(T.arange(3), T.to_tensor(3))


@pytest.mark.parametrize(
    "part, is_view",
    [
        (lambda x: x[T.to_tensor(0)], True),
        (lambda x: T.unbind(x)[0], True),
        (lambda x: T.unstack(x)[0], False),
        (lambda x: T.gather(x, T.to_tensor(0)), False),
        (lambda x: T.gather_nd(x, T.to_tensor([0])), False),
        (lambda x: F.dropout(x, training=False), False),
    ],
)
def test_which_results_are_views(wrap, part, is_view):
    x = T.ones([2, 2])
    wrap(lambda x: part(x).zero_())(x)
    assert x.sum().item() == (2 if is_view else 4)


def test_float_tensors_as_bounds_make_clip_give_floats():
    assert T.clip(T.arange(4), T.to_tensor(0.5), T.to_tensor(2.5)).tolist() == [0.5, 1, 2, 2.5]


def test_the_constructor_gives_a_list_the_default_dtype():
    assert [T.Tensor(each).dtype for each in ([1.0], [1], np.ones(1))] == [T.float32, T.float32, T.float64]


@pytest.mark.parametrize("p", [1, 2, 3])
def test_a_norm_of_zeros_has_a_gradient_of_zeros(wrap, p):
    x = T.to_tensor([0.0, 0.0], stop_gradient=False)
    wrap(lambda x: T.norm(x, p))(x).backward()
    assert x.grad.tolist() == [0, 0]


def test_no_grad_holds_in_a_generators_body_and_not_between_its_items(wrap):
    @T.no_grad()
    def multiples(x):
        yield x * 2
        yield x * 3

    pairs = wrap(lambda x: [(each, each * x) for each in multiples(x)])(T.to_tensor(1.0, stop_gradient=False))
    assert [(a.stop_gradient, b.stop_gradient) for a, b in pairs] == [(True, False)] * 2
