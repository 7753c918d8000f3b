import re
import runpy
from pathlib import Path

import numpy as np
import pytest

ROOT = Path(__file__).parents[1]


@pytest.mark.skipif(not np.__version__.startswith("2.4"), reason="NumPy's own names vary between its versions")
def test_the_list_of_functions_is_current():
    assert (ROOT / "docs/functions.md").read_text() == runpy.run_path(ROOT / "tools/list_functions.py")["page"]()


@pytest.mark.parametrize("page", ["README.md", "docs/api.md"])
def test_the_code_samples_run(page):
    samples = re.findall(r"```python\n(.*?)```", (ROOT / page).read_text(), re.DOTALL)
    assert samples
    for sample in samples:
        exec(sample, {"__name__": "sample"})
