"""Programs that are built first and run later."""

from tensor.static.building import data, default_main_program, default_startup_program, program_guard
from tensor.static.executor import Executor
from tensor.static.input_spec import InputSpec
from tensor.static.program import Program

__all__ = [
    "Executor",
    "InputSpec",
    "Program",
    "data",
    "default_main_program",
    "default_startup_program",
    "program_guard",
]
