"""Finds the array programs.

A program is a module with KIND, `make(rng)`, which gives the arguments of `run`, and RTOL if rounding errors grow.
`make` may also take a `scale`, which multiplies the size of the largest array or the length of the main loop.
"""

import importlib.util
import sys
from pathlib import Path

_FOLDER = Path(__file__).parents[1] / "arrays"
SETS = {"core": _FOLDER, "extra": _FOLDER / "extra"}
KINDS = ("fusion", "loops", "overhead", "dynamic", "blas")
_EXTRA = {path.stem for path in SETS["extra"].glob("*.py")}


def load(path):
    spec = importlib.util.spec_from_file_location(Path(path).stem, path)
    sys.modules[spec.name] = module = importlib.util.module_from_spec(spec)
    spec.loader.exec_module(module)
    return module


def set_of(name):
    return "extra" if name in _EXTRA else "core"


def order(name, kind):
    return set_of(name), KINDS.index(kind) if kind in KINDS else len(KINDS), kind, name


def find(folder=None):
    """The programs in a folder, or else those of every set."""
    found = []
    for each in [folder] if folder else SETS.values():
        for path in each.glob("*.py"):
            try:
                found.append(load(path))
            except ModuleNotFoundError as error:
                print(f"skipping {path.stem}: {error.name} is not installed", file=sys.stderr)
    return sorted(found, key=lambda program: order(program.__name__, program.KIND))


def labels(program):
    """The words that select it on a command line."""
    return {program.__name__, program.KIND, set_of(program.__name__), "arrays"}
