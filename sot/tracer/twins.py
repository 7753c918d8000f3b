"""Guards on a function's code. Each copy that cloudpickle makes of a function has a new code object, a twin."""

import types

from sot.tracer.guards import Guards
from sot.tracer.values import Value


def is_twin(code: types.CodeType, other: types.CodeType) -> bool:
    is_same_place = code.co_filename == other.co_filename and code.co_qualname == other.co_qualname
    return code is other or (is_same_place and code == other)


def require_code(guards: Guards, function: Value, code: types.CodeType) -> None:
    guards.require("{0}.__code__ is {1} or {2}({0}.__code__, {1})", function, code, is_twin)
