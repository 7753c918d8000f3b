"""How engines, failures and numbers are written, in tables and in the chart."""

_ARRAY_TITLES = {"numba": "Numba", "torch": "torch.compile", "jax": "jax.jit"}


def array_title(engine):
    return _ARRAY_TITLES.get(engine, engine)


def failure(result):
    """In one word."""
    error = result["error"].lower()
    return "differs" if error.startswith("wrong") else error if error in ("timeout", "crash") else "error"


def figure(value):
    """Two significant digits, or all of those before the point."""
    return f"{value:.0f}" if value >= 9.95 else f"{value:#.2g}"


def duration(seconds):
    unit, size = next((pair for pair in (("s", 1), ("ms", 1e-3)) if seconds >= pair[1]), ("µs", 1e-6))
    return f"{seconds / size:.0f} {unit}" if seconds >= 100 * size else f"{seconds / size:#.3g} {unit}"
