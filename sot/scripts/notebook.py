"""The `%%sot` cell magic."""

import ast
import contextlib
from typing import Any

from IPython.core.error import UsageError
from IPython.display import display

from sot.report.explanation import Explanation
from sot.report.journal import recording
from sot.scripts.session import Session
from sot.scripts.toplevel import run_source

_RESULT = "<cell's value>"


def register(shell: Any) -> None:
    def sot(line: str, cell: str) -> Any:
        """Runs the cell with its hot code compiled. `%%sot --explain` also shows what was and what was not."""
        if line.strip() not in ("", "--explain"):
            raise UsageError(f"%%sot takes only --explain, not {line.strip()!r}")
        source = shell.transform_cell(cell)
        filename = shell.compile.cache(source, shell.execution_count)
        tree = shell.transform_ast(ast.parse(source, filename))
        if tree.body and isinstance(last := tree.body[-1], ast.Expr) and not cell.rstrip().endswith(";"):
            tree.body[-1] = ast.copy_location(ast.Assign([ast.Name(_RESULT, ast.Store())], last.value), last)
        with recording() if line.strip() else contextlib.nullcontext() as journal:
            run_source(ast.fix_missing_locations(tree), filename, shell.user_ns, Session(is_explained=bool(journal)))
        if journal:
            display(Explanation(journal, "this cell"))  # type: ignore[no-untyped-call]
        return shell.user_ns.pop(_RESULT, None)

    shell.register_magic_function(sot, "cell")
