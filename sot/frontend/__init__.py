"""Everything that depends on CPython's version: bytecode in, neutral ops and resumable code out."""

from sot.frontend import intrinsics
from sot.frontend.atomic import uninterrupted
from sot.frontend.cache import per_code
from sot.frontend.decoder import Decoded, decode, label
from sot.frontend.generators import running_generator, suspended_generator, throwing_generator
from sot.frontend.instances import has_lazy_dict, storage_of
from sot.frontend.instruction import Handler, Instruction, Op, UnknownInstruction
from sot.frontend.live import LiveFrame, layout_is_known
from sot.frontend.segments import (
    Limits,
    bind,
    call_segment,
    is_segment,
    next_stops,
    segment,
    source_of,
    tally,
    throw_segment,
)
from sot.frontend.tags import assign_tag, version_tag
from sot.frontend.threads import call_in_thread
from sot.frontend.transfer import HIDDEN_SLOTS, NULL, STOPPED, Tally
from sot.frontend.versions import (
    COMPENSATED_SUM,
    COMPENSATES_INTS,
    ITERATOR_SLOTS,
    OBSTACLE,
    THROW_TAKES_TRACEBACK,
    is_lazy_import,
)

__all__ = [
    "COMPENSATED_SUM",
    "COMPENSATES_INTS",
    "HIDDEN_SLOTS",
    "ITERATOR_SLOTS",
    "NULL",
    "OBSTACLE",
    "STOPPED",
    "THROW_TAKES_TRACEBACK",
    "Decoded",
    "Handler",
    "Instruction",
    "Limits",
    "LiveFrame",
    "Op",
    "Tally",
    "UnknownInstruction",
    "assign_tag",
    "bind",
    "call_in_thread",
    "call_segment",
    "decode",
    "has_lazy_dict",
    "intrinsics",
    "is_lazy_import",
    "is_segment",
    "label",
    "layout_is_known",
    "next_stops",
    "per_code",
    "running_generator",
    "segment",
    "source_of",
    "storage_of",
    "suspended_generator",
    "tally",
    "throw_segment",
    "throwing_generator",
    "uninterrupted",
    "version_tag",
]
