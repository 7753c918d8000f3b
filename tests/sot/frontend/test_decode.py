"""Decoding agrees with CPython's own account of its code, and finds loops, joins and live slots."""

import dis
import importlib.util
from pathlib import Path
from types import CodeType

import pytest

from sot.frontend import UnknownInstruction, decode

MODULES = "argparse asyncio.base_events asyncio.tasks contextlib dataclasses enum tarfile traceback typing _pydecimal"


def code_objects(code):
    yield code
    for const in code.co_consts:
        if isinstance(const, CodeType):
            yield from code_objects(const)


def check(code):
    decoded = decode(code)
    instructions = decoded.instructions
    assert decoded.names == tuple(map(code._varname_from_oparg, range(len(decoded.names))))
    assert instructions[decoded.body].resumable
    raw = code.co_code
    for each in instructions.values():
        opcode, arg, _, native_target, _ = each.native
        name = dis.opname[opcode]
        assert each.depth <= code.co_stacksize + 1
        assert all(op[0] not in ("call", "call_ex") for op in each.ops[:-1])
        assert each.handler is None or instructions[each.handler.target].depth == sum(each.handler[1:]) + 1
        operand = arg if opcode >= dis.HAVE_ARGUMENT else None
        # On 3.11 CPython counts the effects of CALL and RETURN_GENERATOR under other instructions.
        if each.next is not None and name not in ("CALL", "RETURN_GENERATOR"):
            assert instructions[each.next].depth - each.depth == dis.stack_effect(opcode, operand, jump=False), name
        if each.target is not None:
            skipped = raw[native_target : each.target : 2]
            assert {dis.opname[op] for op in skipped} <= {"END_FOR", "END_SEND", "POP_TOP", "POP_ITER"}
            effect = dis.stack_effect(opcode, operand, jump=True) + sum(map(dis.stack_effect, skipped))
            assert instructions[each.target].depth - each.depth == effect, name
    for header, body in decoded.loops.items():
        assert header in body and any(header in instructions[offset].successors() for offset in body)


@pytest.mark.parametrize("module", MODULES.split())
def test_stack_depths_match_cpython_over_the_standard_library(module):
    name = f"{module.replace('.', '/')}.py"
    source = (Path(importlib.util.find_spec("argparse").origin).parent / name).read_bytes()
    for code in code_objects(compile(source, name, "exec")):
        check(code)


def lines_of(fn, offsets):
    return {decode(fn.__code__).instructions[offset].line - fn.__code__.co_firstlineno for offset in offsets}


def test_a_jump_back_from_a_handler_is_not_a_loop():
    def f(a):
        try:
            a()
        except KeyError:
            a = None
        a, a = a, a
        a, a = a, a
        return [a, a, a, a, a]

    assert decode(f.__code__).loops == {}


def test_a_loop_holds_its_inner_loops_and_handlers():
    def f(a):
        for row in a:
            for x in row:
                a = x
            try:
                a()
            except KeyError:
                a = None
        return a

    inner, outer = sorted(decode(f.__code__).loops.values(), key=len)
    assert lines_of(f, inner) == {2, 3}
    assert lines_of(f, outer) == {1, 2, 3, 4, 5, 6, 7}


def test_joins():
    def f(a):
        b = a() if a else a[0]
        return [a, b, a, b, a, b]

    decoded = decode(f.__code__)
    (join,) = decoded.joins
    assert decoded.instructions[join].depth == 1


def test_a_slot_that_only_a_handler_reads_is_live():
    def f(a, b, c):
        try:
            c = a()
            b = c
        except KeyError:
            return b

    decoded = decode(f.__code__)
    assert decoded.live(decoded.body) == {0, 1}


def test_the_first_argument_is_live_where_super_may_read_it():
    class A:
        def f(self, unused):
            return super().f

    decoded = decode(A.f.__code__)
    assert {decoded.names[slot] for slot in decoded.live(decoded.body)} == {"self", "__class__"}


def test_an_unknown_opcode_names_its_line():
    code = compile("\n\n-x", "<test>", "eval")
    raw = bytearray(code.co_code)
    (negation,) = (each.offset for each in dis.get_instructions(code) if each.opname == "UNARY_NEGATIVE")
    raw[negation] = dis.opmap["CACHE"]
    with pytest.raises(UnknownInstruction, match="CACHE") as caught:
        decode(code.replace(co_code=bytes(raw)))
    assert caught.value.lineno == 3
