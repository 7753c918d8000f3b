"""Solves Burgers' equation, u_t + u u_x = v u_xx, with a physics-informed network.

python examples/burgers.py

The network sees the solution only at the start and at the two walls. Everywhere else it is trained to satisfy the
equation, whose derivatives come from `grad(..., create_graph=True)`. The whole step compiles to one graph.
"""

import argparse
import time

import tensor as paddle
from tensor import nn

VISCOSITY = 0.1


def exact(points: paddle.Tensor) -> paddle.Tensor:
    """Returns a front that moves to the right at half the speed of the flow behind it. Each row is an x and a t."""
    x, t = points.split(2, axis=1)
    return 0.5 - 0.5 * paddle.tanh((x - 0.5 * t) / (4 * VISCOSITY))


def inside(count: int) -> paddle.Tensor:
    """Returns random points with x from -1 to 1, and t from 0 to 1."""
    return paddle.concat([paddle.uniform([count, 1], min=-1, max=1), paddle.rand([count, 1])], axis=1)


def on_edges(count: int) -> paddle.Tensor:
    x, t = inside(count).split(2, axis=1)
    return paddle.concat([paddle.concat([x, t * 0], axis=1), paddle.concat([x.sign(), t], axis=1)])


def residual(model: nn.Layer, points: paddle.Tensor) -> paddle.Tensor:
    """Returns by how much the model breaks the equation at each point."""
    points.stop_gradient = False
    u = model(points)
    u_x, u_t = paddle.grad(u, points, create_graph=True)[0].split(2, axis=1)
    u_xx = paddle.grad(u_x, points, create_graph=True)[0][:, :1]
    return u_t + u * u_x - VISCOSITY * u_xx


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__.splitlines()[0])
    parser.add_argument("--steps", type=int, default=3000)
    parser.add_argument("--eager", action="store_true", help="do not compile the step")
    options = parser.parse_args()

    paddle.seed(0)
    model = nn.Sequential(nn.Linear(2, 24), nn.Tanh(), nn.Linear(24, 24), nn.Tanh(), nn.Linear(24, 1))
    rate = paddle.optimizer.lr.CosineAnnealingDecay(0.01, options.steps)
    optimizer = paddle.optimizer.Adam(rate, parameters=model.parameters())

    def step() -> float:
        edges = on_edges(64)
        loss = residual(model, inside(256)).square().mean() + (model(edges) - exact(edges)).square().mean()
        loss.backward()
        optimizer.step()
        optimizer.clear_grad()
        return loss.item()

    run, start = step if options.eager else paddle.jit.to_static(step, full_graph=True), time.perf_counter()
    for done in range(1, options.steps + 1):
        loss = run()
        rate.step()
        if done % 500 == 0 or done == options.steps:
            print(f"step {done:5}  loss {loss:.2e}  {time.perf_counter() - start:.1f} s")

    points = inside(10_000)
    error = paddle.linalg.norm(model(points) - exact(points)) / paddle.linalg.norm(exact(points))
    print(f"relative error against the exact solution: {error.item():.5f}")


if __name__ == "__main__":
    main()
