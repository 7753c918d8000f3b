"""How a tensor's elements are printed."""

from typing import Any

import numpy as np

_options: dict[str, Any] = {}


def set_printoptions(
    precision: int | None = None,
    threshold: int | None = None,
    edgeitems: int | None = None,
    sci_mode: bool | None = None,
    linewidth: int | None = None,
) -> None:
    """Changes the options that are given, for tensors only. The others follow NumPy's."""
    counts = {"precision": precision, "threshold": threshold, "edgeitems": edgeitems, "linewidth": linewidth}
    for name, value in counts.items():
        if value is not None and not isinstance(value, int):
            raise TypeError(f"set_printoptions: {name} must be an int, not {value!r}")
    _options.update({name: value for name, value in (counts | {"sci_mode": sci_mode}).items() if value is not None})


def formatted(values: np.ndarray[Any, Any], indent: int) -> str:
    options = dict(_options)
    sci_mode = options.pop("sci_mode", None)
    if sci_mode:
        options["formatter"] = {"float_kind": lambda each: f"{each:.{options.get('precision', 8)}e}"}
    elif sci_mode is not None:
        options["suppress"] = True
    with np.printoptions(**options):
        return np.array2string(values, separator=", ", prefix=" " * indent)
