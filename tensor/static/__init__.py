"""Programs that are built first and run later."""

from tensor.core import Tensor as Variable
from tensor.core import names
from tensor.static import amp
from tensor.static.building import data, default_main_program, default_startup_program, program_guard
from tensor.static.executor import Executor
from tensor.static.input_spec import InputSpec
from tensor.static.program import Program

__all__ = [
    "Executor",
    "InputSpec",
    "Program",
    "Variable",
    "amp",
    "data",
    "default_main_program",
    "default_startup_program",
    "load_inference_model",
    "nn",
    "program_guard",
    "save_inference_model",
]

# These are built on `nn` and `jit`, which import this package, so they load on first use.
__getattr__ = names.fallback(
    __name__, load_inference_model="tensor.static.inference", save_inference_model="tensor.static.inference"
)
