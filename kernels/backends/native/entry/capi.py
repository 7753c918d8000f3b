"""What generated code knows of CPython's and NumPy's C interfaces."""

import ctypes
import functools
import sys
from typing import Any

import numpy as np

from sot_kernels.backends.native.llvm import jit
from sot_kernels.backends.native.llvm.module import Function
from sot_kernels.backends.native.llvm.values import Type, Value
from sot_kernels.backends.native.objects import probes

# Offsets in bytes. `check_layout` compares them with live objects.
OBJECT_TYPE = 8
SCALAR_VALUE = 16  # Of a Python float or complex, and of a NumPy scalar.
TUPLE_ITEMS = tuple.__basicsize__
ARRAY_DATA, ARRAY_RANK, ARRAY_SHAPE, ARRAY_STRIDES, ARRAY_DTYPE, ARRAY_FLAGS = 16, 24, 32, 40, 56, 64
DTYPE_KIND, DTYPE_BYTE_ORDER, DTYPE_NUMBER, DTYPE_SIZE, DTYPE_METADATA = 24, 26, 28, 40, 56
ALIGNED, WRITEABLE, WARNS_ON_WRITE = 0x100, 0x400, 1 << 31
SWAPPED = ord(">" if sys.byteorder == "little" else "<")

_FASTCALL = 0x80
_NUMPY_FUNCTIONS = {"PyArray_Scalar": 60, "PyArray_NewFromDescr": 94, "PyArray_SetBaseObject": 282}
_UFUNC_FUNCTIONS = {"PyUFunc_getfperr": 28}


def call(fn: Function, result: Type, name: str, *args: Value) -> Value:
    return fn.call(result, name, *args, address=_address(name))


def run(fn: Function, name: str, *args: Value) -> None:
    fn.run(name, *args, address=_address(name))


@functools.cache
def _address(name: str) -> int:
    numpy: Any = np._core._multiarray_umath  # type: ignore[attr-defined]
    if name in _NUMPY_FUNCTIONS:
        return _in_table(numpy._ARRAY_API, _NUMPY_FUNCTIONS[name])
    if name in _UFUNC_FUNCTIONS:
        return _in_table(numpy._UFUNC_API, _UFUNC_FUNCTIONS[name])
    return jit.address_of(ctypes.pythonapi[name])


def _in_table(capsule: object, index: int) -> int:
    return _word(capsule_pointer(capsule, None) + 8 * index)


def capsule_pointer(capsule: object, name: bytes | None) -> int:
    """Returns the address that a capsule holds. Raises ValueError if the capsule has another name."""
    signature = ctypes.PYFUNCTYPE(ctypes.c_void_p, ctypes.py_object, ctypes.c_char_p)
    return int(signature(("PyCapsule_GetPointer", ctypes.pythonapi))(capsule, name))


class _MethodDefinition(ctypes.Structure):
    _fields_ = (("name", ctypes.c_char_p), ("code", ctypes.c_void_p), ("flags", ctypes.c_int), ("doc", ctypes.c_char_p))


def builtin_function(library: jit.Library, name: str, constants: list[object]) -> object:
    """A Python function whose body is `PyObject *name(PyObject *constants, PyObject **args, Py_ssize_t count)`."""
    definition = _MethodDefinition(b"graph", library[name], _FASTCALL, None)
    signature = ctypes.PYFUNCTYPE(ctypes.py_object, ctypes.c_void_p, ctypes.py_object, ctypes.c_void_p)
    # The garbage collector cannot see into an ndarray. So these two last until the function is freed, rather than
    # until it is found to be garbage, when a finalizer may still call it.
    kept = np.fromiter((definition, library), object)
    return signature(("PyCFunction_NewEx", ctypes.pythonapi))(ctypes.addressof(definition), (*constants, kept), None)


def _word(address: int) -> int:
    return ctypes.c_int64.from_address(address).value


@functools.cache
def check_layout() -> bool:
    """Whether the offsets above are those of this build of Python and NumPy."""
    array = np.zeros((3, 5), np.int16)
    number, items, at, dtype = 1.5, (array,), id(array), id(array.dtype)
    return (
        ctypes.sizeof(ctypes.c_void_p) == 8
        and _word(at + OBJECT_TYPE) == id(np.ndarray)
        and ctypes.c_double.from_address(id(number) + SCALAR_VALUE).value == number
        and _word(id(items) + TUPLE_ITEMS) == at
        and (_word(at + ARRAY_DATA), _word(at + ARRAY_DTYPE)) == (array.ctypes.data, dtype)
        and ctypes.c_int.from_address(at + ARRAY_RANK).value == array.ndim
        and ctypes.c_int.from_address(at + ARRAY_FLAGS).value == array.flags.num
        and (_word(_word(at + ARRAY_SHAPE)), _word(_word(at + ARRAY_STRIDES))) == (array.shape[0], array.strides[0])
        and ctypes.c_int.from_address(dtype + DTYPE_NUMBER).value == array.dtype.num
        and ctypes.c_char.from_address(dtype + DTYPE_BYTE_ORDER).value == b"="
        and ctypes.c_char.from_address(dtype + DTYPE_KIND).value == b"i"
        and (_word(dtype + DTYPE_SIZE), _word(dtype + DTYPE_METADATA)) == (array.itemsize, 0)
        and probes.knows_public_layouts()
    )
