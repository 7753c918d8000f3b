import re
import subprocess
import sys
from pathlib import Path

TOOL = Path(__file__).parents[2] / "tools/fuzz_arrays.py"


def test_random_array_programs_are_captured_and_match_numpy():
    run = subprocess.run([sys.executable, TOOL, "--count=100", "--shrink=0"], capture_output=True, text=True)
    assert run.returncode == 0, run.stdout + run.stderr
    assert int(re.search(r"(\d+) captured", run.stdout)[1]) >= 70, run.stdout
