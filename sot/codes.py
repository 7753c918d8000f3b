"""What a code object tells of itself. The command uses this before it loads NumPy or the tracer."""

import enum
import functools
import inspect
import os
import sys
import types
from collections.abc import Callable, Iterator, Sequence
from typing import Any, TypeVar

import sot_kernels

F = TypeVar("F", bound=Callable[..., Any])

# The file name of the frames that stand between the user's own. `warnings` and `logging` step over those whose name has
# these two words when they count a `stacklevel`.
GENERATED = "<sot: hidden like importlib._bootstrap>"
CALL_FROM_GRAPH = "<call from a graph>"  # The name of a frame that stands for one of the user's lines.

_ROOT = os.path.dirname(os.path.dirname(__file__))
_OURS = os.path.join(_ROOT, "sot", ""), os.path.join(sot_kernels.__path__[0], ""), GENERATED
_EXTENSION = os.path.join(_ROOT, "tensor", "")
_STANDARD = os.path.join(os.path.dirname(types.__file__), ""), "<frozen"
# The compiler's own dependencies are among these, or it could find them hot and come to compile itself.
_LIBRARIES = ("numpy", "sot", "sot_kernels", "bytecode", "llvmlite")
_MANY_MODULES = 30
_SUSPENDS = inspect.CO_GENERATOR | inspect.CO_COROUTINE | inspect.CO_ASYNC_GENERATOR


class Origin(enum.Enum):
    """Whose code it is. A package's code is always traced and wrapped for a function of that same package."""

    LIBRARY = enum.auto()  # The standard library, NumPy, sot or its tools: inlined or called, and never wrapped.
    EXTENSION = enum.auto()  # Our own array library: inlined, or wrapped at a break.
    LARGE = enum.auto()  # pandas, matplotlib, SciPy and the like: called.
    INSTALLED = enum.auto()  # A small package, which may be the user's own: inlined, or else called.
    USER = enum.auto()


def origin(code: types.CodeType, global_names: dict[str, Any]) -> Origin:
    module = global_names.get("__name__")
    return _origin(code.co_filename, module if type(module) is str else "", len(sys.modules))


@functools.lru_cache(maxsize=1024)
def _origin(filename: str, module: str, loaded: int) -> Origin:
    """`loaded` only makes it look again after an import, which may have made the package large."""
    if filename.startswith(_EXTENSION):
        return Origin.EXTENSION
    is_package = _is_in_site_packages(filename)
    is_standard = is_installed(filename) and not is_package
    is_test = package_of(module) == "test" or ".tests." in module
    if (is_standard or package_of(module) in _LIBRARIES or filename.startswith(_OURS)) and not is_test:
        return Origin.LIBRARY
    if is_package and not is_test and _is_large(package_of(module), loaded):
        return Origin.LARGE
    return Origin.INSTALLED if is_package or is_standard else Origin.USER


def is_installed(filename: str) -> bool:
    """Returns whether the file belongs to the standard library or to an installed package."""
    return filename.startswith(_STANDARD) or _is_in_site_packages(filename)


def _is_in_site_packages(filename: str) -> bool:
    return "site-packages" in filename or "dist-packages" in filename


@functools.lru_cache(maxsize=256)
def _is_large(package: str, loaded: int) -> bool:
    return sum(package_of(name) == package for name in list(sys.modules)) >= _MANY_MODULES


def home_of(function: types.FunctionType) -> str:
    """Returns the name of the package that a function belongs to, or that of the object which it calls for us."""
    names = function.__globals__
    return package_of(
        function.__module__ if is_ours(function.__code__) else names.get("__package__") or names.get("__name__")
    )


def origin_of(function: types.FunctionType) -> Origin:
    return origin(function.__code__, function.__globals__)


def is_ours(code: types.CodeType) -> bool:
    return code.co_filename.startswith(_OURS) or code.co_name == CALL_FROM_GRAPH


def registry_of(module: str) -> dict[Any, Any]:
    """Returns the record of the warnings that the module of this name has shown."""
    found = sys.modules.get(module)
    names = vars(found) if type(found) is types.ModuleType else _names_of_unknown(module)
    registry: dict[Any, Any] = names.setdefault("__warningregistry__", {})
    return registry


@functools.cache
def _names_of_unknown(module: str) -> dict[str, Any]:
    return {}


def hidden(function: F) -> F:
    """Marks one of our functions that calls the user's code, so that a `stacklevel` does not count its frame."""
    function.__code__ = function.__code__.replace(co_filename=GENERATED)
    return function


def package_of(module: object) -> str:
    """Given a module's name, which could be any object."""
    return module.partition(".")[0] if type(module) is str else ""


def is_plain_function(code: types.CodeType) -> bool:
    """Not a module, a class body, a generator or a coroutine."""
    return bool(code.co_flags & inspect.CO_OPTIMIZED) and not code.co_flags & _SUSPENDS


def is_twin(code: types.CodeType, other: types.CodeType) -> bool:
    """Each copy that cloudpickle makes of a function has a new code object, which does the same."""
    is_same_place = code.co_filename == other.co_filename and code.co_qualname == other.co_qualname
    return code is other or (is_same_place and code == other)


def inner_code(code: types.CodeType) -> types.CodeType:
    """Of the first function that it defines."""
    return next(each for each in code.co_consts if isinstance(each, types.CodeType))


def names_in(code: types.CodeType) -> Iterator[str]:
    """Yields the globals and attributes that it mentions, and those of the functions and comprehensions inside it."""
    yield from code.co_names
    for constant in code.co_consts:
        if type(constant) is types.CodeType:
            yield from names_in(constant)


def parameter_names(code: types.CodeType) -> tuple[str, ...]:
    """Positional, keyword-only, then those with stars."""
    stars = sum(bool(code.co_flags & flag) for flag in (inspect.CO_VARARGS, inspect.CO_VARKEYWORDS))
    return code.co_varnames[: code.co_argcount + code.co_kwonlyargcount + stars]


def spell_parameters(code: types.CodeType, names: Sequence[str]) -> tuple[list[str], list[str]]:
    """Under these names: the parts of a signature like the code's, and the arguments that pass them all on."""
    only, count, end = code.co_posonlyargcount, code.co_argcount, code.co_argcount + code.co_kwonlyargcount
    star = [f"*{names[end]}"] if code.co_flags & inspect.CO_VARARGS else []
    stars = [f"**{name}" for name in names[end + len(star) :]]
    marker = star or ["*"] * (end > count)
    signature = [*names[:only], *["/"] * bool(only), *names[only:count], *marker, *names[count:end], *stars]
    return signature, [*names[:count], *star, *(f"{name}={name}" for name in names[count:end]), *stars]


def callback_in(argument: object) -> types.FunctionType | None:
    """Returns the function that calling this argument would run, if that is plain to see."""
    if type(argument) is functools.partial:
        argument = argument.func
    if type(argument) is types.MethodType:
        argument = argument.__func__
    return argument if type(argument) is types.FunctionType else None
