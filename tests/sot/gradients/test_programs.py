"""Gradients through writes, control flow, containers, objects and recursion."""

import collections
import math

import numpy as np
import pytest
from finite_differences import assert_gradient, graphs_of, on_backend

import sot
from sot_kernels.derivatives import replays

X = np.array([0.3, -1.2, 0.8, 1.7, -0.4, 0.9])
PROGRAMS = []


def program(fn):
    PROGRAMS.append(fn)
    return fn


@program
def overlapping_writes(x):
    u = x * 1
    for _ in range(20):
        u[1:] += 0.1 * np.sin(u[:-1])
        u[0] = u[-1] * u[2] / 9
    return u @ u


@program
def repeated_indices(x):
    u = np.zeros(4)
    u[[0, 1, 0, 3, 1, 0]] = x * x
    np.add.at(u, [1, 1, 2], x[:3])
    np.maximum.at(u, [0, 0, 2], x[3:])
    np.multiply.at(u, [3, 3], x[:2])
    return np.sum(u[[0, 0, 1, 2, 3]] ** 2)


@program
def masks_in_a_loop(x):
    total = 0
    for level in np.linspace(-1, 1, 18):
        chosen = x[x > level]
        if len(chosen) > 2:
            chosen = chosen * chosen[0]
        total += np.sum(chosen**2)
    return total


@program
def swapped_buffers(x):
    old, new = x.copy(), np.zeros(6)
    for _ in range(21):
        new[1:] = np.tanh(old[:-1] * x[1:] + old[1:])
        old, new = new, old
    return old @ new


@program
def early_exits(x):
    total = 0.0
    for i in range(40):
        for j in range(i):
            if (i + j) % 3 == 0:
                continue
            total += math.sin(x[i % 6] * x[j % 6] + total)
            if j > 5 and x[j % 6] > 1:
                break
            if i + j > 33:
                return total * x[0]
    return total


@program
def nested_whiles(x):
    t, y = 0.0, x.copy()
    while t < 3:
        step = 0.7
        while step * np.abs(y).max() > 0.13:
            step /= 2
        y, t = y - step * np.sin(y) * x[0], t + step
    return y.sum()


@program
def loop_in_a_branch(x):
    y = x.copy()
    if x[0] > 0:
        pull, rate = np.cos(x[x > 0]), x[0] * x[2]
        while y[0] < 2:
            y += rate * pull.sum() / (1 + y * y)
    return y @ x


@program
def while_true(x):
    root = x[3]
    while True:
        better = (root + x[2] / root) / 2
        if abs(better - root) < 1e-14:
            break
        root = better
    return better


@program
def growing_slices(x):
    y = np.zeros(20)
    for i in range(1, 20):
        y[i] = np.cos(y[:i] @ y[:i][::-1] + x[i % 6])
    return y.sum()


@program
def growing_array(x):
    path = x[:2]
    for _ in range(18):
        path = np.append(path, np.sin(path[-1] * path[-2] + x[3]))
    return path @ path


@program
def list_of_numbers(x):
    out = [x[0]]
    for i in range(30):
        out.append(math.cos(out[-1] * x[i % 6]) + out[i // 2])
    return np.var(out) + sum(out) + math.fsum(out) + max(out) + sorted(out)[3]


@program
def list_of_arrays(x):
    states = [x]
    for _ in range(20):
        states.append(np.sin(states[-1]) + x)
    states[3][1] *= states[5][2]
    return np.sum(np.stack(states, axis=1)[1] ** 2) + np.concatenate(states)[::5].sum()


@program
def list_of_one_array(x):
    u, seen = x * 1, []
    for _ in range(20):
        u += 0.1 * np.cos(u)
        seen.append(u[1:])
    return np.sum(np.array(seen) ** 2)


@program
def table_and_queue(x):
    table, queue = collections.defaultdict(float), collections.deque([1.0])
    for i in range(30):
        table[i * i % 7] += x[i % 6] * queue[0]
        queue.append(math.sin(table[i % 7] + x[1]))
        if len(queue) > 3:
            queue.popleft()
    return sum(value * value for value in table.values())


@program
def to_list(x):
    total = 1.0
    for value in np.outer(x, x).ravel().tolist():
        total = math.sin(total + value)
    return total


class Body:
    def __init__(self, place, speed):
        self.place, self.speed = place, speed

    def move(self, stiffness):
        self.speed -= 0.1 * stiffness * self.place
        self.place += 0.1 * self.speed


@program
def objects(x):
    bodies = [Body(x[:2] * i, x[2:4] + i) for i in range(18)]
    for _ in range(17):
        for body in bodies:
            body.move(x[5])
    return sum(body.place @ body.place for body in bodies)


def tree(x, value, depth):
    if depth == 0 or value > 1.5:
        return value * x[0]
    return math.sin(tree(x, value + x[2], depth - 1)) * tree(x, value * x[5], depth - 1) + value


@program
def recursion(x):
    return tree(x, x[1], 5)


def halved(v):
    return v @ v if np.abs(v).max() < 0.1 else v[0] * halved(np.sin(v) / 2)


@program
def recursion_on_arrays(x):
    return halved(x)


@program
def loop_with_two_entries(x):
    u, v = x[:2], np.outer(x[2:4], x[4:])
    if x[0] > 0:
        u, v = v, u
    for _ in range(19):
        u, v = np.sin(v) * x[1], u + x[0]
    return u.sum() * v.sum()


@program
def complex_steps(x):
    z, wave = complex(x[0], x[1]), np.exp(1j * x)
    for _ in range(20):
        z = z * z / (2 + abs(z)) + wave[2]
        wave.imag[1:] += 0.1 * wave.real[:-1]
    return z.real + np.abs(np.fft.fft(wave) * z).sum()


@program
def windows(x):
    return np.sum(np.lib.stride_tricks.sliding_window_view(x, 3) ** 2 * x[:3]) + np.convolve(x, x) @ np.arange(11)


@program
def product_with_zeros(x):
    u = x - np.array([0, -1.2, 0, 0, 0, 0])
    return np.prod(u) + np.cumprod(u).sum()


@pytest.mark.parametrize("fn", PROGRAMS, ids=lambda fn: fn.__name__)
def test_program(fn):
    assert_gradient(fn, X, backend="native")
    assert graphs_of(fn) == 1


@pytest.mark.parametrize("fn", [overlapping_writes, swapped_buffers, early_exits, nested_whiles, loop_in_a_branch])
def test_checkpoints_change_nothing(fn, monkeypatch):
    sot.reset()
    whole = sot.grad(on_backend(fn, "numpy"))(X)
    lengths, choose = [], replays._power_of_two
    for name, value in {"MOST_BYTES": 1, "LEAST_BYTES": 1, "OPEN_BYTES": 1, "OPEN_TRIPS": (2, 2)}.items():
        monkeypatch.setattr(replays, name, value)
    monkeypatch.setattr(replays, "_power_of_two", lambda about: lengths.append(about) or choose(about))
    sot.reset()
    np.testing.assert_allclose(sot.grad(fn)(X), whole, rtol=1e-12)
    assert lengths


@pytest.mark.parametrize("fn", [overlapping_writes, swapped_buffers, while_true, product_with_zeros, windows])
def test_hessian(fn):
    gradient = sot.grad(on_backend(fn, "numpy"))
    expected = [(gradient(X + step) - gradient(X - step)) / 2e-6 for step in 1e-6 * np.eye(6)]
    np.testing.assert_allclose(sot.jacobian(gradient)(X), expected, rtol=1e-4, atol=1e-5)


def test_a_second_derivative_through_a_growing_list_is_an_error():
    with pytest.raises(sot.GradientError, match="only once"):
        sot.jacobian(sot.grad(list_of_one_array))(X)


def test_paths_that_return_different_kinds_of_aux():
    def f(x):
        return (x @ x, "first") if x[0] > 0 else (x.sum(), [x])

    gradient = sot.grad(on_backend(f, "numpy"), has_aux=True)
    assert gradient(X)[0].tolist() == (2 * X).tolist() and gradient(-X)[0].tolist() == [1] * 6


def test_a_stencil_of_any_size():
    def f(u):
        for _ in range(20):
            u[2:-2, 1:-1] += 0.1 * np.sin(u[4:, 1:-1] + u[:-4, 2:] + u[1:-3, :-2] + u[2:-2, 1:-1])
        return np.sum(u**2)

    for size in 40, 45:
        assert_gradient(f, np.random.default_rng(0).random((size, size + 3)))


def test_sizes_may_change_from_call_to_call():
    def f(x, steps):
        for _ in range(steps):
            x = np.sin(x) + x.mean()
        return x.sum()

    for size, steps in (3, 20), (4, 21), (9, 40), (5, 18):
        assert_gradient(f, np.linspace(0, 1, size), steps)
    assert graphs_of(f) == 2


@pytest.mark.parametrize("exponent", [-1.0, 0.0, 0.5, 1.0, 2.0, 3.0])
def test_an_exponent_that_numpy_has_a_short_cut_for(exponent):
    assert_gradient(lambda p: np.sum(p[0] ** p[1]) + np.power(p[0], p[1])[0], (np.abs(X), exponent))


def test_special_points_of_functions_that_are_made_of_others():
    erf = pytest.importorskip("scipy.special").erf
    assert_gradient(lambda x: erf(x).sum() + np.sinc(x).sum(), np.array([0.0, -0.0]))
    assert sot.grad(sot.grad(np.sinc))(0.0) == pytest.approx(-(np.pi**2) / 3)


def test_what_is_not_used_adds_no_nan():
    def f(x, data):
        root = np.sqrt(x[0])
        total = root if x[0] > 0 else 0.0
        return total + np.where(x > 0, x * np.log(x), 0).sum() + np.nansum((x - data) ** 2)

    with np.errstate(all="ignore"):
        gradient = sot.grad(f)(np.array([-1.0, 0.0, 1.0]), np.array([np.nan, 1.0, 0.0]))
    np.testing.assert_array_equal(gradient, [0, -2, 3])


def test_draws_are_reparameterised():
    rng = np.random.default_rng()

    def f(x):
        total = np.sum(rng.normal(x[0], x[2], 5) ** 2) + rng.lognormal(x[:2], x[3]).sum() + rng.random() * x[1]
        for _ in range(20):
            total += rng.uniform(x[1], x[5]) * rng.exponential(x[2]) + rng.gamma(2.0, x[3])
        return total + rng.triangular(x[1], x[0], x[3], 9).sum() + rng.laplace(x[0], x[2]) + rng.rayleigh(x[2])

    def seed():
        rng.bit_generator.state = np.random.PCG64(1).state

    assert_gradient(f, X, backend="native", before=seed)


def test_a_reversed_nest_that_is_large_enough_to_spread_stays_in_order():
    def f(points):
        energy = 0.0
        for i in range(len(points)):
            for j in range(i):
                apart = points[i] - points[j]
                if (square := np.dot(apart, apart)) < 4:
                    energy += (1 + square) ** -3
        return energy

    assert_gradient(f, np.random.default_rng(0).normal(size=(120, 3)), backend="native")
