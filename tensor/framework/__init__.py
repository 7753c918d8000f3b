"""As in `paddle.framework`, which repeats names that live elsewhere."""

from tensor.base import core
from tensor.base.framework import in_dygraph_mode, use_pir_api
from tensor.core import names
from tensor.core.dtypes import get_default_dtype, set_default_dtype
from tensor.core.places import CPUPlace, CUDAPlace
from tensor.framework import io, random
from tensor.framework.io import load, save
from tensor.nn.parameter import ParamAttr

__all__ = [
    "CPUPlace", "CUDAPlace", "ParamAttr", "core", "get_default_dtype", "in_dygraph_mode", "in_dynamic_mode", "io",
    "load", "random", "save", "set_default_dtype", "use_pir_api",
]  # fmt: skip

in_dynamic_mode = in_dygraph_mode
__getattr__ = names.fallback(__name__)
