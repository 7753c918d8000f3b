"""Paddle's API on NumPy arrays, with autograd and compilation to native code: `import tensor as paddle`."""

from tensor import methods  # noqa: F401  # isort: skip
import math as _math

from tensor import (
    autograd,
    base,
    decomposition,
    device,
    fft,
    framework,
    io,
    jit,
    linalg,
    nn,
    optimizer,
    regularizer,
    static,
    tensor,
    utils,
    version,
)
from tensor.autograd import grad, ir_backward  # noqa: F401
from tensor.base.flags import get_flags, set_flags
from tensor.core import Size, Tensor
from tensor.core import names as _names
from tensor.core.dtypes import DType as dtype
from tensor.core.dtypes import (
    bfloat16,
    bool,
    complex64,
    complex128,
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
from tensor.core.limits import finfo, iinfo
from tensor.core.mode import enable_grad, is_grad_enabled, no_grad, set_grad_enabled
from tensor.core.places import CPUPlace, CUDAPinnedPlace, CUDAPlace, CustomPlace, XPUPlace
from tensor.core.printing import set_printoptions
from tensor.device import (
    get_device,
    is_compiled_with_cinn,
    is_compiled_with_cuda,
    is_compiled_with_custom_device,
    is_compiled_with_ipu,
    is_compiled_with_rocm,
    is_compiled_with_xpu,
    set_device,
)
from tensor.io.checkpoints import load, save
from tensor.nn.parameter import ParamAttr, create_parameter
from tensor.ops.random import get_rng_state, seed, set_rng_state
from tensor.static.building import disable_static, enable_static, in_dynamic_mode
from tensor.tensor import *  # noqa: F403

__all__ = [
    "CPUPlace", "CUDAPinnedPlace", "CUDAPlace", "CustomPlace", "ParamAttr", "Size", "Tensor", "XPUPlace", "autograd",
    "base", "bfloat16", "bool", "complex64", "complex128", "create_parameter", "decomposition", "device",
    "disable_static", "dtype", "enable_grad", "enable_static", "fft", "finfo", "float16", "float32", "float64",
    "framework", "get_default_dtype", "get_device", "get_flags", "get_rng_state", "grad", "iinfo", "in_dynamic_mode",
    "inf", "int8", "int16", "int32", "int64", "io", "is_compiled_with_cinn", "is_compiled_with_cuda",
    "is_compiled_with_custom_device", "is_compiled_with_ipu", "is_compiled_with_rocm", "is_compiled_with_xpu",
    "is_grad_enabled", "jit", "linalg", "load", "manual_seed", "nan", "newaxis", "nn", "no_grad", "optimizer", "pi",
    "regularizer", "save", "seed", "set_default_dtype", "set_device", "set_flags", "set_grad_enabled",
    "set_printoptions", "set_rng_state", "static", "tensor", "uint8", "utils", "version",
]  # fmt: skip
__all__ += tensor.__all__
__version__ = version.full_version

manual_seed = seed
inf, nan, pi, newaxis = _math.inf, _math.nan, _math.pi, None
# These stay out of `__all__`, so that `from tensor import *` hides no further builtin or short variable.
e = _math.e
half, float, double, short, int, long = float16, float32, float64, int16, int32, int64
cfloat, cdouble = complex64, complex128

# Few scripts need these, so each loads on first use.
__all__ += [  # noqa: F405
    "DataParallel", "Model", "amp", "callbacks", "distributed", "distribution", "flops", "geometric", "hapi",
    "incubate", "metric", "onnx", "pir", "summary", "vision",
]  # fmt: skip
__getattr__ = _names.fallback(
    __name__, Model="tensor.hapi", summary="tensor.hapi", flops="tensor.hapi", DataParallel="tensor.distributed"
)
