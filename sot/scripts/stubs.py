"""Stubs: code that takes the place of a hot function's own, and passes its arguments to a translation."""

import types

from sot import marks
from sot.codes import inner_code, parameter_names, spell_parameters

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


def stub(code: types.CodeType, target: object) -> types.CodeType:
    """Code with the same parameters, closure and place, which returns `target.call(...)`."""
    signature, arguments = map(", ".join, spell_parameters(code, parameter_names(code)))
    text = _TEMPLATE.format(free=", ".join(code.co_freevars), parameters=signature, arguments=arguments)
    made = inner_code(inner_code(compile(text, code.co_filename, "exec", dont_inherit=True)))
    constants = tuple(target if each == "." else each for each in made.co_consts)
    made = made.replace(
        co_consts=constants, co_name=code.co_name, co_qualname=code.co_qualname, co_firstlineno=code.co_firstlineno
    )
    marks.stubs[id(made)] = code, made
    return made
