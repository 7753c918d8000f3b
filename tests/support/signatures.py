"""Lists what `tensor` offers, and reads the signatures that `tools/record_signatures.py` recorded from Paddle."""

import inspect
from pathlib import Path

import tensor

RECORDING = Path(__file__).parents[1] / "tensor" / "recorded" / "signatures.txt"
_NOT_WALKED = (tensor.jit.sot, tensor.tensor)  # The one is no part of Paddle's API, and the other only repeats names.
_BASES = {tensor.Tensor: "Tensor", tensor.nn.Layer: "nn.Layer"}  # Their methods are listed once, under these paths.


def offered(module=tensor, prefix=""):
    """Yields the path of each public function, class and method, with the thing itself."""
    for name in sorted(module.__all__):
        value = getattr(module, name)
        if inspect.ismodule(value) and value not in _NOT_WALKED:
            yield from offered(value, f"{prefix}{name}.")
        elif callable(value):
            yield prefix + name, value
            if inspect.isclass(value) and (value not in _BASES or _BASES[value] == prefix + name):
                yield from ((f"{prefix}{name}.{each}", method) for each, method in _methods(value))


def _methods(cls):
    """Leaves out what builtins define, and what every layer or tensor inherits."""
    for name in dir(cls):
        method = getattr(cls, name)
        is_public = name == "__call__" or not name.startswith("_")
        is_inherited = any(cls is not base and method is getattr(base, name, None) for base in _BASES)
        if is_public and not is_inherited and (inspect.isfunction(method) or inspect.ismethod(method)):
            yield name, method


def parameters(value):
    """Returns those of a function, or of a class's constructor, without annotations."""
    found = inspect.signature(value.__init__ if inspect.isclass(value) else value).parameters.values()
    return [each.replace(annotation=each.empty) for each in found][inspect.isclass(value) :]


def recorded():
    """Maps each path to Paddle's parameters, or to None where Paddle has no signature to compare with."""
    lines = (line.partition("(") for line in RECORDING.read_text().splitlines())
    return {path: parameters(eval(f"lambda {text[:-1]}: None")) if text else None for path, _, text in lines}
