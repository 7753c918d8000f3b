"""The second spellings of keywords that Paddle 3.3 accepts, such as `dim=` for `axis=`."""

import functools
import inspect
from collections.abc import Callable
from typing import Any, cast

from tensor.ops.arguments import refuse, require_cpu
from tensor.ops.define import F

# A keyword stands for the first of these parameters that the function has.
_MEANINGS = {
    "axis": ("dim",),
    "boundaries": ("sorted_sequence",),
    "device": ("place",),
    "dim": ("axis", "axes"),
    "dim1": ("axis1",),
    "dim2": ("axis2",),
    "dimension": ("axis",),
    "dims": ("repeat_times", "axis", "axes", "perm"),
    "end": ("stop",),
    "end_dim": ("stop_axis",),
    "exponent": ("y",),
    "input": ("x", "arr", "values"),
    "keepdims": ("keepdim",),
    "m": ("num_columns",),
    "mat2": ("y",),
    "n": ("num_rows",),
    "ord": ("p",),
    "other": ("y",),
    "size": ("shape",),
    "sizes": ("shape",),
    "start_dim": ("start_axis",),
    "steps": ("num",),
    "tensors": ("x",),
    "vec2": ("y",),
    "x": ("input", "arr"),
}
# With `dim=`, PyTorch's functions of these names give other results, so Paddle refuses it or changes what it does.
_NEED_AXIS = {"max", "median", "min", "nanmedian", "sort", "split", "unique"}


def offer(namespace: dict[str, Any], functions: dict[str, Callable[..., Any]]) -> None:
    """Puts the functions in a public module, respelled, and lists them as its `__all__`."""
    made: dict[Any, Any] = {}
    for name, function in functions.items():
        is_second_name = functions.get(function.__name__) is function and function.__name__ not in _NEED_AXIS
        first = function.__name__ if is_second_name else name
        if first not in made:
            made[first] = respelled(function, first, namespace["__name__"])
        namespace[name] = made[first]
    namespace["__all__"] = sorted(functions)


def respelled(function: F, name: str, module: str) -> F:
    """Returns a function that also takes the second spellings, `device=`, `requires_grad=` and `out=None`."""
    own: set[str] = set()  # Filled on first use, since reading every signature would slow the import.

    @functools.wraps(function, updated=())
    def offered(*args: Any, **kwargs: Any) -> Any:
        if not kwargs or own.issuperset(kwargs):
            return function(*args, **kwargs)
        if not own:
            own.update(inspect.signature(function).parameters)
        return _call(function, name, own, args, kwargs)

    offered.__module__, offered.__name__, offered.__qualname__ = module, name, name
    return cast(F, offered)


def _call(function: Callable[..., Any], name: str, own: set[str], args: Any, kwargs: dict[str, Any]) -> Any:
    if "dim" in kwargs and name in _NEED_AXIS:
        raise TypeError(f"{name}: write axis= for dim=, and note that the result is not that of PyTorch's {name}")
    renamed = {_parameter(keyword, own): value for keyword, value in kwargs.items()}
    if len(renamed) < len(kwargs):
        raise TypeError(f"{name}: two of the keywords {list(kwargs)} name one argument")
    extras = {key: renamed.pop(key) for key in {"device", "out", "pin_memory", "requires_grad"} - own if key in renamed}
    require_cpu(name, "device", extras.get("device"))
    refuse(name, "out", extras.get("out") is not None)
    refuse(name, "pin_memory", extras.get("pin_memory"))
    result = function(*args, **renamed)
    if extras.get("requires_grad"):
        result.stop_gradient = False
    return result


def _parameter(keyword: str, own: set[str]) -> str:
    return next((each for each in (keyword, *_MEANINGS.get(keyword, ())) if each in own), keyword)
