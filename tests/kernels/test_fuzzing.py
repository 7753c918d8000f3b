import re
import signal
import subprocess
import sys
from pathlib import Path

import pytest
from systems import runs_a_fuzzer

pytestmark = runs_a_fuzzer

TOOL = Path(__file__).parents[2] / "tools/fuzz_arrays.py"


def test_random_array_programs_are_captured_and_match_numpy():
    run = subprocess.run(
        [sys.executable, TOOL, "--count=100", "--nests=0", "--shrink=0"], capture_output=True, text=True
    )
    assert run.returncode == 0, run.stdout + run.stderr
    assert int(re.search(r"(\d+) captured", run.stdout)[1]) >= 70, run.stdout


@pytest.mark.parametrize("threads", [1, 2, 7])
def test_random_nests_of_loops_match_cpython_bit_for_bit(threads):
    options = [f"--first={threads * 100}", "--count=15", "--nests=1", f"--threads={threads}", "--shrink=0"]
    options.append("--hang=300")  # CPython takes a minute over some of these under an emulator.
    run = subprocess.run([sys.executable, TOOL, *options], capture_output=True, text=True)
    assert run.returncode == 0, run.stdout + run.stderr
    assert int(re.search(r"(\d+) nest in lanes", run.stdout)[1]) >= 3, run.stdout


@pytest.mark.parametrize("offset,status", [(0, 0), (23, 0), (24, -signal.SIGSEGV), (-1, -signal.SIGABRT)])
def test_the_fuzzer_catches_a_write_beside_a_new_array(offset, status):
    program = f"""
import ctypes, sys
sys.path[:] = {[str(TOOL.parent), *sys.path]!r}
import numpy as np
from fuzzing import array_memory
with array_memory.guarding_new_arrays():
    a = np.zeros(3)
ctypes.memset(a.ctypes.data + {offset}, 0, 1)
del a
assert array_memory.live_blocks() == 0
"""
    assert subprocess.run([sys.executable, "-c", program]).returncode == status
