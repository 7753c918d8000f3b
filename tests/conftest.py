import ast
import os
import subprocess
import sys
from pathlib import Path

import graphs
import pytest

import sot_kernels

RUNNER = "import runpy, sys; print(repr(runpy.run_path(sys.argv[1])[sys.argv[2]]()))"


@pytest.fixture
def in_new_process():
    """Runs a function of a test file with a pool of its own, and returns its result."""

    def run(program, threads):
        env = os.environ | {"SOT_NUM_THREADS": str(threads), "OPENBLAS_NUM_THREADS": "1"}
        folders = Path(sot_kernels.__path__[0]).parent, Path(graphs.__file__).parent
        env["PYTHONPATH"] = os.pathsep.join(map(str, folders))
        command = [sys.executable, "-Xfaulthandler", "-c", RUNNER, program.__code__.co_filename, program.__name__]
        done = subprocess.run(command, env=env, capture_output=True, text=True, timeout=120)
        assert (done.returncode, done.stderr) == (0, "")
        return ast.literal_eval(done.stdout)

    return run


@pytest.fixture(autouse=True, scope="session")
def private_code_cache(tmp_path_factory):
    """Tests neither use nor fill the user's cache."""
    with pytest.MonkeyPatch.context() as patch:
        patch.setenv("SOT_CACHE_DIR", str(tmp_path_factory.mktemp("code")))
        yield


def pytest_collection_modifyitems(items):
    """Dask and joblib leave threads behind, beside which later tests would find other breaks."""
    items.sort(key=lambda item: item.path.name == "test_clusters.py")
