"""The packages depend on each other in one direction, and the public names are few."""

import ast
import runpy
import subprocess
import sys
from pathlib import Path

import pytest

import sot

ROOT = Path(sot.__file__).parents[1]


def imported_by(package):
    for path in (ROOT / package).rglob("*.py"):
        for node in ast.walk(ast.parse(path.read_text(encoding="utf-8"))):
            if isinstance(node, ast.Import):
                yield from (alias.name.partition(".")[0] for alias in node.names)
            elif isinstance(node, ast.ImportFrom) and not node.level:
                yield node.module.partition(".")[0]


@pytest.mark.parametrize(
    "package,unknown",
    [("kernels", {"sot", "tensor", "dis", "opcode"}), ("sot", {"tensor", "llvmlite"}), ("tensor", {"llvmlite", "dis"})],
)
def test_imports_go_one_way(package, unknown):
    found = set(imported_by(package))
    assert "numpy" in found and not found & unknown


def test_importing_and_wrapping_do_not_load_llvm():
    program = "import sys, sot; sot.symbolic_translate(lambda: 0)(); print({'llvmlite', 'tensor'} & set(sys.modules))"
    assert subprocess.check_output([sys.executable, "-c", program], cwd=ROOT, text=True).strip() == "set()"


@pytest.mark.parametrize("imports", ["sot, kernels", "kernels, tensor, sot"])
@pytest.mark.parametrize("file", ["kernels.py", "kernels/__init__.py"])
def test_another_kernels_module_is_compiled_like_any_other(tmp_path, imports, file):
    (tmp_path / file).parent.mkdir(exist_ok=True)
    (tmp_path / file).write_text("def rbf(x): return x * x + 1")
    program = f"""import sys; sys.path[:0] = {[str(tmp_path), str(ROOT)]!r}
import numpy, {imports}
rbf = sot.symbolic_translate(kernels.rbf, full_graph=True)
print(rbf(numpy.ones(9)).sum(), sot.stats(rbf).graphs)"""
    assert subprocess.check_output([sys.executable, "-c", program], text=True).strip() == "18.0 1"


def test_the_public_names_are_those_in_the_manual():
    manual = (ROOT / "docs" / "api.md").read_text(encoding="utf-8")
    names = [*sot.__all__, *sot.utils.__all__, *sot.psdb.__all__]
    assert names and [name for name in names if name not in manual] == []


def test_the_public_api_is_as_listed():
    """A released line of the list may gain optional parameters, and nothing else about it may change."""
    listed = (ROOT / "tests" / "public_api.txt").read_text(encoding="utf-8").splitlines()
    assert runpy.run_path(ROOT / "tools" / "list_api.py")["public_api"]() == listed
