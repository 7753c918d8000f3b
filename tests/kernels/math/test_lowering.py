"""What holds for the code of every primitive, whatever it computes."""

import re

import numpy as np
import pytest
from targets import X86_AVX512, X86_BASELINE

from sot_kernels.backends.native.llvm import codegen
from sot_kernels.backends.native.llvm.target import host
from sot_kernels.ir.primitives import ELEMENTWISE

on_x86 = pytest.mark.skipif("sse2" not in host().features, reason="LLVM is set up for the host's architecture only")


def garbage_cases(dtype, ops):
    """Operands of random bits."""
    rng = np.random.default_rng(0)
    for op in ops:
        ufunc = ELEMENTWISE[op].reference
        operands = [np.frombuffer(rng.bytes(500 * dtype.itemsize), dtype) for _ in range(ufunc.nin)]
        yield op, operands, ufunc(*[np.ones(1, dtype)] * ufunc.nin).dtype


def costly(dtype):
    ufuncs = {op: it for op, it in ELEMENTWISE.items() if isinstance(it.reference, np.ufunc)}
    return [op for op, it in ufuncs.items() if dtype.kind in it.kinds and it.cost > 1]


@pytest.mark.parametrize("dtype", [*map(np.dtype, ("i1", "i8", "f4", "f8", "c8"))], ids=str)
def test_garbage_gives_the_same_bits_at_the_narrowest_and_widest_vectors(make_machine, dtype):
    ops = [op for op in costly(dtype) if op in ("remainder", "power", "sin", "log", "sqrt")]
    make_machine(host(), (1, 2, 64)).run(list(garbage_cases(dtype, ops)))


@on_x86
@pytest.mark.parametrize("dtype", [*map(np.dtype, ("i4", "u8", "f4", "f8", "c16"))], ids=str)
def test_avx512_code_compiles(make_machine, dtype):
    module = make_machine(X86_AVX512, ()).module(list(garbage_cases(dtype, costly(dtype))), 16)
    assert codegen.machine_code(str(module), X86_AVX512)


@on_x86
@pytest.mark.parametrize("dtype", [*map(np.dtype, ("f4", "f8"))], ids=str)
def test_sse2_code_does_not_call_libm_for_instructions_that_it_lacks(make_machine, dtype):
    ops = [*costly(dtype), "floor", "ceil", "trunc", "rint"]
    module = make_machine(X86_BASELINE, ()).module(list(garbage_cases(dtype, ops)), 2)
    symbols = re.findall(rb"(?:fma|floor|ceil|trunc|rint)f?\0", codegen.machine_code(str(module), X86_BASELINE))
    assert not symbols


@pytest.mark.parametrize("lanes", [1, 8])
def test_literal_operands_give_cheap_code(make_machine, lanes):
    integers, floats = np.zeros(1, np.int64), np.zeros(1)
    cases = [("floor_divide", [integers, np.int64(4)], np.int64), ("power", [floats, np.float64(3)], np.float64)]
    assert not re.search("div|call", str(make_machine(host(), ()).module(cases, lanes)))
