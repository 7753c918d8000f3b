"""Saves the part of a program that predicts, in the format of `jit.save`, and loads such a file as a program."""

import os
from typing import Any

from tensor.core import Tensor, describe, mode
from tensor.core.trees import as_list
from tensor.jit import saving
from tensor.static import building, origins
from tensor.static.executor import Executor
from tensor.static.input_spec import InputSpec
from tensor.static.operation import tensors_in
from tensor.static.program import Program


def _check(label: str, executor: Executor, options: dict[str, Any]) -> None:
    if not isinstance(executor, Executor):
        raise TypeError(f"{label}: executor must be a static.Executor, not a {type(executor).__name__}")
    saving.check_options(label, options)


def save_inference_model(
    path_prefix: str | os.PathLike[str], feed_vars: Any, fetch_vars: Any, executor: Executor, **kwargs: Any
) -> None:
    """Saves what leads from `feed_vars` to `fetch_vars`, with dropout and batch norm in evaluation mode."""
    program = kwargs.pop("program", None) or building.default_main_program()
    _check("save_inference_model", executor, kwargs)
    feeds, fetches = as_list(feed_vars), as_list(fetch_vars)
    for each in feeds + fetches:
        if not isinstance(each, Tensor) or id(each) not in program._variables:
            raise ValueError(f"save_inference_model: a {describe(each)} is no variable of the program")
    with mode.switched(is_static=True):  # In which a free size reads as -1.
        specs = [InputSpec.from_tensor(each) for each in feeds]
    with mode.switched(is_static=False, recorder=None):
        saving.save(origins.as_function(program, feeds, fetches), path_prefix, specs)


def load_inference_model(path_prefix: str | os.PathLike[str], executor: Executor, **kwargs: Any) -> list[Any]:
    """Returns a program, the names to feed it, and the variables to fetch. It reads the files of `jit.save` too."""
    _check("load_inference_model", executor, kwargs)
    layer, program = saving.load(path_prefix), Program()
    names = [spec.name or f"x{index}" for index, spec in enumerate(layer._inputs)]
    with building.program_guard(program), mode.switched(grad=False, is_static=True, recorder=building.record):
        inputs = [building.data(name, spec.shape, spec.dtype) for name, spec in zip(names, layer._inputs)]
        return [program, names, tensors_in(layer(*inputs))]
