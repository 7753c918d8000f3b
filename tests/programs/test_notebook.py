"""The cell magic, in a real IPython of its own."""

import subprocess
import sys

import pytest

pytest.importorskip("IPython")

LOOP = """
out = np.zeros(len(x))
for i in range(1, len(x)):
    out[i] = 0.5 * out[i - 1] + x[i]
"""


@pytest.fixture
def cells(tmp_path):
    def run(*cells):
        program = f"""
import sys; sys.path[:] = {sys.path!r}
from IPython.core.interactiveshell import InteractiveShell
shell = InteractiveShell.instance(ipython_dir={str(tmp_path)!r}, colors="nocolor")
for cell in {("%load_ext sot", "import numpy as np; x = np.ones(1000)", *cells)!r}:
    shell.run_cell(cell, store_history=True)
"""
        done = subprocess.run([sys.executable, "-c", program], capture_output=True, text=True, check=True)
        return done.stdout + done.stderr

    return run


def test_a_cell_is_compiled_shows_its_value_and_keeps_its_variables(cells):
    shown = cells(f"%%sot --explain{LOOP}float(out[-1])", "(i, len(out))", f"%%sot{LOOP}out[0] - 77;")
    assert "this cell: 1 graph, 0 graph breaks" in shown and "*     out[i] = 0.5" in shown
    assert "Out[3]: 2.0" in shown and "Out[4]: (999, 1000)" in shown and "77" not in shown.split("Out[4]")[1]


def test_errors_name_the_cells_line_and_bad_options_are_refused(cells):
    shown = cells("%%sot\nfor i in range(2000):\n    x[i] *= 2", "(i, float(x.sum()))", "%%sot --fast\n1")
    assert "index 1000 is out of bounds" in shown and "x[i] *= 2" in shown and "(1000, 2000.0)" in shown
    assert "takes only --explain, not '--fast'" in shown
