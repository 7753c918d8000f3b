"""Tensors that are trained."""

import copy
import dataclasses
from collections.abc import Callable, Sequence
from typing import Any, Self

import numpy as np

from tensor.core import Tensor, describe, dtypes, mode
from tensor.nn.initializer import Constant, XavierUniform, global_initializer
from tensor.utils import unique_name

Filler = Callable[[Tensor], object]


@dataclasses.dataclass
class ParamAttr:
    """`learning_rate` multiplies the optimizer's, and `regularizer` replaces its weight decay."""

    name: str | None = None
    initializer: Filler | None = None
    learning_rate: float = 1.0
    regularizer: Any = None
    trainable: bool = True
    do_model_average: bool = True  # Only averaging optimizers would read it, and there are none.
    need_clip: bool = True


class Parameter(Tensor):
    __slots__ = ("has_sparse_grad", "need_clip", "optimize_attr", "regularizer")
    block = None  # Models pass `param.block` to initializers. A parameter is in no program's block.

    def __init__(self, data: Any, requires_grad: bool = True) -> None:
        """A trainable copy of `data`. `Layer.create_parameter` also takes a `ParamAttr`."""
        self._set_up(data, unique_name.generate("_eager_param_base"), ParamAttr(trainable=requires_grad))

    @classmethod
    def described(cls, value: Any, name: str, attr: ParamAttr) -> Self:
        made = cls.__new__(cls)
        made._set_up(value, name, attr)
        return made

    def _set_up(self, value: Any, name: str, attr: ParamAttr) -> None:
        super().__init__(value)
        self.name, self.stop_gradient = name, not attr.trainable
        self.optimize_attr = {"learning_rate": float(attr.learning_rate)}
        self.regularizer, self.need_clip = attr.regularizer, attr.need_clip
        self.has_sparse_grad = False  # Whether `lazy_mode` leaves alone the rows whose gradient is zero.

    @property
    def trainable(self) -> bool:
        return not self.stop_gradient

    @trainable.setter
    def trainable(self, trainable: bool) -> None:
        self.stop_gradient = not trainable

    def __deepcopy__(self, memo: dict[int, Any]) -> Self:
        """The copy has a name of its own, since names are the keys of an optimizer's state."""
        made = copy.copy(self)
        made._data, made.grad, made.optimize_attr = self._data.copy(), None, dict(self.optimize_attr)
        made.name = unique_name.generate(f"{self.name}_deepcopy")
        return made


def new_parameter(
    prefix: str, shape: Sequence[int], attr: Any, dtype: Any, is_bias: bool, default: Filler | None
) -> Any:
    """`attr` is a ParamAttr, a name, an initializer, None or True for the defaults, or False for no parameter."""
    if attr is False:
        return None
    if attr is None or attr is True or isinstance(attr, str):
        attr = ParamAttr(attr if isinstance(attr, str) else None)
    elif callable(attr):
        attr = ParamAttr(initializer=attr)
    elif not isinstance(attr, ParamAttr):
        raise TypeError(f"a parameter's attr must be a ParamAttr, a name, an initializer or a bool, not {attr!r}")
    name = unique_name._claim(attr.name) if attr.name else unique_name.generate(prefix)
    made = Parameter.described(np.zeros(list(shape), dtypes.as_numpy(dtype)), name, attr)
    with mode.switched(is_static=False, recorder=None):  # A static program must not initialize it on every run.
        (attr.initializer or global_initializer(is_bias) or default or (Constant() if is_bias else XavierUniform()))(
            made
        )
    return made


def create_parameter(
    shape: Sequence[int],
    dtype: Any,
    name: str | None = None,
    attr: Any = None,
    is_bias: bool = False,
    default_initializer: Filler | None = None,
) -> Any:
    prefix = f"{name or unique_name.generate('create_parameter')}.{'b' if is_bias else 'w'}"
    return new_parameter(prefix, shape, name if attr is None else attr, dtype, is_bias, default_initializer)


def checked_value(key: str, value: Any, target: Tensor) -> Tensor:
    """A state dict's value, if it fits its target. It is a copy because it may be another target."""
    if not isinstance(value, Tensor | np.ndarray | np.generic):
        raise TypeError(f"set_state_dict: {key} must be a tensor or an array, not a {type(value).__name__}")
    made = Tensor(value)
    if made.shape != target.shape or made.dtype is not target.dtype:
        raise ValueError(f"set_state_dict: {key} is a {describe(target)}, but the state holds a {describe(made)}")
    return made


def is_dtype_like(value: Any) -> bool:
    """Whether the first argument of `Layer.to` gives a dtype, and not a device."""
    return isinstance(value, Tensor | dtypes.DType | np.dtype | type) or (isinstance(value, str) and "float" in value)


def convert_floats(tensors: Sequence[Tensor], dtype: Any) -> None:
    """Changes the dtype of those that hold floats, and of their gradients. They stay the same objects."""
    wanted = dtypes.as_numpy(dtype)
    if wanted.kind not in "fc":
        raise TypeError(f"to: a layer's parameters must hold floats, not {wanted}")
    for each in tensors:
        if each._data.dtype.kind == "f":
            for part in [each] if each._grad is None else [each, each._grad]:
                part._data = part._data.astype(wanted, copy=False)
