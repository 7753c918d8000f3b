"""Reduces a failing case to a short one that fails in the same way."""

import ast
import contextlib
import time


def shrink(case, still_fails, seconds):
    """`case` is a named tuple with a `source` and a tuple of `calls`."""
    deadline, tried, passed_over = time.monotonic() + seconds, set(), 0
    while time.monotonic() < deadline:
        trials = list(simpler(case))
        # What could not be removed before is unlikely to go now, so it is tried last.
        for index in [*range(passed_over, len(trials)), *range(min(passed_over, len(trials)))]:
            if trials[index] in tried or time.monotonic() > deadline:
                continue
            tried.add(trials[index])
            if still_fails(trials[index]):
                case, passed_over = trials[index], index
                break
        else:
            break
    return case


def simpler(case):
    """Cases with one thing less, the boldest first."""
    for index in range(len(case.calls)) if len(case.calls) > 1 else ():
        yield case._replace(calls=case.calls[:index] + case.calls[index + 1 :])
    tree = ast.parse(case.source)
    for node in list(ast.walk(tree)):
        for field, value in ast.iter_fields(node):
            if isinstance(node, ast.arguments) or field in ("targets", "ops", "comparators"):
                continue
            for replacement in _replacements(value):
                setattr(node, field, replacement)
                with contextlib.suppress(SyntaxError, ValueError, IndexError):
                    compile(source := ast.unparse(tree), "<trial>", "exec")
                    yield case._replace(source=source)
            setattr(node, field, value)


def _replacements(value):
    if isinstance(value, ast.BinOp | ast.BoolOp | ast.IfExp | ast.Call | ast.UnaryOp | ast.Subscript | ast.Compare):
        parts = [part for part in ast.iter_child_nodes(value) if isinstance(part, ast.expr)]
        yield from parts[isinstance(value, ast.Call) :]
    if isinstance(value, ast.Call) and isinstance(value.func, ast.Attribute):
        yield value.func.value
    for index, item in enumerate(value) if isinstance(value, list) else ():
        before, after = value[:index], value[index + 1 :]
        if not _ends_a_loop(item):
            yield before + after
        if isinstance(item, ast.If | ast.For | ast.While | ast.Try | ast.With):
            yield before + item.body + after
        elif isinstance(item, ast.expr):
            yield from ([*before, part, *after] for part in _replacements(item))


def _ends_a_loop(item):
    """Generators bound each `while` with a counter whose name starts with `fuel`."""
    return isinstance(item, ast.AugAssign) and ast.unparse(item.target).startswith("fuel")
