"""Descriptions of a function's inputs."""

from collections.abc import Sequence
from typing import Any

from tensor.core import Tensor, describe, dtypes


class InputSpec:
    """A size of None or -1 stands for any."""

    def __init__(
        self, shape: Sequence[int | None], dtype: Any = "float32", name: str | None = None, stop_gradient: bool = False
    ) -> None:
        self.shape = tuple(-1 if size is None else size for size in shape)
        if not all(type(size) is int and size >= -1 for size in self.shape):
            raise ValueError(f"the sizes in a shape must be None or integers of at least -1, not {list(shape)}")
        self.dtype, self.name, self.stop_gradient = dtypes.BY_NUMPY[dtypes.as_numpy(dtype)], name, stop_gradient

    @classmethod
    def from_tensor(cls, tensor: Tensor, name: str | None = None) -> "InputSpec":
        return cls(tensor.shape, tensor.dtype, name or tensor.name)

    def __repr__(self) -> str:
        return (
            f"InputSpec(shape={self.shape}, dtype={self.dtype}, name={self.name}, stop_gradient={self.stop_gradient})"
        )


def fits(spec: InputSpec, value: Any) -> bool:
    """Says whether a tensor or an array has the spec's dtype and shape."""
    if not hasattr(value, "ndim") or value.ndim != len(spec.shape):
        return False
    if dtypes.as_numpy(value.dtype) != dtypes.as_numpy(spec.dtype):
        return False
    return all([want == -1 or want == value.shape[axis] for axis, want in enumerate(spec.shape)])  # noqa: C419


def check_inputs(spec: Any, value: Any) -> None:
    """The specs are nested as the arguments are. Anything but an InputSpec constrains nothing."""
    if isinstance(spec, InputSpec):
        if not fits(spec, value):
            raise ValueError(f"to_static: a {describe(value)} does not fit {spec}")
    elif isinstance(spec, dict):
        for key in spec:
            check_inputs(spec[key], value[key])
    elif isinstance(spec, (list, tuple)):
        for each, item in zip(spec, value):
            check_inputs(each, item)
