"""Tells which lines of a generated program run or raise."""

import ast
import contextlib
import sys
import traceback
from collections.abc import Callable

from sot.codes import is_ours

FILENAME = "<fuzz>"


def line_of(error: BaseException) -> int | None:
    """The innermost of the program's lines in the traceback, if any."""
    lines = [line for frame, line in traceback.walk_tb(error.__traceback__) if frame.f_code.co_filename == FILENAME]
    return lines[-1] if lines else None


def without_line(source: str, line: int) -> str:
    class Remover(ast.NodeTransformer):
        def visit(self, node):
            is_culprit = isinstance(node, ast.stmt) and node.lineno == line and not isinstance(node, ast.FunctionDef)
            return ast.Pass() if is_culprit else self.generic_visit(node)

    return ast.unparse(Remover().visit(ast.parse(source)))


def lines_run(function: Callable[..., object], *args: object) -> int:
    """How many of the program's lines CPython runs in the call."""
    lines = set()

    def note(frame, event, arg):
        if frame.f_code.co_filename != FILENAME or is_ours(frame.f_code):
            return None
        if event == "line":
            lines.add(frame.f_lineno)
        return note

    with contextlib.suppress(Exception):
        sys.settrace(note)
        try:
            function(*args)
        finally:
            sys.settrace(None)
    return len(lines)


def extent_of_capture(translated_lines: int, plain_lines: int) -> str:
    if not translated_lines:
        return "captured"
    return "partly captured" if translated_lines < plain_lines else "not captured"
