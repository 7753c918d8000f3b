"""Times an array program under an engine, as a ratio to NumPy in the same process.

Every engine gets the same source. sot and torch wrap `run`; numba wraps every function of the module; jax wraps `run`
and gets jax.numpy as `np`.
"""

import importlib
import types

import numpy as np

from harness.meters import seconds_per_call, timed
from harness.programs import load


class WrongResult(Exception):
    pass


def _with_sot(program):
    return importlib.import_module("sot").symbolic_translate(program.run)


def _with_numba(program):
    numba = importlib.import_module("numba")
    for name, value in list(vars(program).items()):
        if isinstance(value, types.FunctionType) and name != "make":
            setattr(program, name, numba.njit(value))
    return program.run


def _with_torch(program):
    return importlib.import_module("torch").compile(program.run)


def _with_jax(program):
    jax = importlib.import_module("jax")
    jax.config.update("jax_enable_x64", True)
    sample = program.make(np.random.default_rng(0))
    program.np = jax.numpy
    compiled = jax.jit(program.run, static_argnums=[at for at, arg in enumerate(sample) if isinstance(arg, int | str)])
    return lambda *args: jax.block_until_ready(compiled(*args))


ENGINES = {"sot": _with_sot, "numba": _with_numba, "torch": _with_torch, "jax": _with_jax}


def _numbers(value):
    """Every array and number inside a result or an argument, in a fixed order."""
    if isinstance(value, dict):
        return [number for key in sorted(value) for number in _numbers(value[key])]
    if isinstance(value, list | tuple):
        return [number for item in value for number in _numbers(item)]
    if hasattr(value, "__array__") or isinstance(value, int | float | complex):
        return [np.asarray(value)]
    return _numbers(vars(value)) if hasattr(value, "__dict__") else []


def checked_call(program, args, compiled, own_args):
    """The seconds that one compiled call takes. Its result, and what it does to its arguments, must be NumPy's."""
    expected = program.run(*args)
    result, seconds = timed(compiled, *own_args)
    for want, got in zip(_numbers((expected, args)), _numbers((result, own_args)), strict=True):
        if want.shape != got.shape:
            raise WrongResult(f"a shape is {got.shape}, and NumPy's is {want.shape}")
        if want.dtype.kind in "fc":
            tolerance = getattr(program, "RTOL", 1e-4 if np.finfo(want.dtype).bits <= 32 else 1e-9)
            largest = np.max(np.abs(want[np.isfinite(want)]), initial=0)
            same = np.allclose(got, want, rtol=tolerance, atol=tolerance * largest, equal_nan=True)
        else:
            same = np.array_equal(got, want)
        if not same:
            raise WrongResult(f"the values of shape {want.shape} differ from NumPy's")
    return seconds


def measure(path, engine, rounds):
    plain = load(path)
    args = plain.make(np.random.default_rng(0))
    numpy_times = [seconds_per_call(plain.run, args) for _ in range(rounds // 2 + 1)]  # Before an engine disturbs it.
    own = load(path)  # The engine may patch its copy, and its arguments must be of that copy's classes.
    own_args, *samples = (own.make(np.random.default_rng(seed)) for seed in (0, 0, 1))
    compiled = ENGINES[engine](own)
    # The second sample catches an engine that baked the first one's data in.
    first_call, _ = [
        checked_call(plain, plain.make(np.random.default_rng(seed)), compiled, sample)
        for seed, sample in enumerate(samples)
    ]
    times = []
    for _ in range(rounds):
        numpy_times.append(seconds_per_call(plain.run, args))
        times.append(seconds_per_call(compiled, own_args))
    return {"speedup": min(numpy_times) / min(times), "numpy_s": min(numpy_times), "first_call_s": first_call}
