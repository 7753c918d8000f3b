"""Turns a Python function that emits code into a native function that all graphs share.

    @helper(BOOL)
    def is_longer(fn: Function, items: Value, limit: int) -> None:
        fn.ret(SIZE.get(items) > limit)

`is_longer(fn, items, 3)` then emits only a call. The Values among the arguments, also those inside named tuples, are
the native function's parameters, and it is specialised for all the rest. Each is a library of its own, so LLVM compiles
only those that a graph needs, beside that graph, and no later graph pays for them again.
"""

import datetime
import hashlib
import types
from collections.abc import Callable, Hashable, Iterator
from typing import Any, Concatenate, NamedTuple, ParamSpec

import numpy as np

from sot_kernels.backends.native.llvm import jit
from sot_kernels.backends.native.llvm.module import Function, Import, Module
from sot_kernels.backends.native.llvm.target import host
from sot_kernels.backends.native.llvm.values import Type, Value
from sot_kernels.backends.native.objects import probes
from sot_kernels.backends.native.objects.layouts import SHARED_INTS
from sot_kernels.backends.native.runtime.linking import UNOPTIMIZED, permanent
from sot_kernels.ir.graph import Surprise
from sot_kernels.ir.objects import ABSENT, ATOMS

P = ParamSpec("P")

_LASTING: dict[str, object] = {
    **{cls.__name__: cls for cls in (object, int, float, str, tuple, list, set, frozenset)},
    **{cls.__name__: cls for cls in (np.int64, np.float64, np.ndarray, datetime.datetime)},
    **{cls.__name__: cls for cls in (types.CellType, StopIteration, Surprise)},
    "absent": ABSENT,
    "none": None,
    "true": True,
    "false": False,
    "atoms": tuple(sorted(ATOMS, key=lambda cls: (cls.__module__, cls.__name__))),
    "characters": tuple(map(chr, range(256))),
    "empty": (),
    "shared_ints": tuple(SHARED_INTS),
    "object_new": object.__new__,
}


def lasting(fn: Function, name: str) -> Value:
    """Returns a borrowed reference to one of the objects above, which the linker supplies."""
    return fn.symbol(f"sot_the_{name}", id(_LASTING[name]))


class _Helper(NamedTuple):
    emit: Callable[..., None]
    result: Type
    is_cold: bool

    @property
    def name(self) -> str:
        return f"sot_{self.emit.__name__.strip('_')}"


def helper(
    result: Type, *, is_cold: bool = False
) -> Callable[[Callable[Concatenate[Function, P], None]], Callable[Concatenate[Function, P], Value]]:
    """Returns the decorator. A helper may call itself, with arguments of the same form. A cold one is not optimised."""

    def decorate(emit: Callable[..., None]) -> Callable[..., Value]:
        this = _Helper(emit, result, is_cold)

        def call(fn: Function, *args: Any) -> Value:
            if this in fn.module.known:
                return fn.call(result, this.name, *_values(args))
            symbol, library = _library(this, tuple(map(_form, args)), probes.knows_private_layouts())
            return fn.call(result, symbol, *_values(args), address=Import(library, this.name))

        return call

    return decorate


@permanent
def _library(this: _Helper, forms: tuple[Hashable, ...], knows_layouts: bool) -> tuple[str, jit.Library]:
    """Returns a name that stands for this very code, since graphs with equal text share their machine code."""
    module = Module(host())
    module.known[this] = this.name
    fn = Function(module, this.result, list(_types(forms)))
    params = iter(fn.params)
    this.emit(fn, *(_filled(form, params) for form in forms))
    fn.make_tail_calls()
    module.define(fn, this.name, exported=True, attributes=UNOPTIMIZED if this.is_cold else "")
    digest = hashlib.sha256(str(module).encode()).hexdigest()[:12]
    return f"{this.name}_{digest}", jit.Library(module, [this.name])


def _mapped(function: Callable[[Any], Any], group: tuple[Any, ...]) -> Any:
    return getattr(type(group), "_make", tuple)(map(function, group))


def _values(arg: Any) -> Iterator[Value]:
    if isinstance(arg, Value):
        yield arg
    elif isinstance(arg, tuple):
        for each in arg:
            yield from _values(each)


def _form(arg: Any) -> Any:
    """Returns the argument with a Type in place of each Value."""
    return arg.type if isinstance(arg, Value) else _mapped(_form, arg) if isinstance(arg, tuple) else arg


def _types(form: Any) -> Iterator[Type]:
    if isinstance(form, Type):
        yield form
    elif isinstance(form, tuple):
        for each in form:
            yield from _types(each)


def _filled(form: Any, params: Iterator[Value]) -> Any:
    if isinstance(form, Type):
        return next(params)
    return _mapped(lambda each: _filled(each, params), form) if isinstance(form, tuple) else form
