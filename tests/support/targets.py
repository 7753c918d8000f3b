"""CPUs to generate code for, besides this one."""

from sot_kernels.backends.native.llvm.target import Target

X86_BASELINE = Target("x86-64", frozenset({"sse2"}))
X86_AVX2 = Target("x86-64-v3", frozenset({"sse2", "sse4.1", "avx", "avx2", "fma"}))
X86_AVX512 = Target("x86-64-v4", X86_AVX2.features | {"avx512f", "avx512bw", "avx512dq", "avx512vl"})


class Wide(Target):
    """Code of the shape that AVX-512 gets, which LLVM narrows to this CPU's instructions."""

    vector_bytes, registers = 64, 32

    def can_mask(self, itemsize):
        return True
