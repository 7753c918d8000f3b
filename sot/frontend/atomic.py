"""Calls a C function without letting another thread or a signal handler run when it returns.

CPython looks for those after each call, on entering a Python function and at each jump back. It does not after a
subscript. So in a run of assignments, comparisons and `uninterrupted(f)[a, b]`, nothing else comes between.
"""

import ctypes
from collections.abc import Callable
from typing import Any

_METH_O = 8


class _MethodDef(ctypes.Structure):
    _fields_ = (
        ("name", ctypes.c_char_p),
        ("function", ctypes.c_void_p),
        ("flags", ctypes.c_int),
        ("doc", ctypes.c_char_p),
    )


# A builtin method's `self` and its one argument are just what `PyObject_CallObject` takes.
_APPLY = _MethodDef(b"apply", ctypes.cast(ctypes.pythonapi.PyObject_CallObject, ctypes.c_void_p), _METH_O, None)
ctypes.pythonapi.Py_IncRef(ctypes.py_object(_APPLY))  # The methods point into it, and may outlive this module.
_new_method = ctypes.PYFUNCTYPE(ctypes.py_object, ctypes.c_void_p, ctypes.py_object, ctypes.c_void_p)(
    ("PyCFunction_NewEx", ctypes.pythonapi)
)


class _Subscriptable:
    __slots__ = ("__getitem__",)


def uninterrupted(function: Callable[..., Any]) -> Any:
    """Returns an object whose item for a tuple of arguments is `function(*arguments)`."""
    made: Any = _Subscriptable()
    made.__getitem__ = _new_method(ctypes.addressof(_APPLY), function, None)
    return made
