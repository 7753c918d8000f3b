import os
import re
import subprocess
import sys
from pathlib import Path

import pytest

ROOT = Path(__file__).parents[2]


def output_of(*arguments):
    return subprocess.check_output(
        [sys.executable, *arguments], cwd=ROOT, env={**os.environ, "PYTHONPATH": str(ROOT)}, text=True
    )


def test_the_simulation_gives_the_same_result_under_sot():
    command = "examples/particles.py", "--steps", "100"
    plain, ours = (output_of(*start, *command).splitlines()[0] for start in ([], ["-m", "sot"]))
    assert plain == ours and "bounces" in ours


def test_the_optimiser_finds_the_same_rates():
    pytest.importorskip("scipy")
    plain, ours = re.findall(r"rates \[.*\]", output_of("examples/fit.py"))
    assert plain == ours


def test_gpt2_gives_the_same_tokens():
    for name in "huggingface_hub", "safetensors", "tokenizers":
        pytest.importorskip(name)
    output = output_of("examples/gpt2.py", "--tokens", "5", "One, two, three, four,")
    assert output.count("tokens/s") == 3 and "four, five, six" in output and "the same as NumPy's" in output


def test_exact_gradients_find_the_same_fit_with_fewer_simulations(tmp_path):
    pytest.importorskip("scipy"), pytest.importorskip("matplotlib")
    output = output_of("examples/gradient_fit.py", "--iterations", "3", "--plot", str(tmp_path / "fit.png"))
    (plain, many), (ours, few) = re.findall(r"misfit (\S+) after (\d+)", output)
    assert float(ours) == pytest.approx(float(plain), rel=0.01) and int(many) > 30 * int(few)
    assert (tmp_path / "fit.png").stat().st_size
