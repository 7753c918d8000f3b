"""What the tracer runs for one call of a derivative. The bodies of its two ends are for when CPython carries it on."""

from typing import Any

from sot.errors import GradientError
from sot.tracer.polyfills.marks import resumable

LEFT_THE_GRAPH = (
    "these values need NumPy or Python itself, so their derivative is not known. The usual causes are a matrix that is "
    "nearly singular, Python numbers that overflow, an error of NumPy's or math's that is caught, and a result that "
    "depends on an arbitrary choice\n"
    "hint: sot.explain(fn, *args) shows where compiled code is left"
)


@resumable
def derive(fn: Any, argnums: Any, has_aux: bool, kind: str, args: tuple[Any, ...], kwargs: dict[str, Any]) -> Any:
    opening, watched = watch(args, argnums)
    result = fn(*watched, **kwargs)
    return pull_back(opening, result, has_aux, kind, fn)


def watch(args: tuple[Any, ...], argnums: Any) -> tuple[object, tuple[Any, ...]]:
    """Begins a region. Returns its name, and the arguments with copies in place of those that are differentiated."""
    return None, args


def pull_back(opening: object, result: Any, has_aux: bool, kind: str, fn: Any) -> Any:
    """Ends the region, and returns what the derivative does."""
    code = getattr(fn, "__code__", None)
    raise GradientError(f"{code.co_filename}:{code.co_firstlineno}: {LEFT_THE_GRAPH}" if code else LEFT_THE_GRAPH)
