"""Puts a version's guards into the user's own words."""

import re
import reprlib
import types
from typing import Any

import numpy as np

from sot.frontend import decode

_LONGEST_MEANING = 200
_NAME = re.compile(r"\b[avc]\d+\b|\bstate\[\(\d+\)\]|\bfunction\.__closure__\[\(\d+\)\]")
_SIMPLER = {
    r"[\w.]+\.__(?:globals|builtins)__\['(\w+)'\]": r"\1",
    r"\.__dict__\['(\w+)'\]": r".\1",
    r"\.cell_contents\b": "",
    r"(?<![\w)\]])\((-?\d+|True|False|None)\)": r"\1",
}
_QUOTED = re.compile(r"'[^']*'")
_PRIVATE = re.compile(r"\b[avc]\d+\b|\bstate\b(?=[\[,])|\bfunction\b|__\w+__")


class Spelling:
    """Knows what the names in a version's text stand for, given its constants and the guards so far."""

    def __init__(self, code: types.CodeType, constants: dict[str, Any], guards: list[tuple[str, str]]) -> None:
        names = decode(code).names
        self._meanings = {f"a{index}": name for index, name in enumerate(names)}
        self._meanings |= {f"state[({index})]": name for index, name in enumerate(names)}
        self._meanings |= {f"function.__closure__[({index})]": name for index, name in enumerate(code.co_freevars)}
        self._subjects = self._meanings.copy()  # For each variable, the nearest thing to it that the user would know.
        for name, value in constants.items():
            if type(value) in (str, float, tuple):
                self._meanings[name] = reprlib.repr(value)
            elif type(value) in (type, types.ModuleType, types.BuiltinFunctionType, np.ufunc):
                self._meanings[name] = value.__name__
            elif isinstance(value, np.dtype):
                self._meanings[name] = str(value)
        for variable, expression in guards:
            if variable:
                self._meanings[variable] = text = self._simplified(expression)[:_LONGEST_MEANING]
                self._subjects[variable] = text if _is_plain(text) else self._subject(expression)

    def renamed(self, text: str) -> str:
        return _NAME.sub(lambda name: self._meanings.get(name[0], name[0]), text)

    def of_guard(self, condition: str) -> str:
        """Returns the condition if it can be written with the user's names, and otherwise what it is about."""
        text = self._simplified(condition)
        if _is_plain(text):
            return text
        return self._subject(condition) or "a value in the middle of this line, such as a loop's range"

    def _simplified(self, expression: str) -> str:
        text = self.renamed(self.renamed(expression))  # The first pass may complete a name, such as that of a cell.
        for pattern, replacement in _SIMPLER.items():
            text = re.sub(pattern, replacement, text)
        return text

    def _subject(self, expression: str) -> str:
        return next(filter(None, map(self._subjects.get, _NAME.findall(expression))), "")


def _is_plain(text: str) -> bool:
    return not _PRIVATE.search(_QUOTED.sub("", text))
