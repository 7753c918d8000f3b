"""Checks a function's first derivatives, and higher ones, against finite differences of the order below."""

import numpy as np
from op_programs import flat, loss

import tensor as T


def slope(function, directions):
    """Returns the function that gives this one's derivative along the directions."""

    def derivative(*xs):
        grads = T.grad(function(*xs), xs, create_graph=True, allow_unused=True)
        return sum((grad * along).sum() for grad, along in zip(grads, directions) if grad is not None) + xs[0].sum() * 0

    return derivative


def assert_derivatives(call, xs, orders=2):
    """The inputs are float64. The results are bent first, so that a linear op's gradient is differentiated too."""

    def function(*xs):
        results = [x for x in flat(call(*xs)) if not x.stop_gradient]
        bent = [
            T.sin(T.nan_to_num(x.abs() if x.is_complex() else x) * 0.3) for x in results if x.dtype is not T.float32
        ]
        return loss(T, [*bent, *[x for x in results if x.is_complex()], xs[0]])

    rng = np.random.default_rng(0)
    for order in range(1, orders + 1):
        directions = [T.to_tensor(rng.normal(size=x.shape)) for x in xs]
        ahead, behind = (
            function(*[(x + along * step).detach().requires_grad_() for x, along in zip(xs, directions)]).item()
            for step in (1e-7, -1e-7)
        )
        function = slope(function, directions)
        want = (ahead - behind) / 2e-7
        np.testing.assert_allclose(function(*xs).item(), want, rtol=1e-5, atol=1e-5, err_msg=f"order {order}")
