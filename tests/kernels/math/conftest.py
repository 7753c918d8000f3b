"""Runs one primitive's native code over arrays, on each target that this machine can execute."""

import ctypes

import numpy as np
import pytest
from targets import X86_AVX2, X86_BASELINE

from sot_kernels.backends.native.llvm import jit
from sot_kernels.backends.native.llvm.module import Function, Module
from sot_kernels.backends.native.llvm.target import host
from sot_kernels.backends.native.llvm.values import I64, PTR, Type
from sot_kernels.backends.native.math import Complex, lower

# Compiling is what takes time here, so the targets share the lane counts between them.
TARGETS = {"host": (host(), (1, 16)), "avx2": (X86_AVX2, (4,)), "baseline": (X86_BASELINE, (1, 4))}
WIDEST = 64


def _parts(array):
    return [array.real.copy(), array.imag.copy()] if array.dtype.kind == "c" else [array.copy()]


def _assert_same_bits(op, operands, actual, expected):
    """All NaNs count as one, because neither NumPy nor LLVM keeps to a rule for their signs."""
    for got, wanted in zip(_parts(actual), _parts(expected)):
        same = ((got == wanted) & (np.signbit(got) == np.signbit(wanted))) | (np.isnan(got) & np.isnan(wanted))
        at = np.argmin(same)
        arguments = [operand[at] if operand.ndim else operand for operand in operands]
        assert same[at], f"{op}{arguments} gave {actual[at]!r}, not {expected[at]!r}"


class Machine:
    """A case is (op, operands, result dtype). An operand is an array, or a NumPy scalar to stand for a literal."""

    def __init__(self, target, widths):
        self.target, self.widths = target, widths

    def run(self, cases):
        """The result of each case, which must not depend on the number of lanes."""
        first, *others = (self._run(cases, lanes) for lanes in self.widths)
        for results in others:
            for (op, operands, _), actual, expected in zip(cases, results, first):
                _assert_same_bits(op, operands, actual, expected)
        return first

    def check(self, cases):
        """Here a case ends with its expected result, which every bit must match."""
        results = self.run([(op, operands, expected.dtype) for op, operands, expected in cases])
        for (op, operands, expected), actual in zip(cases, results):
            _assert_same_bits(op, operands, actual, expected)

    def module(self, cases, lanes):
        module = Module(self.target)
        for index, case in enumerate(cases):
            module.define(self._kernel(module, *case, lanes), f"kernel{index}", exported=True)
        return module

    def _run(self, cases, lanes):
        library = jit.Library(self.module(cases, lanes), [f"kernel{index}" for index in range(len(cases))])
        return [self._call(library[f"kernel{index}"], *case[1:]) for index, case in enumerate(cases)]

    @staticmethod
    def _kernel(module, op, operands, dtype, lanes):
        fn = Function(module, None, [I64, PTR])
        size, table = fn.params
        pointers = iter([(table + 8 * index).load(PTR) for index in range(8)])
        with fn.loop(0, size, lanes) as index:

            def address(type_):
                return next(pointers) + index * max(type_.bits // 8, 1)

            def read(operand):
                parts = []
                for part in _parts(operand):
                    type_ = Type.of(part.dtype, lanes)
                    if part.ndim:
                        parts.append(address(type_).load(type_))
                    else:
                        parts.append(fn.const(type_.vector(1), part.item()).splat(lanes))
                return Complex(*parts) if len(parts) == 2 else parts[0]

            result = lower(op, [read(operand) for operand in operands], np.dtype(dtype))
            values = result if isinstance(result, Complex) else [result]
            assert [value.type for value in values] == [Type.of(p.dtype, lanes) for p in _parts(np.empty(0, dtype))]
            for value in values:
                address(value.type).store(value)
        fn.ret()
        return fn

    @staticmethod
    def _call(address, operands, dtype):
        arrays = [operand for operand in operands if operand.ndim]
        size = len(arrays[0])
        inputs = [part for array in arrays for part in _parts(np.resize(array, size + WIDEST))]
        outputs = _parts(np.zeros(size + WIDEST, dtype))
        table = (ctypes.c_void_p * 8)(*(array.ctypes.data for array in inputs + outputs))
        ctypes.CFUNCTYPE(None, ctypes.c_int64, ctypes.c_void_p)(address)(size, table)
        return np.stack(outputs, -1).view(dtype)[:size, 0]


@pytest.fixture(params=TARGETS)
def machine(request):
    target, widths = TARGETS[request.param]
    if not target.features <= host().features:
        pytest.skip(f"this CPU cannot run {target.cpu} code")
    return Machine(target, widths)


@pytest.fixture
def make_machine():
    return Machine


@pytest.fixture(autouse=True)
def _without_floating_point_warnings():
    with np.errstate(all="ignore"):
        yield
