"""Everything that depends on CPython's version: bytecode in, neutral ops and resumable code out."""

from sot.frontend import intrinsics
from sot.frontend.cache import per_code
from sot.frontend.decoder import Decoded, decode
from sot.frontend.instruction import Handler, Instruction, Op, UnknownInstruction
from sot.frontend.segments import bind, call_segment, next_stops, segment, throw_segment
from sot.frontend.tags import assign_tag, version_tag
from sot.frontend.transfer import NULL, STOPPED
from sot.frontend.versions import COMPENSATED_SUM, SUPPORTED, THROW_TAKES_TRACEBACK, is_lazy_import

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
