"""Paddle's API on NumPy arrays, with autograd and compilation to native code: `import tensor as paddle`."""

from tensor import methods  # noqa: F401  # isort: skip
from tensor import autograd, base, decomposition, framework, io, jit, nn, optimizer, regularizer, static, tensor, utils
from tensor.autograd import grad, ir_backward  # noqa: F401
from tensor.core import Size, Tensor
from tensor.core import names as _names
from tensor.core.dtypes import DType as dtype
from tensor.core.dtypes import (
    bool,
    float16,
    float32,
    float64,
    get_default_dtype,
    int8,
    int16,
    int32,
    int64,
    set_default_dtype,
    uint8,
)
from tensor.core.mode import enable_grad, is_grad_enabled, no_grad, set_grad_enabled
from tensor.io.checkpoints import load, save
from tensor.nn.parameter import ParamAttr, create_parameter
from tensor.ops.random import get_rng_state, seed, set_rng_state
from tensor.static.building import disable_static, enable_static, in_dynamic_mode
from tensor.tensor import *  # noqa: F403

__all__ = [
    "ParamAttr",
    "Size",
    "Tensor",
    "autograd",
    "base",
    "bool",
    "create_parameter",
    "decomposition",
    "disable_static",
    "dtype",
    "enable_grad",
    "enable_static",
    "float16",
    "float32",
    "float64",
    "framework",
    "get_default_dtype",
    "get_rng_state",
    "grad",
    "in_dynamic_mode",
    "int8",
    "int16",
    "int32",
    "int64",
    "io",
    "is_grad_enabled",
    "jit",
    "load",
    "nn",
    "no_grad",
    "optimizer",
    "regularizer",
    "save",
    "seed",
    "set_default_dtype",
    "set_grad_enabled",
    "set_rng_state",
    "static",
    "tensor",
    "uint8",
    "utils",
]
__all__ += tensor.__all__

# Few scripts need the other subpackages, such as `vision` and `distributed`, so each loads on first use.
__getattr__ = _names.fallback(
    __name__, Model="tensor.hapi", summary="tensor.hapi", flops="tensor.hapi", DataParallel="tensor.distributed"
)
