"""Static mode, in which this thread's ops are added to its current program."""

import contextlib
import threading
from collections.abc import Iterator, Sequence
from typing import Any

import numpy as np

from sot_kernels.arrays.inputs import array_input
from tensor.core import Tensor, dtypes, mode, wrap
from tensor.ops.arguments import refuse, require_cpu
from tensor.ops.define import Op
from tensor.static.input_spec import InputSpec
from tensor.static.operation import Operation
from tensor.static.program import Program

_SOME_SIZE = 840  # Stands for every unknown size while shapes are inferred. Most small numbers divide it.


class _Current(threading.local):
    def __init__(self) -> None:
        self.main, self.startup = Program(), Program()


_current = _Current()


def default_main_program() -> Program:
    return _current.main


def default_startup_program() -> Program:
    """It stays empty: parameters get their values when they are made."""
    return _current.startup


@contextlib.contextmanager
def program_guard(main_program: Program, startup_program: Program | None = None) -> Iterator[None]:
    if not isinstance(main_program, Program) or not isinstance(startup_program, Program | None):
        raise TypeError("program_guard needs Programs")
    outer = _current.main, _current.startup
    _current.main, _current.startup = main_program, startup_program or _current.startup
    try:
        yield
    finally:
        _current.main, _current.startup = outer


def record(op: Op, args: Sequence[Any], attributes: dict[str, Any]) -> Any:
    return _current.main._record(op, args, attributes)


def enable_static() -> None:
    """From now on, this thread's ops are added to the current program instead of being run."""
    mode.current().is_static, mode.current().recorder = True, record


def disable_static(place: Any = None) -> None:
    require_cpu("disable_static", "place", place)
    mode.current().is_static, mode.current().recorder = False, None


def in_dynamic_mode() -> bool:
    return not mode.current().is_static


def data(name: str, shape: Sequence[int | None], dtype: Any = None, lod_level: int = 0) -> Tensor:
    """A variable that `Executor.run` is fed."""
    refuse("static.data", "lod_level", lod_level)
    program, spec = _current.main, InputSpec(shape, dtype, name)
    if in_dynamic_mode():
        raise RuntimeError("static.data needs static mode; call enable_static() first")
    if name in program._feeds:
        raise ValueError(f"static.data: the program already has an input named {name!r}")
    sizes = [_SOME_SIZE if size == -1 else size for size in spec.shape]
    example = np.broadcast_to(np.zeros((), dtypes.as_numpy(dtype)), sizes)
    with program._shapes.active():
        variable = wrap(array_input(example, [size == -1 for size in spec.shape]).copy())
    variable.name = name
    program._feeds[name] = variable, spec
    program._append(Operation("data", results=[variable]))
    return variable
