"""Quotes the user's source."""

import ast
import linecache
import textwrap
import warnings
from types import CodeType

from sot.frontend import Instruction

_LONGEST_QUOTE = 60


def call_text(code: CodeType, instruction: Instruction) -> str:
    """Returns what the instruction calls, as the source spells it, or else its whole expression. It may be empty."""
    first, last, start, end = instruction.native.position
    if not (first and last) or start is None or end is None:
        return ""
    lines = [linecache.getline(code.co_filename, number).encode() for number in range(first, last + 1)]
    lines[-1] = lines[-1][:end]
    lines[0] = lines[0][start:]
    try:
        with warnings.catch_warnings(action="ignore"):
            expression = ast.parse(b"(" + b"".join(lines) + b"\n)", mode="eval").body
    except (SyntaxError, ValueError):  # It is a statement, or the file has changed.
        return ""
    text = ast.unparse(expression.func if isinstance(expression, ast.Call) else expression)
    return "" if text == "()" else textwrap.shorten(text, _LONGEST_QUOTE, placeholder=" ...")
