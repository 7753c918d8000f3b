"""Compares the gradient of an array program with central differences.

The program's results, and what it leaves in its arguments, are folded into one number. Its arguments become float64
or complex128 with values that are all different, so that few lie on a kink. A direction counts only if the slopes from
both sides agree at two step lengths, which leaves out the steps, kinks and roundings that remain.
"""

import copy
import functools

import numpy as np

import sot
from sot.gradients import running

from .array_oracle import namespace
from .campaign import SKIPPED, Verdict, failure
from .lines import FILENAME

_LOSS = """
def score(value):
    if not isinstance(value, (np.ndarray, np.generic, float, complex)):
        return 0.0
    return np.nansum(np.arctan((value.real + 2 * value.imag if np.iscomplexobj(value) else value) * np.float64(0.3)))

def loss(varied, given):
    args = [{arguments}]
    result, total = f(*args), 0.0
    for value in [*(result if isinstance(result, (list, tuple)) else [result]), *varied]:
        total += score(value) if not isinstance(value, list) else sum([score(item) for item in value])
    return total
"""
_MOST_ELEMENTS = 3000
_STEPS, _TOLERANCE = (1e-6, 3e-6), 1e-4


def _arguments(call):
    """Returns the arguments that are varied, by position, and all of them."""
    return copy.deepcopy(_smoothed(call))


@functools.lru_cache(4)
def _smoothed(call):
    rng, args, varied = np.random.default_rng(1), list(call.arguments()), {}
    for at, arg in enumerate(args):
        if isinstance(arg, np.ndarray | np.generic | float | complex) and np.asarray(arg).dtype.kind in "fc":
            value = np.array(arg, np.result_type(arg, np.float64), order="K")
            value[...] = np.where(np.abs(value) < 100, value, 1) + rng.uniform(0.1, 0.4, value.shape)
            varied[at] = (
                value if isinstance(arg, np.ndarray) else value[()] if isinstance(arg, np.generic) else value.item()
            )
            args[at] = None
        elif isinstance(arg, np.ndarray):
            args[at] = arg.copy("K")
    return varied, args


def is_suitable(case):
    varied, args = _arguments(case.calls[0])
    arrays = (each for each in (*varied.values(), *args) if isinstance(each, np.ndarray))
    return bool(varied) and all(each.size <= _MOST_ELEMENTS for each in arrays)


def judge(case, backend):
    losses, verdict = {}, Verdict(SKIPPED, "no slope could be measured")
    for call in case.calls[: 3 if len(case.source) % 4 == 0 else 1]:
        varied, args = _arguments(call)
        if (places := tuple(varied)) not in losses:
            spelled = (f"varied[{places.index(at)}]" if at in varied else f"given[{at}]" for at in range(len(args)))
            text = case.source + "\n" + _LOSS.format(arguments=", ".join(spelled))
            exec(compile(text, FILENAME, "exec"), names := namespace())
            losses[places] = names["loss"]
            sot.reset()
            running.compiled_for(names["loss"]).backend = backend
        found = _compare(losses[places], call)
        if found.is_failure:
            return found
        verdict = verdict if found.kind == SKIPPED or verdict.kind == "right" else found
    return verdict


def _compare(loss, call):
    def run(function, steps=None):
        varied, args = _arguments(call)
        values = list(varied.values())
        for at, step in enumerate(steps or ()):
            values[at] += step if isinstance(values[at], np.ndarray | np.generic) else step.item()
        return function(values, args)

    try:
        centre = run(loss)
    except Exception as error:
        try:
            run(sot.grad(loss))
        except type(error):
            return Verdict("raises as NumPy does")
        return failure("mismatch", f"it does not raise {error!r}")
    try:
        value, gradient = run(sot.value_and_grad(loss))
    except sot.GradientError as error:
        return Verdict("refused", str(error).partition(": ")[2].partition("\n")[0][:90])
    rng, size = np.random.default_rng(2), np.sqrt(sum(np.sum(np.abs(np.nan_to_num(g)) ** 2) for g in gradient))
    directions = [np.asarray(rng.normal(size=np.shape(g))) for g in gradient]
    directions = [d + 1j * rng.normal(size=d.shape) if np.iscomplexobj(g) else d for g, d in zip(gradient, directions)]
    try:
        slopes = [(run(loss, [h * d for d in directions]) - centre) / h for step in _STEPS for h in (step, -step)]
    except Exception:
        return Verdict(SKIPPED)
    expected = (slopes[0] + slopes[1]) / 2
    allowed = _TOLERANCE * (abs(expected) + 1e-3 * abs(centre) + 1e-3)
    if not np.ptp(slopes) <= allowed or not np.isclose(value, centre, rtol=1e-6, atol=1e-6):
        return Verdict(SKIPPED)
    slope = sum(np.sum(g * d).real for g, d in zip(gradient, directions))
    if not abs(slope - expected) <= 3 * allowed + 1e-9 * size:
        return failure(
            "not finite" if not np.isfinite(slope) else "mismatch", f"slope {slope}, not {expected}, for {call}"
        )
    return Verdict("right" if expected else "right, and flat")
