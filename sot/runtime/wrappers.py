"""Writes the function that users call: it has the original's parameters, so CPython binds the arguments."""

import functools
import inspect
import types
from typing import Any, NamedTuple

from sot.tracer.calls import WRAPPER_CELLS
from sot.tracer.exits import Signal


class ABSENT:
    """Stands for each default, which is read from the original at every call. A class pickles by reference."""


# While calls gain nothing, a run of them goes straight to the function: see `Entry.note_gain`.
# `(result := site.first)()` is quicker than `site.first()`, which looks for a method first.
_TEMPLATE = """
def make(function, site):
    def wrapper({signature}):
        if site.rest and {no_array_arrives}next(site.rest, False):
            {short_cut}
            {defaults}
        else:
            {defaults}
            result = (result := site.first)(function, {parameters})
            if type(result) is not Signal:
                return result
            args = [{parameters}]
            {release}
            result = site.proceed(result, function, args)
            if result is not site.miss:
                return result
            [{parameters}] = args
        return function({forwarded})
"""


class _Signature(NamedTuple):
    names: tuple[str, ...]  # Positional, keyword-only, then those with stars.
    positional_only: int
    positional: int
    keyword_only: int
    has_star: bool
    defaults: int
    keyword_defaults: tuple[str, ...]


def wrap(function: types.FunctionType, site: Any) -> types.FunctionType:
    code = function.__code__
    has_star, has_stars = (bool(code.co_flags & flag) for flag in (inspect.CO_VARARGS, inspect.CO_VARKEYWORDS))
    names = code.co_varnames[: code.co_argcount + code.co_kwonlyargcount + has_star + has_stars]
    counts = code.co_posonlyargcount, code.co_argcount, code.co_kwonlyargcount
    defaults, keywords = len(function.__defaults__ or ()), tuple(function.__kwdefaults__ or ())
    template = _code(_Signature(names, *counts, has_star, defaults, keywords))
    cells = types.CellType(function), types.CellType(site)
    wrapper = types.FunctionType(template, _GLOBALS, function.__name__, (ABSENT,) * defaults, cells)
    wrapper.__qualname__, wrapper.__kwdefaults__ = function.__qualname__, dict.fromkeys(keywords, ABSENT) or None
    return wrapper


_GLOBALS = {"ABSENT": ABSENT, "Signal": Signal}


def site_of(wrapper: types.FunctionType) -> Any:
    assert wrapper.__closure__
    return wrapper.__closure__[1].cell_contents


@functools.lru_cache(maxsize=1024)
def _code(signature: _Signature) -> types.CodeType:
    """The text uses names of our own. The user's are put into the code object afterwards, so they stay data."""
    real = {f"a{index}": name for index, name in enumerate(signature.names)}

    def renamed(constant: object) -> object:
        return tuple(map(renamed, constant)) if type(constant) is tuple else real.get(constant, constant)  # type: ignore[call-overload]

    code = compile(_source(signature, real), "<sot>", "exec")
    for _ in "make", "wrapper":
        code = next(each for each in code.co_consts if isinstance(each, types.CodeType))
    variables = *signature.names, ".result", ".args"
    return code.replace(co_varnames=variables, co_freevars=WRAPPER_CELLS, co_consts=tuple(map(renamed, code.co_consts)))


def _source(signature: _Signature, real: dict[str, str]) -> str:
    own, only, count = list(real), signature.positional_only, signature.positional
    end = count + signature.keyword_only
    optional = range(max(count - signature.defaults, 0), count)
    defaults = {own[index]: f"function.__defaults__[{index - count}]" for index in optional}
    defaults |= {
        name: f"function.__kwdefaults__[{name!r}]"
        for name in own[count:end]
        if real[name] in signature.keyword_defaults
    }
    star = [f"*{own[end]}"] if signature.has_star else []
    stars = [f"**{name}" for name in own[end + signature.has_star :]]
    keyword_marker = star or ["*"] * bool(signature.keyword_only)
    forwarded = [*own[:count], *star, *(f"{name}={name}" for name in own[count:end]), *stars]
    given = [each for each in forwarded if each.partition("=")[0] not in defaults]
    all_absent = " and ".join(f"{name} is ABSENT" for name in defaults)
    return _TEMPLATE.format(
        signature=", ".join(
            [*own[:only], *["/"] * bool(only), *own[only:count], *keyword_marker, *own[count:end], *stars]
        ),
        short_cut=f"if {all_absent}: return function({', '.join(given)})" if defaults else "pass",
        defaults="\n            ".join(f"if {name} is ABSENT: {name} = {value}" for name, value in defaults.items()),
        no_array_arrives="".join(f"type({name}) is not site.wakes and " for name in own[:end] if name not in defaults),
        parameters=", ".join(own),
        release="; ".join(f"del {name}" for name in own),
        forwarded=", ".join(forwarded),
    )
