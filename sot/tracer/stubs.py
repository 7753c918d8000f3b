"""Stubs: code that takes the place of a hot function's own, and passes its arguments to a translation."""

import inspect
import types

# The literal "." stands for the target until the text is compiled.
_TEMPLATE = """
def make({free}):
    def stub({parameters}):
        if False: ({free})
        try:
            return ".".call({arguments})
        except:
            ".".hide_frames()
            raise
"""

_originals: dict[int, tuple[types.CodeType, types.CodeType]] = {}  # By the stub's id. Holding the stub keeps it unique.


def code_of(function: types.FunctionType) -> types.CodeType:
    """The code that the user wrote. Tracing looks through a stub, which may arrive while the function is inlined."""
    code = function.__code__
    return _originals[id(code)][0] if id(code) in _originals else code


def stub(code: types.CodeType, target: object) -> types.CodeType:
    """Code with the same parameters, closure and place, which returns `target.call(...)`."""
    count, end = code.co_argcount, code.co_argcount + code.co_kwonlyargcount
    names, only = code.co_varnames, code.co_posonlyargcount
    star = [f"*{names[end]}"] if code.co_flags & inspect.CO_VARARGS else []
    stars = [f"**{names[end + len(star)]}"] if code.co_flags & inspect.CO_VARKEYWORDS else []
    marker = star or ["*"] * bool(code.co_kwonlyargcount)
    text = _TEMPLATE.format(
        free=", ".join(code.co_freevars),
        parameters=", ".join(
            [*names[:only], *["/"] * bool(only), *names[only:count], *marker, *names[count:end], *stars]
        ),
        arguments=", ".join([*names[:count], *star, *(f"{name}={name}" for name in names[count:end]), *stars]),
    )
    made = compile(text, code.co_filename, "exec", dont_inherit=True)
    for _ in "make", "stub":
        made = next(each for each in made.co_consts if isinstance(each, types.CodeType))
    constants = tuple(target if each == "." else each for each in made.co_consts)
    made = made.replace(
        co_consts=constants, co_name=code.co_name, co_qualname=code.co_qualname, co_firstlineno=code.co_firstlineno
    )
    _originals[id(made)] = code, made
    return made
