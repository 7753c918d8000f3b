"""Writes the function that users call: it has the original's parameters, so CPython binds the arguments."""

import functools
import inspect
import types
from typing import Any

from sot.runtime.versions import MISS, PLAIN
from sot.tracer.exits import Signal

ABSENT = object()  # Stands for each default, which is read from the original at every call.

_TEMPLATE = """
def make(function, site):
    def wrapper({signature}):
        {defaults}
        result = site.first(function, {parameters})
        if type(result) is not Signal:
            return result
        if result is not PLAIN:
            args = [{parameters}]
            {release}
            result = site.proceed(result, function, args)
            if result is not MISS:
                return result
            [{parameters}] = args
        return function({forwarded})
    return wrapper
"""


def wrap(function: types.FunctionType, site: Any) -> types.FunctionType:
    code = function.__code__
    optional = len(function.__defaults__ or ())
    keywords = tuple(function.__kwdefaults__ or ())
    wrapper: types.FunctionType = _factory(code.co_varnames[: _count(code)], *_shape(code), optional, keywords)(
        function, site
    )
    wrapper.__qualname__ = function.__qualname__
    return wrapper


def _count(code: types.CodeType) -> int:
    return (
        code.co_argcount
        + code.co_kwonlyargcount
        + bool(code.co_flags & inspect.CO_VARARGS)
        + bool(code.co_flags & inspect.CO_VARKEYWORDS)
    )


def _shape(code: types.CodeType) -> tuple[int, int, int, bool]:
    return code.co_posonlyargcount, code.co_argcount, code.co_kwonlyargcount, bool(code.co_flags & inspect.CO_VARARGS)


@functools.lru_cache(maxsize=1024)
def _factory(
    names: tuple[str, ...],
    only: int,
    count: int,
    keyword_count: int,
    has_star: bool,
    optional: int,
    keywords: tuple[str, ...],
) -> Any:
    """The text uses names of our own. The user's are put into the code object afterwards, so they stay data."""
    own = [f"a{index}" for index in range(len(names))]
    end = count + keyword_count
    defaults = {
        own[index]: f"function.__defaults__[{index - count}]" for index in range(max(count - optional, 0), count)
    }
    defaults |= {
        own[index]: f"function.__kwdefaults__[NAMES[{index}]]"
        for index in range(count, end)
        if names[index] in keywords
    }
    written = [f"{name}=ABSENT" if name in defaults else name for name in own[:end]]
    star, extra = [f"*{own[end]}"] if has_star else [], [f"**{name}" for name in own[end + has_star :]]
    signature = [
        *written[:only],
        *["/"] * bool(only),
        *written[only:count],
        *(star or ["*"] * bool(keyword_count)),
        *written[count:],
        *extra,
    ]
    by_name = ["**{" + ", ".join(f"NAMES[{index}]: {own[index]}" for index in range(count, end)) + "}"] * bool(
        keyword_count
    )
    source = _TEMPLATE.format(
        signature=", ".join(signature),
        defaults="\n        ".join(f"if {name} is ABSENT: {name} = {value}" for name, value in defaults.items()),
        parameters=", ".join(own),
        release="; ".join(f"del {name}" for name in own),
        forwarded=", ".join([*own[:count], *star, *by_name, *extra]),
    )
    scope: dict[str, Any] = {"ABSENT": ABSENT, "MISS": MISS, "PLAIN": PLAIN, "Signal": Signal, "NAMES": names}
    exec(compile(source, "<sot>", "exec"), scope)
    make = scope["make"]
    inner = next(each for each in make.__code__.co_consts if isinstance(each, types.CodeType))
    renamed = inner.replace(co_varnames=(*names, ".result", ".args"), co_freevars=(".function", ".site"))
    keyword_defaults = dict.fromkeys(keywords, ABSENT) or None

    def build(function: types.FunctionType, site: Any) -> types.FunctionType:
        wrapper = types.FunctionType(
            renamed, scope, function.__name__, (ABSENT,) * optional, (types.CellType(function), types.CellType(site))
        )
        wrapper.__kwdefaults__ = keyword_defaults
        return wrapper

    return build
