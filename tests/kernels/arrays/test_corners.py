"""Arguments for which NumPy takes another path than usual."""

import numpy as np
import pytest
from graphs import Traced
from tracing import assert_same, assert_same_calls, strictly

import sot
from sot_kernels.arrays.functions.linalg import einsum

ODD = np.array([-0.0, -np.inf, np.inf, np.nan, 4])


@pytest.mark.parametrize("exponent", [np.array([0.5]), np.broadcast_to(0.5, 5)])
def test_an_array_of_one_exponent(exponent):
    assert_same(lambda a: a**exponent, ODD, graphs=1)


def test_complex_powers_of_infinity_and_zero():
    def f(z):
        return (z**3).view(float), (z**4).view(float)

    assert_same(f, np.array([complex(np.inf, 1), 1e200j, complex(-0.0, 0), complex(0, -0.0), 2j]), breaks=None)


@pytest.mark.parametrize("dtype", [np.complex64, np.complex128])
def test_complex_products_that_numpy_does_not_fuse(dtype):
    def f(z):
        scalars = z[0] * z[0], z[1] * z[2], z[1] * (0.3 + 0.7j), 0.1 * z[2], z[1] ** 2
        return [(each.real, each.imag) for each in (np.power(z, 2), z**3, z**4, *scalars)]

    real = np.random.default_rng(0).normal(size=40).astype(np.finfo(dtype).dtype)
    real[:2] = np.finfo(dtype).max
    with np.errstate(all="ignore"):
        assert_same(f, real.view(dtype), graphs=1)


@pytest.mark.parametrize("zero", [np.array(0.0), np.zeros(1), np.zeros((1, 1))])
def test_a_dot_product_with_a_single_zero(zero):
    assert_same(lambda a, b: np.dot(a, b) + 1, zero, ODD[None] if zero.ndim else ODD)


def test_a_range_whose_span_does_not_fit_the_dtype_of_its_ends():
    assert_same(lambda start, stop: np.arange(start, stop, 50), np.int8(-100), np.int8(100))


def test_a_diagonal_that_is_too_far_out():
    assert_same(lambda a, k: np.triu(a, k), np.ones((3, 3)), -(2**63), breaks=None)


@pytest.mark.parametrize("exponent", [0.5, 2.0, np.float32(2), np.array(0.5)])
def test_the_power_operator_and_the_ufunc(exponent):
    assert_same(lambda a, i, p: (a**p, np.power(a, p), a**0.5, i**p), ODD, np.int16([0, 1, 4]), exponent, breaks=None)


def test_the_zeros_that_clip_gives():
    assert_same(lambda a: np.clip(a, 0.0, 1.0), ODD, graphs=1)


@pytest.mark.parametrize("other", [np.uint32(900), 900.5, np.full(3, 900, np.int16), -0.0])
def test_a_changing_bound_of_clip_that_passes_the_limit_of_the_dtype(other):
    def f(a, other, n):
        return np.clip(a, other, n), a.clip(-n, other)

    a = np.int8([0, 1, -5])
    assert_same_calls(f, *[(a, other, n) for n in (3, 4, 5)], graphs=2)
    assert_same_calls(f, *[(a, other, n) for n in (3, 4, 127, 128, 500, 5)], breaks=None)


@pytest.mark.filterwarnings("ignore:complex:DeprecationWarning")
@pytest.mark.parametrize("backend", ["native", "numpy"])
def test_the_zeros_of_python_numbers(backend):
    def f(a):
        zero = float(a[0])
        return zero**0.5, complex(complex(1, zero), 0.0).imag, complex(complex(1, zero)).imag

    assert_same(f, ODD, backend=backend, breaks=None)


def test_memory_orders_that_follow_an_empty_array():
    full = np.ones((3, 4, 5), order="F")
    empty = full[..., :0]
    assert_same(
        lambda: [(each.sum(-1), np.concatenate([each, full], 2)) for each in (empty, full[..., :0] + 1)], breaks=None
    )


@pytest.mark.parametrize("order", "CF")
def test_an_empty_slice_of_an_axis_of_size_one_orders_a_concatenation(order):
    def f(a):
        return np.concatenate([a[:-1], a, a]).strides, np.concatenate([a[:-1], a]).strides[1:]

    a = np.ones((1, 2, 4), order=order)
    with strictly():
        assert sot.symbolic_translate(f)(a) == f(a)
    assert_same(lambda a: np.concatenate([a[:-1], a + 1]), np.ones((1, 2, 4)), graphs=1)


@pytest.mark.parametrize("backend", ["native", "numpy"])
@pytest.mark.parametrize("shape", [(0, 0), (0, 3), (1, 3), (3, 1)])
def test_a_view_has_its_base_s_strides_even_where_they_reach_nothing(shape, backend):
    def f(a):
        return a[:1], a.T, a[::-1, ::2]

    a = np.lib.stride_tricks.as_strided(np.zeros(100), shape, (8, 80))
    with strictly():
        views = (translated := sot.symbolic_translate(f, backend=backend))(a)
    assert [each.strides for each in views[:2]] == [each.strides for each in f(a)[:2]]
    assert [each.shape for each in views] == [each.shape for each in f(a)]
    assert sot.stats(translated).graphs == 1


def test_none_is_not_always_the_default():
    def f(a):
        return a.copy(None), a.view(None), np.indices(a.shape, None), np.indices(a.shape, None, sparse=True)

    assert_same(f, np.arange(6).reshape(2, 3).T, graphs=1)


@pytest.mark.parametrize("like", [np.ones((3, 1, 4), order="F"), np.ones((3, 1, 4)), np.ones((3, 0, 4))])
def test_the_order_of_a_new_shape_like_an_array_with_a_short_axis(like):
    assert_same(lambda a: np.ones_like(a, shape=(2, 3, 4)), like, breaks=None)


def test_memory_orders_that_follow_a_broadcast_array():
    def f(a):
        a = np.broadcast_to(a, (3, 4, 2))
        means = np.nanmean(a, 0), np.nanvar(a, 0), np.nanmax(a, 0)
        return *means, np.nansum(a, 0), np.nancumsum(a, 0), np.nan_to_num(a), np.vecdot(a, a)

    assert_same(f, np.arange(6.0).reshape(2, 1, 3).T, ulps=4, graphs=1)


@pytest.mark.parametrize("k", [np.uint8(2), np.uint64(2), np.int8(2), np.int32(2)])
@pytest.mark.parametrize(
    "f",
    [
        lambda k: np.tri(200, k=k),
        lambda k: np.diag(np.ones(200), k),
        lambda k: np.triu_indices(200, k)[0] + 0,
        lambda k: np.triu_indices(k)[0] + 0,
        lambda k: np.diag_indices(k),
    ],
)
def test_a_diagonal_that_is_a_narrow_or_unsigned_number(f, k):
    assert_same(f, k, backend="numpy", breaks=None)


@pytest.mark.parametrize(
    "f",
    [
        lambda a: np.concatenate([a, a], False),
        lambda a: np.insert(a, 0, 1, 0.0),
        lambda a: np.argmax(a[0, 0], 0.0),
        lambda a: a.reshape(True, -1),
        lambda a: a + np.eye(True),
        lambda a: np.array(a, ndmin=70),
        lambda a: a.sum(keepdims=None),
        lambda a: a.mean(keepdims=None),
        lambda a: a.var(keepdims=None),
        lambda a: a.sum(initial=...),
        lambda a: np.diff(a, prepend=...),
        lambda a: np.nanargmax(a, 0, None, True),
        lambda a: a + np.random.random(dtype=float),
        lambda a: a + np.random.randint(5, endpoint=False),
    ],
)
def test_arguments_that_numpy_rejects(f):
    with pytest.raises((TypeError, ValueError)):
        f(np.ones((2, 3)))
    assert_same(f, np.ones((2, 3)), breaks=None)


def test_a_method_that_takes_no_keywords():
    with pytest.raises(TypeError):
        Traced(lambda a: a.swapaxes(axis1=0, axis2=1), np.ones((2, 3)))


@pytest.mark.parametrize("ufunc", [np.maximum, np.power, np.float_power])
def test_a_broadcast_operand_that_is_cast_has_no_say_in_the_layout(ufunc):
    def f(row, z):
        return ufunc(np.broadcast_to(row, (3, 3)), z), ufunc(np.broadcast_to(row, (3, 3)), z.real)

    assert_same(f, np.ones(3, np.int32), np.ones(3, complex), graphs=1)


@pytest.mark.parametrize("factor", [-0.0, -2.0, 0j])
@pytest.mark.parametrize("values", [[1.0, -1.0, 0.0, -0.0], [0.0], 0.0])
def test_the_sign_of_a_zero_from_a_dot_product_with_a_number(values, factor):
    def f(a, b):
        return np.signbit(np.dot(a, b).real), np.signbit(np.inner(b, a).real)

    assert_same(f, np.array(values), factor, graphs=1)


@pytest.mark.parametrize("shape", [(1,), (1, 1), (1, 1, 1)])
def test_the_sign_of_a_zero_from_a_dot_product_of_single_elements(shape):
    def f(a, b):
        return [np.signbit(each) for each in (np.dot(a, b), np.inner(b, a), np.tensordot(a, b, 1), a @ b)]

    assert_same(f, np.full(shape, -0.0), np.ones(1), graphs=1)


@pytest.mark.parametrize("imag", [1.0, np.nan])
def test_the_order_of_complex_scalars(imag):
    def f(z):
        return z[0] < z[1], z[1] >= z[0], z[0] <= 2.0, np.less(z[0], z[1]), z < z[1]

    with np.errstate(invalid="ignore"):
        assert_same(f, np.array([complex(1, imag), 2]), graphs=1)


@pytest.mark.parametrize("function", [np.sum, np.max, np.mean])
def test_a_reduction_of_a_scalar_into_a_0d_array(function):
    assert_same(lambda a, out: function(a[0], out=out), np.ones(3), np.zeros(()), breaks=None)


def test_tiling_by_a_narrow_count_overflows_as_in_numpy():
    assert_same(lambda a: np.tile(a, np.uint8(2)) + 1, np.ones(300), breaks=None)


def test_where_with_an_out_of_another_dtype():
    a, mask = np.array([-5.5, 0.0, 3.0]), np.array([False, True, True])
    assert_same(lambda a, out, mask: np.logical_or(a, 0.0, out=out, where=mask), a, a.copy(), mask, graphs=1)
    assert_same(lambda a, mask: np.logical_or(a, 0.0, out=a, where=mask), a, mask, breaks=None)


def test_einsum_of_an_empty_array_asks_numpy_about_arrays_that_are_not(monkeypatch):
    def watch(*args):
        stand_ins.append(make(*args))
        return stand_ins[-1]

    make, stand_ins = einsum._stand_in, []
    monkeypatch.setattr(einsum, "_stand_in", watch)
    assert_same(lambda a, b: np.einsum("jkl,lkm->klmj", a, b), np.ones((0, 2, 1)), np.ones((2, 2, 1)), graphs=1)
    assert stand_ins and all(each.size for each in stand_ins)


@pytest.mark.parametrize("subscripts", ["ij,kj,jk->j", "ij,kj,kj->jk", "ij,kl,jk->"])
def test_an_einsum_with_no_terms_ignores_infinities(subscripts):
    full = np.full((3, 3), np.inf)
    assert_same(lambda a, b: np.einsum(subscripts, a, b, b), np.ones((0, 3)), full, breaks=None)


@pytest.mark.parametrize("rows,depth,columns", [(40, 2, 9), (200, 6, 5), (5, 6, 200)])
def test_an_einsum_of_complex_matrices_has_no_negative_zeros(rows, depth, columns):
    """Only some of BLAS's kernels make them. OPENBLAS_CORETYPE=SkylakeX picks one that does."""
    draw = np.random.default_rng(0).integers
    a, b = (draw(-1, 2, shape) + 1j * draw(-1, 2, shape) for shape in ((rows, depth), (depth, columns)))

    def signs(a, b):
        product = np.einsum("ij,jk", a, b)
        return np.signbit(product.real), np.signbit(product.imag)

    assert_same(signs, a, b, graphs=1)


def test_a_broadcast_axis_of_one_has_no_stride():
    def f(a):
        return np.broadcast_to(a * 2, (0, 1))

    with strictly():
        assert sot.symbolic_translate(f)(np.ones(1)).strides == f(np.ones(1)).strides


@pytest.mark.parametrize("rank,added,breaks", [(1, 31, 0), (1, 64, None), (40, 1, None), (40, 30, None)])
def test_arrays_of_very_many_axes(rank, added, breaks):
    assert_same(lambda a: (a * 2)[(None,) * added] + 1, np.ones((1,) * rank), breaks=breaks)


def test_the_order_of_an_optimized_einsum_follows_the_sizes():
    def f(a, b, m):
        return np.einsum("ijk,kjil,m->ikj", b.transpose(), a[..., None], m, optimize=True)

    assert_same(f, np.ones((4, 6, 5)).transpose(0, 2, 1), np.ones((4, 5, 6)), np.ones(16), graphs=1)


def test_a_size_of_one_in_the_result_of_a_call_gets_code_of_its_own():
    def f(a, at, row):
        return np.asfortranarray(np.delete(a, at[0], 1)) / row

    shapes = (7, 3, 3), (5, 2, 6), (6, 5, 4)
    assert_same_calls(f, *((np.ones(shape), np.zeros(1, int), np.ones(shape[-1])) for shape in shapes), graphs=3)


@pytest.mark.parametrize("backend", ["native", "numpy"])
def test_deleting_a_computed_index_from_an_empty_axis(backend):
    def f(a, at):
        rest = np.delete(a + 1, at[0], 0)
        rest[...] = rest

    assert_same(f, np.ones((0, 3)), np.zeros(1, int), backend=backend, breaks=1)


@pytest.mark.parametrize("columns", [0, 1, 2])
@pytest.mark.parametrize("start", [-0.0, 0.0, 1.5])
def test_a_sum_from_an_initial_value_keeps_the_sign_of_zero(start, columns):
    def f(a, start):
        return a.sum(1, initial=-0.0), a.sum(1, initial=start, where=a < 1, keepdims=True), a[0].sum(initial=start)

    rows = np.array([[-0.0, -0.0], [-0.0, 0.0], [-1, 1], [-0.0, -2], [3, 4]])
    assert_same(f, rows[:, :columns], np.float64(start), graphs=1)


def test_a_complex_reduction_from_an_initial_value_is_left_to_numpy():
    assert_same(lambda z: z[:0].prod(initial=np.inf), np.ones(2, complex), breaks=1)


@pytest.mark.parametrize("chosen", [[], [0], [1], [2], [0, 1], [0, 2]])
def test_a_dot_product_of_vectors_that_turn_out_to_have_one_element(chosen):
    def f(a, b, mask):
        return np.dot(a[mask], b[mask]), np.inner(a[mask], b[mask]), a[mask] @ b[mask]

    assert_same(f, np.array([0.0, 0.0, 3]), np.array([-1.0, 1, -2]), np.isin(range(3), chosen), graphs=1)


@pytest.mark.parametrize("dtype", [float, complex])
@pytest.mark.parametrize("row", [[-1.0], [np.inf, 1], [np.nan, 1]])
def test_a_dot_product_whose_factor_turns_out_to_be_a_single_zero(row, dtype):
    def f(a, b, mask):
        product = np.dot(a[mask], b[mask])
        return product, np.signbit(product.real) & (product == 0)

    a, b = np.array([0, 2], dtype), np.array([row, np.ones(len(row))], dtype)
    with np.errstate(invalid="ignore"):
        assert_same_calls(f, (a, b, np.array([True, False])), (a, b, np.array([False, True])), breaks=None)


@pytest.mark.parametrize("shape, order", [((5,), "C"), ((3, 4), "C"), ((3, 4), "F"), ((3, 1), "C"), ((2, 3, 4), "F")])
@pytest.mark.parametrize("axis", [0, 1, -1, (0, 2)])
def test_expand_dims_gives_a_new_axis_the_stride_that_numpy_does(shape, order, axis):
    def f(a):
        return np.expand_dims(a, axis), np.expand_dims(a[::2], axis), a * 2 + 1

    a, translated = np.ones(shape, order=order), sot.symbolic_translate(f)
    with strictly():
        assert [each.strides for each in translated(a)[:2]] == [each.strides for each in f(a)[:2]]
    assert sot.stats(translated).graphs == 1
