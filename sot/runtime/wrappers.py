"""Writes the function that users call: it has the original's parameters, so CPython binds the arguments."""

import functools
import types
from typing import Any

from sot.codes import GENERATED, inner_code, parameter_names, spell_parameters
from sot.frontend import per_code
from sot.marks import WRAPPER_CELLS, code_of
from sot.signals import Signal


class ABSENT:
    """Stands for each default, which is read from the original at every call. A class pickles by reference."""


# `Dispatcher` says which way each call goes. `(result := site.first)()` is quicker than `site.first()`, which looks
# for a method first.
_TEMPLATE = """
def make(function, site):
    def wrapper({signature}):
        if site.rest and {no_array_arrives}next(site.rest, False):
            {short_cut}
            {inner_defaults}
            return function({forwarded})
        {defaults}
        lap = None if next(site.stint, False) else site.begin({parameters})
        try:
            if lap is None or lap.is_compiled:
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
        finally:
            if lap is not None:
                site.end(lap)
"""


def wrap(function: types.FunctionType, site: Any) -> types.FunctionType:
    defaults, keywords = len(function.__defaults__ or ()), tuple(function.__kwdefaults__ or ())
    made = _wrapper_codes(code := code_of(function))
    if (template := made.get((defaults, keywords))) is None:
        template = made[defaults, keywords] = _compile(_source(code, defaults, keywords), parameter_names(code))
    cells = types.CellType(function), types.CellType(site)
    wrapper = types.FunctionType(template, _GLOBALS, function.__name__, (ABSENT,) * defaults, cells)
    wrapper.__qualname__, wrapper.__kwdefaults__ = function.__qualname__, dict.fromkeys(keywords, ABSENT) or None
    return wrapper


_GLOBALS = {"ABSENT": ABSENT, "Signal": Signal}


def site_of(wrapper: types.FunctionType) -> Any:
    assert wrapper.__closure__
    return wrapper.__closure__[1].cell_contents


@per_code
def _wrapper_codes(code: types.CodeType) -> dict[tuple[int, tuple[str, ...]], types.CodeType]:
    """By which parameters have defaults. A callee is wrapped at each call, so this must be quick."""
    return {}


@functools.lru_cache(maxsize=1024)
def _compile(source: str, names: tuple[str, ...]) -> types.CodeType:
    """The text uses names of our own. The user's are put into the code object afterwards, so they stay data."""
    real = {f"a{index}": name for index, name in enumerate(names)}

    def renamed(constant: object) -> object:
        return tuple(map(renamed, constant)) if type(constant) is tuple else real.get(constant, constant)  # type: ignore[call-overload]

    code = inner_code(inner_code(compile(source, GENERATED, "exec")))
    variables = *names, ".lap", ".result", ".args"
    return code.replace(co_varnames=variables, co_freevars=WRAPPER_CELLS, co_consts=tuple(map(renamed, code.co_consts)))


def _source(code: types.CodeType, positional_defaults: int, keyword_defaults: tuple[str, ...]) -> str:
    names, count, end = parameter_names(code), code.co_argcount, code.co_argcount + code.co_kwonlyargcount
    own = [f"a{index}" for index in range(len(names))]
    signature, forwarded = spell_parameters(code, own)
    optional = range(max(count - positional_defaults, 0), count)
    defaults = {own[at]: f"function.__defaults__[{at - count}]" for at in optional}
    defaults |= {
        own[at]: f"function.__kwdefaults__[{own[at]!r}]" for at in range(count, end) if names[at] in keyword_defaults
    }
    given = [each for each in forwarded if each.partition("=")[0] not in defaults]
    all_absent = " and ".join(f"{name} is ABSENT" for name in defaults)
    filling = [f"if {name} is ABSENT: {name} = {value}" for name, value in defaults.items()]
    return _TEMPLATE.format(
        signature=", ".join(signature),
        short_cut=f"if {all_absent}: return function({', '.join(given)})" if defaults else "pass",
        defaults="\n        ".join(filling),
        inner_defaults="\n            ".join(filling),
        no_array_arrives="".join(f"type({name}) is not site.wakes and " for name in own[:end] if name not in defaults),
        parameters=", ".join(own),
        release="; ".join(f"del {name}" for name in own),
        forwarded=", ".join(forwarded),
    )
