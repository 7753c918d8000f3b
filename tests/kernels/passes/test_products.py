"""Products take in the work around them, and give NumPy's results. Items are small integers, so sums are exact."""

import numpy as np
import pytest
from graphs import TARGETS, Traced, assert_match, duplicate
from numpy.lib.stride_tricks import sliding_window_view

from sot_kernels.passes.memory import Storage
from sot_kernels.passes.rewrites.products import is_symmetric

RNG = np.random.default_rng(0)


def numbers(*shape, dtype="float32"):
    return RNG.integers(-3, 4, shape).astype(dtype)


def checked(fn, *args, symbolic=False, target=None):
    traced = Traced(fn, *args, symbolic=symbolic, rewrite=True)
    ours, theirs = duplicate(args), duplicate(args)
    assert_match((traced.compiled(target)(*ours), ours), (fn(*theirs), theirs))
    return traced


def steps(traced):
    return [step for block in traced.plan.steps.values() for step in block]


def epilogues(traced):
    return sum(bool(getattr(step, "product", None)) for step in steps(traced))


def largest_temporary(traced):
    return max((np.prod(node.shape) for node, place in traced.plan.storage.items() if place is Storage.POOL), default=0)


def layer(x, w, b):
    return np.maximum(x @ w + b, 0)


@pytest.mark.parametrize("target", TARGETS)
@pytest.mark.parametrize(("m", "k", "n"), [(301, 40, 131), (2100, 600, 16), (17, 20, 5003)])
def test_a_bias_and_an_activation_end_the_product_in_place(target, m, k, n):
    traced = checked(layer, numbers(m, k), numbers(k, n), numbers(n), target=TARGETS[target])
    assert epilogues(traced) == traced.plan.kernels == 1 and not largest_temporary(traced)


def test_an_epilogue_with_sizes_known_at_run_time_serves_any_size():
    run = Traced(layer, numbers(300, 40), numbers(40, 130), numbers(130), symbolic=True).compiled()
    for m, k, n in (2, 2, 2), (7, 5000, 19), (500, 300, 77):
        args = numbers(m, k), numbers(k, n), numbers(n)
        assert_match(run(*args), layer(*args))


def descend(x, g, w):
    w -= (x.T @ g) * 2


def feed_back(x, g, w):
    w[...] = w @ g + 1


def keep_both(x, g, w):
    z = x @ g
    return z + 1, z > 0, z * 2, z


def use_twice(x, g, w):
    z = x @ g
    doubled = z * 2
    return doubled, doubled + z, z > 0


def shift(x, g, w):
    z = x @ g
    return z + z[::-1]


@pytest.mark.parametrize(("fn", "count"), [(descend, 1), (feed_back, 0), (keep_both, 1), (use_twice, 1), (shift, 0)])
def test_an_epilogue_spares_what_is_still_needed(fn, count):
    assert epilogues(checked(fn, *numbers(3, 260, 260, dtype="float64"))) == count


def unfolded(x):
    return sliding_window_view(x, (3, 3), (1, 2))[:, ::2].reshape(-1, x.shape[-1] * 9)


@pytest.mark.parametrize("symbolic", [False, True])
@pytest.mark.parametrize("target", TARGETS)
def test_windows_are_read_where_they_lie(symbolic, target):
    def both(x):
        product = unfolded(x) @ unfolded(x[:1, :7, :12] + 1).T
        return product, unfolded(x).T @ np.sign(product)

    x = numbers(9, 41, 31, 5)
    traced = checked(both, x, symbolic=symbolic, target=TARGETS[target])
    assert [len(node.args) for block in traced.graph.blocks() for node in block.nodes if node.op == "matmul"] == [4, 4]
    assert symbolic or largest_temporary(traced) < unfolded(x).size


def test_windows_are_copied_if_their_source_changes():
    def f(x, w):
        columns = unfolded(x)
        x += 1
        return columns @ w

    checked(f, numbers(9, 41, 31, 5), numbers(45, 37))


def test_a_sum_of_shallow_products_is_one_product():
    def f(xs, gs):
        total = xs[0].T @ gs[0]
        for step in range(1, 5):
            gs[step] += gs[step - 1]
            total = total + xs[step].T @ gs[step]
            gs[step - 1] = 0
        return total

    assert checked(f, numbers(5, 4, 50), numbers(5, 4, 70)).ops().count("matmul") == 1


def test_tiles_of_four_vectors():
    for n in 16, 27, 32, 50, 63, 64, 125:
        checked(layer, numbers(2100, 70), numbers(70, n), numbers(n), target=TARGETS["wide"])


@pytest.mark.parametrize("shape", [(70, 49), (3000, 131), (5000, 60), (300, 700)])
@pytest.mark.parametrize("symbolic", [False, True])
def test_half_of_a_symmetric_product_is_computed(shape, symbolic):
    traced = checked(lambda x: (x.T @ x * 2, x[:300] @ x[:300].T), numbers(*shape), symbolic=symbolic)
    assert any(is_symmetric(step) for step in steps(traced) if getattr(step, "op", "") == "matmul")


@pytest.mark.parametrize("columns", [50, 70])
def test_transposed_products_are_joined_too(columns):
    def f(xs, gs):
        a, b, c, d = (x.T @ g for x, g in zip(xs, gs))
        return a.T + b.T + (c + d).T

    assert checked(f, numbers(4, 4, 50), numbers(4, 4, columns)).ops().count("matmul") == 1
    assert checked(lambda x, g: x.T @ g + (g.T @ (x + 1) * 1).T, numbers(4, 50), numbers(4, columns)).plan.kernels > 1


@pytest.mark.parametrize("depth", [1, 2, 4])
def test_a_shallow_complex_product_is_elementwise_work(depth):
    a, b = numbers(30, depth) + 1j * numbers(30, depth), numbers(depth, 50) - 1j * numbers(depth, 50)
    traced = checked(lambda a, b: a @ b, a, b)
    assert not {"call", "matmul"} & set(traced.ops())


def shortest_paths(d):
    for k in (0, 7, 59):
        d[:] = np.minimum(d, d[:, k, None] + d[k])


def test_a_row_and_a_column_are_copied_so_that_their_matrix_is_updated_in_one_pass():
    traced = checked(shortest_paths, numbers(60, 60))
    assert largest_temporary(traced) < 60 * 60


@pytest.mark.parametrize("target", TARGETS)
def test_a_dot_product_of_any_short_length(target):
    def dot(a, b):
        return a @ b, a.sum()

    run = Traced(dot, numbers(9), numbers(9), symbolic=True, rewrite=True).compiled(TARGETS[target])
    for size in range(2, 140):
        a, b = numbers(size), numbers(size)
        assert_match(run(a, b), dot(a, b))
