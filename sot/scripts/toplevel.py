"""Runs a module's source so that its top-level loops, and the functions that it calls, can be translated.

Each loop is also compiled as a function whose variables are all global, since only a function's frame can be taken
over.
"""

import __future__

import ast
import contextlib
import functools
import types
import warnings
from collections.abc import Callable
from typing import Any

from sot.codes import inner_code
from sot.scripts.session import Session
from sot.watching.candidates import is_users_function, reaches_arrays, reaches_loop
from sot.watching.tracebacks import hide_frames

_HOOKS = "\0sot hooks"  # A syntax tree holds only literals, so this stands for the object until the code is compiled.
_LAMBDA = "<lambda>"
_CHOICE = f"""
if {_HOOKS!r}.prepare({{number}}):
    try:
        {_HOOKS!r}.loop()
    except:
        {_HOOKS!r}.hide_frames()
        raise
"""
_FUTURES = sum({getattr(__future__, name).compiler_flag for name in __future__.all_feature_names[1:]})
# These find a module's variables in the frame's locals, which a function does not share with its globals.
_SEES_LOCALS = frozenset({"locals", "vars", "dir", "eval", "exec", "breakpoint", "set_trace", "f_locals"})
_SCOPES = (ast.FunctionDef, ast.AsyncFunctionDef, ast.ClassDef, ast.Lambda)
_COMPREHENSIONS = (ast.ListComp, ast.SetComp, ast.DictComp, ast.GeneratorExp)


def run_source(source: str | bytes | ast.Module, filename: str, namespace: dict[str, Any], session: Session) -> None:
    """Does what `exec` does."""
    code = compile(source, filename, "exec", dont_inherit=True)  # For its errors, warnings and future flags.
    rewriter = _Rewriter(filename, code.co_flags & _FUTURES, session.compiles_on_arrival)
    # Rewriting fails on source that is nested almost as deeply as Python allows.
    with warnings.catch_warnings(action="ignore"), contextlib.suppress(RecursionError, SyntaxError):
        tree = source if isinstance(source, ast.Module) else ast.parse(source, filename)
        tree = ast.fix_missing_locations(rewriter.visit(tree))
        code = compile(tree, filename, "exec", dont_inherit=True)
    hooks = _Hooks(rewriter.loops, namespace, session)
    constants = tuple(hooks if type(each) is str and each == _HOOKS else each for each in code.co_consts)
    with session.running():
        exec(code.replace(co_consts=constants), namespace)


class _Hooks:
    """What the rewritten code calls."""

    hide_frames = staticmethod(hide_frames)

    def __init__(self, loops: list[types.CodeType], namespace: dict[str, Any], session: Session) -> None:
        self._loops, self._namespace, self._session = loops, namespace, session
        self.loop: Callable[[], None] | None = None

    def prepare(self, number: int) -> bool:
        function = types.FunctionType(self._loops[number], self._namespace)
        is_compiled_now = self._session.compiles_on_arrival and reaches_arrays(function)
        self.loop = self._session.wrapper(function) if is_compiled_now else function
        return self.loop is not None

    def callee(self, target: Any, names: tuple[str, ...]) -> Any:
        """Where code is compiled on arrival, so is a function with a loop that the top level calls.

        With no sampling, so are the functions that it passes on. `names` are those among the call's arguments.
        """
        function = target.__func__ if type(target) is types.MethodType else target
        if is_users_function(function) and reaches_loop(target):
            return functools.partial(self._call, function, target)
        has_callback = any(name == _LAMBDA or is_users_function(self._namespace.get(name)) for name in names)
        if has_callback and self._session.is_eager:
            return functools.partial(self._call_back, target)
        return target

    def _call_back(self, target: Any, /, *args: Any, **kwargs: Any) -> Any:
        try:
            arguments = [*args, *kwargs.values()]
            call = self._session.catching_callbacks(target, arguments) if reaches_arrays(*arguments) else target
            del arguments
            return call(*args, **kwargs)
        except BaseException:
            hide_frames()
            raise

    def _call(self, function: types.FunctionType, target: Any, /, *args: Any, **kwargs: Any) -> Any:
        try:
            if reaches_arrays(target, *args, *kwargs.values()) and (wrapper := self._session.wrapper(function)):
                target = wrapper if target is function else types.MethodType(wrapper, target.__self__)
            return target(*args, **kwargs)
        except BaseException:
            hide_frames()
            raise


class _Rewriter(ast.NodeTransformer):
    def __init__(self, filename: str, flags: int, hooks_calls: bool) -> None:
        self._filename, self._flags, self._hooks_calls = filename, flags, hooks_calls
        self.loops: list[types.CodeType] = []

    def visit(self, node: ast.AST) -> Any:
        if isinstance(node, ast.For | ast.While):
            return self._choice(node)
        if isinstance(node, (*_SCOPES, *_COMPREHENSIONS, ast.AnnAssign)) or type(node).__name__ == "TypeAlias":
            return node
        self.generic_visit(node)
        # Python reports a method call that spans lines at the method's name, which it could then no longer see.
        if self._hooks_calls and isinstance(node, ast.Call) and node.func.lineno == node.func.end_lineno:
            arguments = [*node.args, *(each.value for each in node.keywords)]
            names: Any = tuple(each.id for each in arguments if isinstance(each, ast.Name))
            names += (_LAMBDA,) * any(isinstance(each, ast.Lambda) for each in arguments)
            hook = ast.Attribute(ast.Constant(_HOOKS), "callee", ast.Load())
            node.func = ast.copy_location(ast.Call(hook, [node.func, ast.Constant(names)], []), node.func)
        return node

    def _choice(self, loop: ast.For | ast.While) -> ast.stmt:
        try:
            local = self._function([loop])
            names = [name for name in {*local.co_varnames, *local.co_cellvars} if name.isidentifier()]
            code = self._function([ast.copy_location(ast.Global(sorted(names)), loop), loop]) if names else local
        except SyntaxError:  # An annotation or `import *`.
            return loop
        if not _SEES_LOCALS.isdisjoint(code.co_names):
            return loop
        choice: Any = ast.parse(_CHOICE.format(number=len(self.loops))).body[0]
        for node in ast.walk(choice):
            ast.copy_location(node, loop.iter if isinstance(loop, ast.For) else loop.test)
        choice.orelse = [loop]
        self.loops.append(_requalified(code))
        return ast.copy_location(choice, loop)  # type: ignore[no-any-return]

    def _function(self, body: list[ast.stmt]) -> types.CodeType:
        tree: Any = ast.parse("def loop(): pass")
        function = ast.copy_location(tree.body[0], body[-1])
        function.name, function.body = "<module>", body
        module = compile(tree, self._filename, "exec", self._flags, dont_inherit=True)
        return inner_code(module)


def _requalified(code: types.CodeType) -> types.CodeType:
    constants = tuple(_requalified(each) if type(each) is types.CodeType else each for each in code.co_consts)
    return code.replace(co_qualname=code.co_qualname.removeprefix("<module>.<locals>."), co_consts=constants)
