"""Prints `docs/functions.md`, the list of supported NumPy names, from the registry."""

import textwrap

import numpy as np

from sot_kernels.arrays import registry
from sot_kernels.arrays.functions import random
from sot_kernels.arrays.functions.encoded import values as encoded
from sot_kernels.ir.primitives import ELEMENTWISE

INTRODUCTION = """\
# Supported NumPy

These names stay in the graph. A name or a keyword that is not supported is a graph break: NumPy runs that one call,
and `sot.stats` gives the line. `python tools/list_functions.py` writes this page from the code.

Dtypes: bool, every integer type, float32, float64, complex64 and complex128. Every operator is supported, and so is
indexing with integers, slices, `None`, `...`, index arrays and masks, for reads and writes. Any ufunc that is not
listed below, SciPy's included, is called from inside the graph, as are sorting, `np.fft`, random draws and all but
small linear algebra. On scalars such a ufunc runs through its own C loop, with no Python between.

`np.vectorize` (except with a `signature`), `np.apply_along_axis`, `np.piecewise` and `np.fromfunction` are compiled
together with the function that they call. `round(x, digits)` is compiled for `digits` from -22 to 22.
"""

ENCODED = """\
These, and the operators, indexing, `len` and iteration, take arrays and scalars of `datetime64` and `timedelta64`.
Units are converted as NumPy converts them, and an overflow is left to NumPy.

Structured arrays and their records can be indexed, iterated, copied, assigned, and made with `zeros`, `empty` and their
`_like` forms. A field of a supported dtype is an ordinary array, whether it is packed, nested or has axes of its own.
Reading a field of text is a break, and so is any use of an array that has a field of objects, or of a `np.recarray`.
"""


def section(title, names):
    return f"## {title}\n\n{textwrap.fill(' '.join(f'`{name}`' for name in sorted(set(names))), 120)}\n"


def page():
    known = set(map(id, registry.FUNCTIONS))
    modules = [np, np.linalg, np.fft, np.random, np.lib.stride_tricks, np.ufunc]
    sections = [
        section("Ufuncs compiled inline", (name for name in ELEMENTWISE if isinstance(getattr(np, name, 0), np.ufunc)))
    ]
    for module in modules:
        names = (name for name, value in vars(module).items() if id(value) in known and not name.startswith("_"))
        sections.append(section("Methods of ufuncs" if module is np.ufunc else f"`{module.__name__}`", names))
    members = (name for name in (*registry.METHODS, *registry.ATTRIBUTES) if not name.startswith("_"))
    sections.append(
        section(
            "Members of arrays", [*members, "shape", "ndim", "size", "dtype", "itemsize", "nbytes", "item", "tolist"]
        )
    )
    sections += [section(f"Methods of `{kind.__name__}`", rules) for kind, rules in random.METHODS.items()]
    functions = (each.__name__ for each in encoded.FUNCTIONS if getattr(np, each.__name__, None) is each)
    sections.append(
        section("Dates, durations and records", [*functions, *encoded.METHODS]) + "\n" + ENCODED.rstrip() + "\n"
    )
    for module in sorted({module for module, _ in registry.NAMED}):
        sections.append(section(f"`{module}`", (name for home, name in registry.NAMED if home == module)))
    return "\n".join([INTRODUCTION, *sections])


if __name__ == "__main__":
    print(page(), end="")
