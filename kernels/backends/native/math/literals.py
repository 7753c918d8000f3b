"""Reads back the numbers of operands that are known while code is generated."""

import re
import struct

from sot_kernels.backends.native.llvm.values import Value

_LITERAL = re.compile(r"(?:splat \(\w+ )?(-?\d+|0x[0-9A-F]{16})\)?")


def known_int(value: Value) -> int | None:
    match = _LITERAL.fullmatch(value.name)
    if match is None:
        return None
    return int(match[1]) if value.type.kind == "i" else int(match[1]) % (1 << value.type.bits)


def known_float(value: Value) -> float | None:
    match = _LITERAL.fullmatch(value.name)
    return None if match is None else struct.unpack(">d", bytes.fromhex(match[1][2:]))[0]
