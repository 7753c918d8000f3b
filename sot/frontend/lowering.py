"""The neutral ops for each of CPython's opcodes."""

import opcode
import operator
from collections.abc import Callable
from typing import Any, NamedTuple

from sot.frontend import intrinsics
from sot.frontend.instruction import Op
from sot.frontend.versions import ITERATOR_SLOTS, LOOP_TAIL_BYTES, NULL_OVER_CALLABLE, VERSION

Ops = tuple[Op, ...]


class Operand(NamedTuple):
    """An instruction's argument, and all that it may refer to."""

    arg: int
    target: int
    keywords: tuple[str, ...]
    consts: tuple[Any, ...]
    names: tuple[str, ...]


def lower(name: str, operand: Operand) -> Ops | None:
    """The ops for the opcode called `name`, or None if it, or this form of it, is unknown."""
    rule = _RULES.get(name)
    return rule(operand) if callable(rule) else rule


def _apply(fn: Callable[..., Any], count: int) -> Op:
    return ("apply", fn, count)


def _opaque(reason: str) -> Ops:
    return (("opaque", reason),)


_POP = ("pop",)
_NULL = ("null",)
_DUP = ("copy", 1)
_SWAP = ("swap", 2)
_NONE = ("const", None)
_TRUTH = _apply(operator.truth, 1)
_IS_NONE = (_NONE, _apply(operator.is_, 2))
_THIRD_TO_TOP = (_SWAP, ("swap", 3))
_SET_ITEM = (*_THIRD_TO_TOP, _apply(operator.setitem, 3), _POP)
_PAIR: Ops = (_NULL,) if NULL_OVER_CALLABLE else (_NULL, _SWAP)

_ASYNC = _opaque("`async` code")
_EXCEPT_STAR = _opaque("`except*`")
_GENERIC = _opaque("type parameters or a `type` statement")
_NAMESPACE = _opaque("a module or class body")
_TEMPLATE = _opaque("a template string")

_ARITHMETIC = "add and floordiv lshift matmul mul mod or pow rshift sub truediv xor"
_BINARY = [getattr(operator, f"__{prefix}{name}__") for prefix in ("", "i") for name in _ARITHMETIC.split()]
_BINARY.append(operator.getitem)
_COMPARISONS = (operator.lt, operator.le, operator.eq, operator.ne, operator.gt, operator.ge)
_CONVERSIONS: dict[int, Op] = {1: _apply(str, 1), 2: _apply(repr, 1), 3: _apply(ascii, 1)}
_FUNCTION_ATTRIBUTES = {16: "__annotate__", 8: "__closure__", 4: "__annotations__", 2: "__kwdefaults__"}
_FUNCTION_ATTRIBUTES[1] = "__defaults__"
_COMMON_CONSTANTS = tuple(getattr(opcode, "_common_constants", ()))
_SPECIAL_METHODS = tuple(getattr(opcode, "_special_method_names", ()))

_UNARY_INTRINSICS: dict[int, Ops] = {
    1: _NAMESPACE,
    2: _NAMESPACE,
    4: _ASYNC,
    5: (_apply(operator.pos, 1),),
    6: (_apply(tuple, 1),),
    **dict.fromkeys(range(7, 12), _GENERIC),
}
_BINARY_INTRINSICS: dict[int, Ops] = {1: _EXCEPT_STAR, **dict.fromkeys(range(2, 6), _GENERIC)}


def _on_slot(name: str) -> Callable[[Operand], Ops]:
    return lambda operand: ((name, operand.arg),)


def _on_two_slots(first: str, second: str) -> Callable[[Operand], Ops]:
    return lambda operand: ((first, operand.arg >> 4), (second, operand.arg & 15))


def _build(fn: Callable[..., Any]) -> Callable[[Operand], Ops]:
    return lambda operand: (_apply(fn, operand.arg),)


def _add(fn: Callable[..., Any], *before: Op) -> Callable[[Operand], Ops]:
    return lambda operand: (*before, ("copy", operand.arg + 1), _SWAP, _apply(fn, 2), _POP)


def _branch(when: bool, *before: Op) -> Callable[[Operand], Ops]:
    return lambda operand: (*before, ("branch", when, operand.target))


def _jump(operand: Operand) -> Ops:
    return (("jump", operand.target),)


def _attribute(name: str, method: int = 0) -> Ops:
    return (("const", name), _apply(getattr, 2), *((*_PAIR, ("unbind",)) if method else ()))


def _special(name: str) -> Ops:
    return (("const", name), _apply(intrinsics.load_special, 2))


def _load_attr(operand: Operand) -> Ops:
    if VERSION < (3, 12):
        return _attribute(operand.names[operand.arg])
    return _attribute(operand.names[operand.arg >> 1], operand.arg & 1)


def _load_super_attr(operand: Operand) -> Ops:
    proxy = (("const", bool(operand.arg & 2)), _apply(intrinsics.load_super, 4))
    return (*proxy, *_attribute(operand.names[operand.arg >> 2], operand.arg & 1))


def _load_global(operand: Operand) -> Ops:
    load = ("load_global", operand.names[operand.arg >> 1])
    if not operand.arg & 1:
        return (load,)
    return (load, _NULL) if NULL_OVER_CALLABLE else (_NULL, load)


def _compare(operand: Operand) -> Ops:
    if VERSION < (3, 13):
        return (_apply(_COMPARISONS[operand.arg >> 4 if VERSION >= (3, 12) else operand.arg], 2),)
    compare = _apply(_COMPARISONS[operand.arg >> 5], 2)
    return (compare, _TRUTH) if operand.arg & 16 else (compare,)


def _format_value(operand: Operand) -> Ops:
    convert = (_CONVERSIONS[operand.arg & 3],) if operand.arg & 3 else ()
    if not operand.arg & 4:
        return (*convert, _apply(format, 1))
    return (*((_SWAP, *convert, _SWAP) if convert else ()), _apply(format, 2))


def _unpack_starred(operand: Operand) -> Ops:
    before, after = operand.arg & 0xFF, operand.arg >> 8
    return (("const", before), ("const", after), _apply(intrinsics.unpack_starred, 3), ("spread", before + 1 + after))


def _function_attributes(operand: Operand) -> Ops:
    return tuple(("function_attr", name) for flag, name in _FUNCTION_ATTRIBUTES.items() if operand.arg & flag)


def _import_name(operand: Operand) -> Ops:
    if VERSION < (3, 15):
        return (("import", operand.names[operand.arg]),)
    return _opaque("a lazy import") if operand.arg & 1 else (("import", operand.names[operand.arg >> 2]),)


def _send(operand: Operand) -> Ops:
    past_end_send = operand.target + (2 if VERSION >= (3, 12) else 0)
    return (("send", ITERATOR_SLOTS + 1, past_end_send),)


# Under the exception lie the handler's saved state, the offset, and `__exit__` in one slot or as a pair.
_EXIT_METHOD: Ops = (("copy", 5), ("copy", 5)) if VERSION >= (3, 14) else (("copy", 4), _NULL)
_EXIT_ARGUMENTS = (("copy", 3), _apply(type, 1), ("copy", 4), _DUP, *_attribute("__traceback__"))

_RULES: dict[str, Ops | Callable[[Operand], Ops | None]] = {
    **dict.fromkeys(("NOP", "RESUME", "NOT_TAKEN", "COPY_FREE_VARS"), ()),
    # The stack
    "POP_TOP": (_POP,),
    "PUSH_NULL": (_NULL,),
    "COPY": lambda operand: (("copy", operand.arg),),
    "SWAP": lambda operand: (("swap", operand.arg),),
    "LOAD_CONST": lambda operand: (("const", operand.consts[operand.arg]),),
    "LOAD_SMALL_INT": lambda operand: (("const", operand.arg),),
    "LOAD_COMMON_CONSTANT": lambda operand: (("const", _COMMON_CONSTANTS[operand.arg]),),
    "LOAD_ASSERTION_ERROR": (("const", AssertionError),),
    # Variables
    **dict.fromkeys(("LOAD_FAST", "LOAD_FAST_CHECK", "LOAD_FAST_BORROW", "LOAD_CLOSURE"), _on_slot("load")),
    "LOAD_FAST_AND_CLEAR": _on_slot("take"),
    "STORE_FAST": _on_slot("store"),
    "DELETE_FAST": _on_slot("delete"),
    "LOAD_FAST_LOAD_FAST": _on_two_slots("load", "load"),
    "LOAD_FAST_BORROW_LOAD_FAST_BORROW": _on_two_slots("load", "load"),
    "STORE_FAST_LOAD_FAST": _on_two_slots("store", "load"),
    "STORE_FAST_STORE_FAST": _on_two_slots("store", "store"),
    "MAKE_CELL": _on_slot("make_cell"),
    "LOAD_DEREF": _on_slot("load_deref"),
    "STORE_DEREF": _on_slot("store_deref"),
    "DELETE_DEREF": _on_slot("delete_deref"),
    "LOAD_GLOBAL": _load_global,
    "STORE_GLOBAL": lambda operand: (("store_global", operand.names[operand.arg]),),
    "DELETE_GLOBAL": lambda operand: (("delete_global", operand.names[operand.arg]),),
    "IMPORT_NAME": _import_name,
    "IMPORT_FROM": lambda operand: (_DUP, ("const", operand.names[operand.arg]), _apply(intrinsics.import_from, 2)),
    # Attributes and items
    "LOAD_ATTR": _load_attr,
    "LOAD_METHOD": lambda operand: _attribute(operand.names[operand.arg], method=1),
    "LOAD_SUPER_ATTR": _load_super_attr,
    "LOAD_SPECIAL": lambda operand: (*_special(_SPECIAL_METHODS[operand.arg]), *_PAIR),
    "STORE_ATTR": lambda operand: (("const", operand.names[operand.arg]), *_THIRD_TO_TOP, _apply(setattr, 3), _POP),
    "DELETE_ATTR": lambda operand: (("const", operand.names[operand.arg]), _apply(delattr, 2), _POP),
    "BINARY_SUBSCR": (_apply(operator.getitem, 2),),
    "BINARY_SLICE": (_apply(slice, 2), _apply(operator.getitem, 2)),
    "STORE_SUBSCR": _SET_ITEM,
    "STORE_SLICE": (_apply(slice, 2), *_SET_ITEM),
    "DELETE_SUBSCR": (_apply(operator.delitem, 2), _POP),
    # Operators
    "UNARY_POSITIVE": (_apply(operator.pos, 1),),
    "UNARY_NEGATIVE": (_apply(operator.neg, 1),),
    "UNARY_INVERT": (_apply(operator.invert, 1),),
    "UNARY_NOT": (_apply(operator.not_, 1),),
    "TO_BOOL": (_TRUTH,),
    "BINARY_OP": lambda operand: (_apply(_BINARY[operand.arg], 2),),
    "COMPARE_OP": _compare,
    "IS_OP": lambda operand: (_apply(operator.is_not if operand.arg else operator.is_, 2),),
    "CONTAINS_OP": lambda operand: (_SWAP, _apply(operator.contains, 2), *[_apply(operator.not_, 1)] * operand.arg),
    "CALL_INTRINSIC_1": lambda operand: _UNARY_INTRINSICS.get(operand.arg),
    "CALL_INTRINSIC_2": lambda operand: _BINARY_INTRINSICS.get(operand.arg),
    # Displays and unpacking
    "BUILD_TUPLE": _build(intrinsics.build_tuple),
    "BUILD_LIST": _build(intrinsics.build_list),
    "BUILD_SET": _build(intrinsics.build_set),
    "BUILD_STRING": _build(intrinsics.build_string),
    "BUILD_SLICE": _build(slice),
    "BUILD_MAP": lambda operand: (_apply(intrinsics.build_dict, 2 * operand.arg),),
    "BUILD_CONST_KEY_MAP": lambda operand: (_apply(intrinsics.build_const_key_dict, operand.arg + 1),),
    "LIST_TO_TUPLE": (_apply(tuple, 1),),
    "LIST_APPEND": _add(list.append),
    "LIST_EXTEND": _add(list.extend),
    "SET_ADD": _add(set.add),
    "SET_UPDATE": _add(set.update),
    "DICT_UPDATE": _add(dict.update, _apply(intrinsics.require_mapping, 1)),
    "DICT_MERGE": _add(intrinsics.merge_keywords),
    "MAP_ADD": lambda operand: (("copy", operand.arg + 2), ("swap", 3), _SWAP, _apply(operator.setitem, 3), _POP),
    "UNPACK_SEQUENCE": lambda operand: (("const", operand.arg), _apply(intrinsics.unpack, 2), ("spread", operand.arg)),
    "UNPACK_EX": _unpack_starred,
    "FORMAT_VALUE": _format_value,
    "FORMAT_SIMPLE": (_apply(format, 1),),
    "FORMAT_WITH_SPEC": (_apply(format, 2),),
    "CONVERT_VALUE": lambda operand: (_CONVERSIONS[operand.arg],),
    # Functions
    "CALL": lambda operand: (("call", operand.arg, operand.keywords),),
    "CALL_KW": lambda operand: (_POP, ("call", operand.arg, operand.keywords)),
    "CALL_FUNCTION_EX": lambda operand: (("call_ex", VERSION >= (3, 14) or bool(operand.arg & 1)),),
    "MAKE_FUNCTION": lambda operand: (("function",), *(_function_attributes(operand) if VERSION < (3, 13) else ())),
    "SET_FUNCTION_ATTRIBUTE": _function_attributes,
    "RETURN_VALUE": (("return",),),
    "RETURN_CONST": lambda operand: (("const", operand.consts[operand.arg]), ("return",)),
    # Jumps and loops
    **dict.fromkeys(("JUMP_FORWARD", "JUMP_BACKWARD", "JUMP_BACKWARD_NO_INTERRUPT"), _jump),
    **{
        f"POP_JUMP{direction}_IF_{test}": rule
        for direction in ("", "_FORWARD", "_BACKWARD")
        for test, rule in (
            ("TRUE", _branch(True)),
            ("FALSE", _branch(False)),
            ("NONE", _branch(True, *_IS_NONE)),
            ("NOT_NONE", _branch(False, *_IS_NONE)),
        )
    },
    "JUMP_IF_TRUE_OR_POP": lambda operand: (_DUP, ("branch", True, operand.target), _POP),
    "JUMP_IF_FALSE_OR_POP": lambda operand: (_DUP, ("branch", False, operand.target), _POP),
    "GET_ITER": (_apply(iter, 1), *[_NULL] * (ITERATOR_SLOTS - 1)),
    "FOR_ITER": lambda operand: (
        ("next", ITERATOR_SLOTS),
        ("end_loop", ITERATOR_SLOTS + 1, operand.target + LOOP_TAIL_BYTES),
    ),
    "POP_ITER": (_POP,) * ITERATOR_SLOTS,
    # Generators
    "RETURN_GENERATOR": (("start_generator",),),
    "YIELD_VALUE": (("yield",),),
    "GET_YIELD_FROM_ITER": (_apply(iter, 1),),
    "SEND": _send,
    "END_SEND": (("swap", ITERATOR_SLOTS + 1), *[_POP] * ITERATOR_SLOTS),
    "CLEANUP_THROW": _opaque("an exception thrown into `yield from`"),
    # Exceptions and `with`
    "RAISE_VARARGS": lambda operand: (("raise", operand.arg),),
    "RERAISE": (("reraise",),),
    "PUSH_EXC_INFO": (("push_exc_info",),),
    "POP_EXCEPT": (("pop_except",),),
    "CHECK_EXC_MATCH": (("copy", 2), _SWAP, _apply(intrinsics.exception_matches, 2)),
    "BEFORE_WITH": (_DUP, *_special("__enter__"), _SWAP, *_special("__exit__"), _SWAP, *_PAIR, ("call", 0, ())),
    "WITH_EXCEPT_START": (*_EXIT_METHOD, *_EXIT_ARGUMENTS, ("call", 3, ())),
    # `match`
    "GET_LEN": (_DUP, _apply(len, 1)),
    "MATCH_SEQUENCE": (_DUP, _apply(intrinsics.is_sequence, 1)),
    "MATCH_MAPPING": (_DUP, _apply(intrinsics.is_mapping, 1)),
    "MATCH_KEYS": (("copy", 2), ("copy", 2), _apply(intrinsics.match_keys, 2)),
    "MATCH_CLASS": lambda operand: (("const", operand.arg), _apply(intrinsics.match_class, 4)),
    # Left to CPython
    "LOAD_BUILD_CLASS": _opaque("a `class` statement"),
    **dict.fromkeys(("CHECK_EG_MATCH", "PREP_RERAISE_STAR"), _EXCEPT_STAR),
    **dict.fromkeys(("BUILD_INTERPOLATION", "BUILD_TEMPLATE"), _TEMPLATE),
    **dict.fromkeys(("GET_AITER", "GET_ANEXT", "GET_AWAITABLE", "END_ASYNC_FOR"), _ASYNC),
    **dict.fromkeys(("BEFORE_ASYNC_WITH", "ASYNC_GEN_WRAP"), _ASYNC),
    **dict.fromkeys(("LOAD_NAME", "STORE_NAME", "DELETE_NAME", "LOAD_LOCALS", "LOAD_CLASSDEREF"), _NAMESPACE),
    **dict.fromkeys(("LOAD_FROM_DICT_OR_DEREF", "LOAD_FROM_DICT_OR_GLOBALS"), _NAMESPACE),
    **dict.fromkeys(("SETUP_ANNOTATIONS", "IMPORT_STAR", "PRINT_EXPR"), _NAMESPACE),
}
