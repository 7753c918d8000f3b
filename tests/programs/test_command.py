"""`python -m sot` against `python`, on whole programs."""

import os
import re
import subprocess
import sys
from pathlib import Path

import pytest
from systems import IS_WINDOWS, needs_fork

ROOT = Path(__file__).parents[2]

FACTS = """
"docstring"
import os, pickle, sys, threading
class Point: pass
print(sys.argv, sys.path[0], __name__, __doc__, __file__, __package__, __spec__ and __spec__.name)
print(type(__loader__), __builtins__, sorted(globals()), "numpy" in sys.modules, threading.active_count())
print(pickle.loads(pickle.dumps(Point())).__class__, sys.getprofile(), input())
sys.exit(3)
"""

LOOPS = """
import sys, traceback
import numpy as np
a = np.arange(100.0)
def weighted():
    return a[i] * total
def report():
    print(i, total)
total = 0.5
for i in range(50):
    total += weighted() * 1e-3
    if i == 40:
        report()
else:
    print("else", i, total)
try:
    for i in range(200):
        total += a[i]
except IndexError:
    report()
    traceback.print_exc()
def main(n):
    for k in range(n):
        a[k] = a[k + 1] * 2 + 1
try:
    main(500)
finally:
    print(a.sum())
"""

HOT = """
import functools, inspect, sys, time, traceback
import numpy as np
def make(scale):
    def step(a, index, /, *rest, offset=1.0, **more):
        return np.abs(a * scale - offset) + a[index] * 0.25
    return step
step = make(0.5)
journal = sys.modules.get("sot.report.journal")
graphs, deadline = (journal.active.get().graphs, time.process_time() + 30) if journal else ([], 0)
trips = iter(lambda: int("step" in str([each.title for each in graphs]) or time.process_time() > deadline), 1)
a = functools.reduce(step, trips, np.ones(20000))
a = functools.reduce(step, range(2000), np.ones(20000))
print(a[:3], step.__qualname__, inspect.signature(step), inspect.getsource(step))
for _ in range(20):
    a = step(a, 3, offset=2.0)
print(a[:3])
try:
    functools.reduce(step, [10**6], a)
except IndexError:
    traceback.print_exc()
"""


def python(folder, *arguments):
    environment = {**os.environ, "PYTHONPATH": str(ROOT)}
    done = subprocess.run(
        [sys.executable, *arguments], cwd=folder, env=environment, input="typed\n", capture_output=True, text=True
    )
    return done.returncode, done.stdout, done.stderr


def assert_as_python(folder, *arguments):
    assert python(folder, "-m", "sot", *arguments) == python(folder, *arguments)


def explained(folder, source):
    """Runs it with `--explain`, checks that the rest is as under `python`, and gives the names of the graphs."""
    for_a_slow_machine = "import sys; sys.modules.get('sot.scripts.session', sys)._ARRIVAL_ALLOWANCE = 60\n"
    (folder / "program.py").write_text(for_a_slow_machine + source)
    status, output, errors = python(folder, "-m", "sot", "--explain=all", "program.py")
    expected = python(folder, "program.py")
    before, _, report = errors.partition("sot: ")
    assert (status, output) == expected[:2]
    assert expected[2].startswith(before) and report.endswith(expected[2][len(before) :])
    return re.findall(r"^graph of (\S+?):? ", report, re.MULTILINE)


@pytest.mark.parametrize("start", ["app/__main__.py", "app", "-m app", "-mapp"])
def test_a_program_sees_what_it_would_under_python(tmp_path, start):
    (tmp_path / "app").mkdir()
    (tmp_path / "app" / "__main__.py").write_text(FACTS)
    assert_as_python(tmp_path, *start.split(), "--explain", "-m", "two words")


@pytest.mark.parametrize("start", ["program.py", "-m program"])
@pytest.mark.parametrize(
    "source",
    [
        "def f():\n    for x in 1, 0: 1 / x\nf()",
        "raise KeyboardInterrupt",
        "import sys\nsys.exit('message')",
        "import sys\nsys.excepthook = lambda *caught: print(caught[2].tb_frame.f_code.co_name)\n1 / 0",
    ],
)
def test_a_program_ends_as_it_would_under_python(tmp_path, start, source):
    (tmp_path / "program.py").write_text(source)
    assert_as_python(tmp_path, *start.split())


@pytest.mark.parametrize("source", ["x = (", "for x in ():\n    return", "print(1 is 1)"])
def test_the_compiler_s_messages_are_python_s(tmp_path, source):
    (tmp_path / "program.py").write_text(source)
    assert_as_python(tmp_path, "program.py")


@pytest.mark.parametrize("arguments,status", [(["absent.py"], 2), (["-m", "absent"], 1), ([], 2), (["--what"], 2)])
def test_a_mistake_is_a_one_line_error(tmp_path, arguments, status):
    result, output, errors = python(tmp_path, "-m", "sot", *arguments)
    assert (result, output, errors.count("\n")) == (status, "", 1)


def test_loops_at_the_top_level_and_in_main_are_compiled(tmp_path):
    assert {"<module>", "main"} <= set(explained(tmp_path, LOOPS))


def test_the_report_counts_the_time_in_python(tmp_path):
    (tmp_path / "program.py").write_text("import time\ntime.sleep(0.01)")
    assert re.search(r" m?s in Python", python(tmp_path, "-m", "sot", "--explain", "program.py")[2])


def test_a_hot_function_is_compiled(tmp_path):
    assert {"make.<locals>.step", "<module>"} <= set(explained(tmp_path, HOT))


def test_a_short_program_never_loads_the_tracer(tmp_path):
    source = "import sys, numpy\ndef f(n): return sum(range(n))\nfor i in range(3000): f(i)\n"
    (tmp_path / "program.py").write_text(source + "print('sot.api' in sys.modules)")
    assert_as_python(tmp_path, "program.py")


def test_a_program_may_use_sot_itself(tmp_path):
    source = "import sot\nf = sot.symbolic_translate(lambda: sot.psdb.breakgraph())\nf()\nprint(sot.stats(f).breaks)"
    (tmp_path / "program.py").write_text(source)
    assert_as_python(tmp_path, "program.py")


def test_a_loop_sees_the_flag_that_a_thread_sets(tmp_path):
    source = """
import threading
import numpy as np
a, done = np.zeros(100), False
for _ in range(9):  # The compiler is loaded here, and not while the timer runs.
    a[2] += 1
threading.Timer(0.5, lambda: globals().update(done=True)).start()
while not done and a[0] < 1e9:
    a[0] += 1
    a[1] = np.sin(a[0])
print(a[0] < 1e9)
"""
    assert set(explained(tmp_path, source)) == {"<module>"}


LONG_MAIN = """
import os, sys, time
import numpy as np
def main(a):
    total = 0.0
    for _ in range(2000):
        for i in range(len(a)):
            total += a[i] * 0.5
        %s
    return total
print(main(np.ones(20_000)))
"""


def test_one_long_call_of_main_is_compiled_while_it_runs(tmp_path, monkeypatch):
    monkeypatch.setenv("SOT_LOG", "debug")
    (tmp_path / "program.py").write_text(LONG_MAIN % "")
    status, output, errors = python(tmp_path, "-m", "sot", "program.py")
    assert (status, output) == (0, "20000000.0\n") and "graph of main from line" in errors


@pytest.mark.parametrize(
    "action,status",
    [
        ("sys.exit(3)", 3),
        ("raise KeyboardInterrupt", 0xC000013A if IS_WINDOWS else -2),
        pytest.param("sys.exit(4 + os.wait()[1] if os.fork() else 0)", 4, marks=needs_fork),
    ],
)
def test_a_program_ends_cleanly_while_llvm_runs(tmp_path, monkeypatch, action, status):
    monkeypatch.setenv("SOT_CACHE_DIR", str(tmp_path / "cache"))
    (tmp_path / "program.py").write_text(f"""
import os, sys
import numpy as np
from sot_kernels.backends.native.llvm import background
from sot.policy import Budget
Budget.prefers_background = lambda *args: True
def step(a):
    return np.exp(np.sin(a) + np.tanh(a @ a.T).sum())
while not background._working.locked():
    step(np.zeros((50, 50)))
    id(0)
{action}
""")
    result, _, errors = python(tmp_path, "-W", "error", "-m", "sot", "program.py")
    assert result == status and (not errors or errors.endswith("KeyboardInterrupt\n"))


def test_with_no_clock_loops_and_callbacks_are_compiled_on_arrival(tmp_path, monkeypatch):
    monkeypatch.setenv("SOT_COMPILE", "always")
    callback = "import functools\ndef step(x, _): return x * 0.5 + 1\nprint(functools.reduce(step, range(5), a))\n"
    source = LOOPS.replace("total = 0.5", callback + "total = 0.5")
    assert {"<module>", "main", "step"} <= set(explained(tmp_path, source))


def test_with_no_clock_the_code_under_a_test_runner_is_compiled(tmp_path):
    (tmp_path / "test_decay.py").write_text(
        "import unittest, numpy as np\n"
        "def decay(x): return np.exp(-x) * x + 1\n"
        "def deep(): deep()\n"
        "class Case(unittest.TestCase):\n"
        "    def test_limit(self): self.assertRaises(RecursionError, deep)\n"
        "    def test(self): self.assertEqual([decay(np.zeros(9)).sum() for _ in range(3)], [9] * 3)\n"
    )
    command = [sys.executable, "-m", "sot", "--explain=all", "-m", "unittest"]
    settings = os.environ | {"SOT_COMPILE": "always", "PYTHONPATH": str(ROOT)}
    done = subprocess.run(command, cwd=tmp_path, env=settings, capture_output=True, text=True, check=True)
    assert "Ran 2 tests" in done.stderr and "graph of decay" in done.stderr


def test_a_script_may_have_a_kernels_module_of_its_own(tmp_path):
    (tmp_path / "app").mkdir()
    (tmp_path / "app" / "kernels.py").write_text("width = 3")
    (tmp_path / "app" / "main.py").write_text("from kernels import width\nprint(width)")
    assert_as_python(tmp_path, "app/main.py")


def test_a_frame_that_was_running_when_the_compiler_loaded_lets_go_of_its_variables(tmp_path):
    held = "class Held:\n    def __del__(self): print('died')\ndef main(a):\n    held = Held()"
    (tmp_path / "program.py").write_text("import gc; gc.disable()" + (LONG_MAIN % "").replace("def main(a):", held))
    assert python(tmp_path, "-m", "sot", "program.py") == (0, "died\n20000000.0\n", "")
