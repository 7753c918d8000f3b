"""Runs a program under NumPy with a hook on each of its operations."""

import ast
import contextlib
import operator

import numpy as np

from .lines import FILENAME

_OPERATORS = {ast.Add: "add", ast.Sub: "sub", ast.Mult: "mul", ast.Div: "truediv", ast.FloorDiv: "floordiv"}
_OPERATORS |= {ast.Mod: "mod", ast.Pow: "pow", ast.MatMult: "matmul", ast.LShift: "lshift", ast.RShift: "rshift"}
_OPERATORS |= {ast.BitAnd: "__and__", ast.BitOr: "__or__", ast.BitXor: "xor"}
IN_PLACE = ("iadd", "isub", "imul", "itruediv", "ifloordiv", "imod", "ipow", "imatmul")


def hooked(source, names, apply):
    """The function `f` that the source defines, whose operations are made by `apply(function, *args)`."""

    class Target:
        def __init__(self, container):
            self.container = container

        def __getitem__(self, index):
            return self.container[index]

        def __setitem__(self, index, value):
            apply(operator.setitem, self.container, index, value)

    names.update(_apply=apply, _operator=operator, _Target=Target)
    exec(compile(ast.fix_missing_locations(_Hooks().visit(ast.parse(source))), FILENAME, "exec"), names)
    return names["f"]


class _Hooks(ast.NodeTransformer):
    """Sends calls, operators and stores through `_apply`. That also keeps NumPy from reusing a large temporary."""

    def visit_Call(self, node):
        self.generic_visit(node)
        return ast.Call(ast.Name("_apply", ast.Load()), [node.func, *node.args], node.keywords)

    def visit_Subscript(self, node):
        self.generic_visit(node)
        if isinstance(node.ctx, ast.Store):
            node.value = ast.Call(ast.Name("_Target", ast.Load()), [node.value], [])
        return node

    def visit_BinOp(self, node):
        return self._operation(node, _OPERATORS[type(node.op)], node.left, node.right)

    def visit_AugAssign(self, node):
        if (name := f"i{_OPERATORS[type(node.op)]}") not in IN_PLACE:
            return self.generic_visit(node)
        new = self._operation(node, name, _on_line_of(node, ast.unparse(node.target)), node.value)
        return ast.copy_location(ast.Assign([self.visit(node.target)], new), node)

    def _operation(self, node, name, *operands):
        return self.visit(ast.Call(_on_line_of(node, f"_operator.{name}"), list(operands), []))


def _on_line_of(node, expression):
    """Parsed, so that an exception in it names the line that it names in the plain program."""
    return ast.increment_lineno(ast.parse(expression, mode="eval").body, node.lineno - 1)


def numbers_in(values):
    """Each array and number among them, or in a list among them, as an array."""
    for value in values:
        if isinstance(value, list | tuple):
            yield from numbers_in(value)
        elif isinstance(value, np.ndarray | np.generic | int | float | complex):
            yield np.asarray(value)


def casts_wildly(source, names, args):
    """Whether it casts to uint32 a float that may be out of range, for which NumPy has no one answer."""
    found = []

    def watch(function, *args, **options):
        owner = getattr(function, "__self__", None)
        operands = list(numbers_in([owner, args, *options.values()]))
        floats = [each.real.astype(float) for each in operands if each.dtype.kind in "fc"]
        is_wild = not all(np.all((each > -(2.0**31)) & (each < 2.0**32)) for each in floats)
        if isinstance(function, np.ufunc) or isinstance(owner, np.ufunc):  # It casts what it has computed.
            is_wild = bool(floats)
        result = function(*args, **options)
        target = operands[0] if result is None and operands else result
        found.append(is_wild and getattr(target, "dtype", None) == np.uint32)
        return result

    with contextlib.suppress(Exception):
        hooked(source, names, watch)(*args)
    return any(found)
