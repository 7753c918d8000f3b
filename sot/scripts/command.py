"""The `sot` command."""

import contextlib
import sys
import types

from sot.codes import is_installed
from sot.scripts import launch
from sot.scripts.session import Session
from sot.scripts.toplevel import run_source

_USAGE = "usage: sot [--explain[=all]] (SCRIPT | -m MODULE) [ARGUMENT ...]"
_HELP = f"""{_USAGE}

Runs a Python program as `python` does, with its hot code compiled.

  -m MODULE      run a module in place of a script
  --explain      at the end, write the time gained or lost, and the costliest lines, to standard error
  --explain=all  also write every graph, every break and the marked source"""


def main() -> int:
    arguments = sys.argv[1:]
    explain = arguments[:1] in (["--explain"], ["--explain=all"])
    first, *rest = arguments[explain:] or [""]
    if first in ("-h", "--help"):
        print(_HELP)
        return 0
    if first == "-m" and rest:
        first += rest.pop(0)
    is_module = first.startswith("-m") and first != "-m"
    if not first or (first.startswith("-") and not is_module):
        print(_USAGE, file=sys.stderr)
        return 2
    try:
        program = launch.module(first[2:], rest) if is_module else launch.script(first, rest)
        _run_and_explain(program, arguments[0] == "--explain=all") if explain else _run(program)
    except launch.NotFound as error:
        print(f"sot: {error}", file=sys.stderr)
        return error.status
    except SystemExit:
        raise
    except BaseException:
        launch.report_as_python_does(is_module)
        raise
    return 0


def _run(program: launch.Program, is_explained: bool = False) -> None:
    session = Session((program.filename, *sys.argv[1:]), program.filename, is_explained)
    with session.catching_all() if is_installed(program.filename) else contextlib.nullcontext():
        if isinstance(program.source, types.CodeType):
            with session.running():
                exec(program.source, program.namespace)
        else:
            run_source(program.source, program.filename, program.namespace, session)


def _run_and_explain(program: launch.Program, in_full: bool) -> None:
    # These load NumPy, which a plain run leaves to the program.
    from sot.report.explanation import Explanation
    from sot.report.journal import recording

    try:
        with recording() as journal:
            _run(program, is_explained=True)
    finally:
        print(Explanation(journal).details() if in_full else Explanation(journal), file=sys.stderr)
