"""Prices two million options with plain NumPy, then with the same function under sot."""

import timeit

import numpy as np

import sot


def normal_cdf(x):
    """Within 2e-4 of the true value, which NumPy has no function for."""
    return 0.5 * (1 + np.tanh(0.7978845608 * (x + 0.044715 * x * x * x)))


def call_prices(spot, strike, years, rate=0.02, volatility=0.3):
    spread = volatility * np.sqrt(years)
    d = (np.log(spot / strike) + (rate + volatility**2 / 2) * years) / spread
    return spot * normal_cdf(d) - strike * np.exp(-rate * years) * normal_cdf(d - spread)


def main():
    rng = np.random.default_rng(0)
    book = *rng.uniform(10, 50, (2, 2_000_000)), rng.uniform(0.5, 2, 2_000_000)
    fast = sot.symbolic_translate(call_prices)
    np.testing.assert_allclose(fast(*book), call_prices(*book), atol=1e-12)
    plain, ours = (min(timeit.repeat(lambda f=f: f(*book), number=1, repeat=7)) for f in (call_prices, fast))
    print(f"NumPy     {plain * 1e3:7.1f} ms")
    print(f"sot       {ours * 1e3:7.1f} ms, after {sot.stats(fast).compile_seconds:.2f} s to compile")
    print(f"speed-up  {plain / ours:7.1f}x")


if __name__ == "__main__":
    main()
