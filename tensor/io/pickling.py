"""Writes a pickle of arrays and plain containers without copying the arrays.

`pickle.dump` turns each array into bytes, and keeps them all until it ends. This writes the same calls to NumPy's
constructors, in two steps. The first spells everything but the arrays' data, so whatever can be refused is refused
before a file is opened. The second yields that outline, and reads the data into its gaps a chunk at a time:

    {"w": array}  ->  [b"...dict, 'w', _reconstruct(...), shape, dtype", array, b"...BUILD, SETITEMS, STOP"]
"""

import pickle
import struct
from collections.abc import Iterator
from typing import Any

import numpy as np

from tensor.io import nests

Array = np.ndarray[Any, Any]

_CHUNK_BYTES = 2**20
_MAX_SHORT_LENGTH = 2**32 - 1  # Longer text and bytes need protocol 4.
_BRACKETS: dict[type, tuple[bytes, bytes]] = {
    dict: (pickle.EMPTY_DICT + pickle.MARK, pickle.SETITEMS),
    list: (pickle.EMPTY_LIST + pickle.MARK, pickle.APPENDS),
    tuple: (pickle.MARK, pickle.TUPLE),
}
# Protocol 2 has no bytes. It spells them as `_codecs.encode(text, "latin1")`, with the text between these two.
_ENCODE = pickle.GLOBAL + b"_codecs\nencode\n"
_AS_LATIN1 = pickle.BINUNICODE + struct.pack("<I", 6) + b"latin1" + pickle.TUPLE2 + pickle.REDUCE


class _Opcodes(bytes):
    """Bytes that are a part of the pickle already, and not a value to be spelled."""


def pickled(plain: Any, protocol: int) -> Iterator[bytes]:
    """Returns the pickle's chunks. The arrays are read only as the chunks are taken."""
    return _filled(_Outline(protocol).of(plain), protocol)


class _Outline:
    """Spells a pickle as runs of opcodes, with the arrays whose data go between them."""

    def __init__(self, protocol: int) -> None:
        self._protocol = protocol
        self._opcodes = bytearray(pickle.PROTO + bytes([protocol]))
        self._parts: list[bytearray | Array] = [self._opcodes]
        self._memo: dict[int, tuple[int, Any]] = {}  # It holds each value, so that no other gets the same id.

    def of(self, plain: Any) -> list[bytearray | Array]:
        pending = [iter([plain, _Opcodes(pickle.STOP)])]
        while pending:
            for value in pending[-1]:
                if type(value) is _Opcodes:
                    self._opcodes += value
                elif value is None or type(value) in (bool, int, float):
                    self._opcodes += pickle.dumps(value, 2)[2:-1]  # Without PROTO and STOP.
                elif id(value) in self._memo:
                    self._opcodes += _indexed(pickle.BINGET, pickle.LONG_BINGET, self._memo[id(value)][0])
                else:
                    pending.append(self._container(value) if type(value) in _BRACKETS else self._remembered(value))
                    break
            else:
                pending.pop()
        return self._parts

    def _container(self, value: Any) -> Iterator[Any]:
        opening, closing = _BRACKETS[type(value)]
        yield _Opcodes(opening)
        yield from nests.parts(value)
        yield _Opcodes(closing)

    def _remembered(self, value: Any) -> Iterator[Any]:
        """Yields what spells a value, and notes it in the memo so that it is stored only once."""
        if type(value) is str:
            text = value.encode("utf-8", "surrogatepass")
            self._opcodes += _header(pickle.BINUNICODE, pickle.BINUNICODE8, len(text), self._protocol) + text
        elif type(value) is bytes:
            self._data(np.frombuffer(value, np.uint8))
        elif type(value) is np.ndarray:
            yield from self._array(value)
        elif type(value) is complex:
            yield from (complex, (value.real, value.imag), _Opcodes(pickle.REDUCE))
        elif callable(value):
            self._opcodes += pickle.GLOBAL + f"{value.__module__}\n{value.__name__}\n".encode()
        else:
            function, arguments, *state = value.__reduce_ex__(self._protocol)
            yield from (function, arguments, _Opcodes(pickle.REDUCE))
            if state and state[0] is not None:
                yield from (state[0], _Opcodes(pickle.BUILD))
        self._opcodes += _indexed(pickle.BINPUT, pickle.LONG_BINPUT, len(self._memo))
        self._memo[id(value)] = len(self._memo), value

    def _array(self, array: Array) -> Iterator[Any]:
        empty: Any = np.empty(0).__reduce__()
        reconstruct, placeholders, (version, *_) = empty
        dtype = np.dtype(array.dtype.str)  # Without its metadata, which may be any object.
        is_fortran = False
        yield from (reconstruct, placeholders, _Opcodes(pickle.REDUCE + pickle.MARK))
        yield from (version, array.shape, dtype, is_fortran)
        self._data(array)
        yield _Opcodes(pickle.TUPLE + pickle.BUILD)

    def _data(self, array: Array) -> None:
        """Leaves a gap for an array's bytes, having checked that the protocol can hold them."""
        may_outgrow = self._protocol == 2 and array.nbytes <= _MAX_SHORT_LENGTH < 2 * array.nbytes
        _check_length(_text_length(array) if may_outgrow else array.nbytes, self._protocol)
        self._opcodes = bytearray()
        self._parts += [array, self._opcodes]


def _filled(outline: list[bytearray | Array], protocol: int) -> Iterator[bytes]:
    for part in outline:
        if isinstance(part, bytearray):
            yield bytes(part)
        elif protocol == 2:
            yield from _as_text(part)
        else:
            yield _header(pickle.BINBYTES, pickle.BINBYTES8, part.nbytes, protocol)
            yield from _chunks(part)


def _as_text(array: Array) -> Iterator[bytes]:
    # The text's length comes first and depends on the values, so another thread must not change them meanwhile.
    array = array.copy()
    yield _ENCODE + _header(pickle.BINUNICODE, pickle.BINUNICODE8, _text_length(array), 2)
    for chunk in _chunks(array):
        yield chunk.decode("latin1").encode("utf-8")
    yield _AS_LATIN1


def _text_length(array: Array) -> int:
    """Counts the array's bytes as UTF-8 text, where those above 127 take two."""
    return array.nbytes + sum(int(np.count_nonzero(np.frombuffer(chunk, np.uint8) > 127)) for chunk in _chunks(array))


def _chunks(array: Array) -> Iterator[bytes]:
    """Yields the array's bytes in C order, whatever its strides."""
    length = max(1, min(array.size, _CHUNK_BYTES // array.itemsize))
    runs: Any = np.nditer(array, ("external_loop", "buffered", "zerosize_ok"), order="C", buffersize=length)
    for run in runs:
        yield run.tobytes()


def _header(short: bytes, long: bytes, length: int, protocol: int) -> bytes:
    _check_length(length, protocol)
    return short + struct.pack("<I", length) if length <= _MAX_SHORT_LENGTH else long + struct.pack("<Q", length)


def _check_length(length: int, protocol: int) -> None:
    if length > _MAX_SHORT_LENGTH and protocol < 4:
        raise OverflowError(f"save: a value takes {length} bytes, too many for protocol {protocol}; use protocol=4")


def _indexed(short: bytes, long: bytes, index: int) -> bytes:
    return short + bytes([index]) if index < 256 else long + struct.pack("<I", index)
