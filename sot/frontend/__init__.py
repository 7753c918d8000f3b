"""Everything that depends on CPython's version: bytecode in, neutral ops and resumable code out."""

from . import intrinsics
from .cache import per_code
from .classes import assign_tag, version_tag
from .decoder import Decoded, decode
from .instruction import Handler, Instruction, Op, UnknownInstruction
from .segments import bind, call_segment, next_stops, segment, throw_segment
from .state import NULL, STOPPED
from .versions import COMPENSATED_SUM, SUPPORTED, THROW_TAKES_TRACEBACK, is_lazy_import

__all__ = [
    "COMPENSATED_SUM",
    "NULL",
    "STOPPED",
    "SUPPORTED",
    "THROW_TAKES_TRACEBACK",
    "Decoded",
    "Handler",
    "Instruction",
    "Op",
    "UnknownInstruction",
    "assign_tag",
    "bind",
    "call_segment",
    "decode",
    "intrinsics",
    "is_lazy_import",
    "next_stops",
    "per_code",
    "segment",
    "throw_segment",
    "version_tag",
]
