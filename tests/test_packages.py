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
        for node in ast.walk(ast.parse(path.read_text())):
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


def test_a_foreign_kernels_module_is_named(tmp_path):
    (tmp_path / "kernels").mkdir()
    (tmp_path / "kernels" / "__init__.py").touch()
    program = f"import sys; sys.path[:0] = {[str(tmp_path), str(ROOT)]!r}; import sot"
    # Without `site`, since an editable install's import hook finds our modules even under the foreign package.
    done = subprocess.run([sys.executable, "-S", "-c", program], capture_output=True, text=True)
    assert "finds another project's module" in done.stderr


def test_the_public_names_are_those_in_the_manual():
    manual = (ROOT / "docs" / "api.md").read_text()
    names = [*sot.__all__, *sot.utils.__all__, *sot.psdb.__all__]
    assert names and [name for name in names if name not in manual] == []


def test_the_public_api_is_as_listed():
    """A released line of the list may gain optional parameters, and nothing else about it may change."""
    listed = (ROOT / "tests" / "public_api.txt").read_text().splitlines()
    assert runpy.run_path(ROOT / "tools" / "list_api.py")["public_api"]() == listed
