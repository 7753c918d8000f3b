import html.parser
import io
import logging
import os
import re
import shutil
import subprocess
import sys
import time
import zlib

import numpy as np
import pytest
from systems import IS_WINDOWS

import sot
from sot.report import progress

A = np.linspace(1, 2, 5000)
HOSTILE = "</pre><script>document.title = 'ran'</script><img src=x onerror=\"document.title = 'ran'\">"


def model(a, log):
    log.append("called")
    b = np.exp(a) * a
    checksum = zlib.crc32(b)
    return (b * b).sum() + checksum % 2


def test_it_calls_once_and_marks_the_source():
    log = []
    explanation = sot.explain(model, A, log)
    text, first = str(explanation), model.__code__.co_firstlineno
    assert log == ["called"] and explanation.result > 0
    assert text.startswith("model: 2 graphs, 1 graph break, 0 fallbacks")
    for offset, mark in enumerate(".*!*", 1):
        assert f"{first + offset:5} {mark} " in text
    assert (
        f"{__file__}:{first + 3}  checksum = zlib.crc32(b)\n  graph break: zlib.crc32 cannot be traced\n  hint: "
        in text
    )
    assert "in Python" in text and "compiling" in text
    (kernel,) = [line for line in text.splitlines() if "exp, multiply" in line]
    assert " 1x " in kernel and kernel.endswith(f"line {first + 2}")


def overlapping(a, b):
    a += b * 2


def caught(a, index):
    try:
        return (a * 2)[index] + 1
    except IndexError:
        return None


@pytest.mark.parametrize(
    "fn,args,words",
    [
        (lambda a: a + 1, (A,), "small graph"),
        (overlapping, (A.copy(),) * 2, None),
        (overlapping, ((pool := A.copy())[1:], pool[:-1]), "no graph ran: the graph cannot take these arrays"),
        (overlapping, (pool[1:], pool[:-1]), "declined"),
        (caught, (A, np.array([9999])), "failed check"),
        (lambda a: sot.psdb.fallback(), (A,), "fallback: psdb"),
    ],
)
def test_it_tells_why_python_ran(fn, args, words):
    text = str(sot.explain(fn, *args))
    assert words in text if words else "declined" not in text


def test_it_names_what_made_a_translated_function_compile_again():
    translated = sot.symbolic_translate(lambda a, options: a * 2 + 1 if options["mode"] == "up" else a * 2 - 1)
    for options in {"mode": "up"}, {"mode": "down"}:
        translated(A, options)
    assert "recompilation: this changed: options['mode'] == 'up'" in str(sot.explain(translated, A, {"mode": "up"}))


def test_nonsense_is_refused():
    with pytest.raises(TypeError, match="explain needs a function"):
        sot.explain(None)


def test_events_reach_the_log_only_when_it_is_asked_for(caplog):
    with caplog.at_level(logging.INFO):
        sot.symbolic_translate(model)(A, [])
    assert not caplog.records
    with caplog.at_level(logging.DEBUG, "sot"):
        sot.symbolic_translate(model)(A, [])
    assert "graph break: zlib.crc32" in caplog.text and "block0(" in caplog.text


def test_sot_log_writes_to_stderr():
    program = f"import sys; sys.path[:] = {sys.path!r}; import sot; sot.symbolic_translate(lambda: id(1))()"
    done = subprocess.run(
        [sys.executable, "-c", program], env=os.environ | {"SOT_LOG": "info"}, capture_output=True, text=True
    )
    assert done.stderr.startswith("sot: <string>:1: graph break: id") and not done.stdout


ODD_NAME = "&lt;é.py" if IS_WINDOWS else "<b>é.py"  # Windows allows no angle bracket in a name.


@pytest.fixture
def page(tmp_path):
    path = tmp_path / ODD_NAME
    source = f"def f(a):\n    b = np.exp(a) * 2  # {HOSTILE}\n    id(b)\n    return b * b + len({HOSTILE!r})\n"
    path.write_text(source, encoding="utf-8")
    exec(compile(source, str(path), "exec"), names := {"np": np})
    names["f"].__qualname__ = HOSTILE
    sot.explain(names["f"], A).save(tmp_path / "page.html")
    return tmp_path / "page.html"


class Parsed(html.parser.HTMLParser):
    def __init__(self, markup):
        super().__init__()
        self.tags, self.text = [], ""
        self.feed(markup)

    def handle_starttag(self, tag, attributes):
        self.tags.append(tag)
        assert not {"src", "href"} & dict(attributes).keys()

    def handle_data(self, data):
        self.text += data


def assert_is_the_whole_report(markup):
    parsed = Parsed(markup)
    assert (parsed.tags.count("svg"), parsed.tags.count("details")) == (2, 7)
    assert not {"script", "img"} & set(parsed.tags)
    assert parsed.text.count(HOSTILE) >= 3 and ODD_NAME in parsed.text and "RETURN_VALUE" in parsed.text


def test_the_page_stands_alone_and_keeps_text_as_text(page):
    assert_is_the_whole_report(page.read_text(encoding="utf-8"))


@pytest.mark.skipif(not shutil.which("chromium"), reason="needs Chromium")
def test_the_page_in_a_browser(page, tmp_path):
    quiet = "gpu quic background-networking component-update sync"
    command = ["chromium", "--headless", "--no-first-run", *(f"--disable-{each}" for each in quiet.split())]
    command += ["--no-sandbox"] * (not IS_WINDOWS and os.geteuid() == 0)
    command += [f"--user-data-dir={tmp_path / 'profile'}", "--dump-dom"]
    dom = subprocess.run([*command, page.as_uri()], capture_output=True, encoding="utf-8", timeout=120).stdout
    assert_is_the_whole_report(dom)
    assert "<title>ran</title>" not in dom


def smooth(a):
    for i in range(1, len(a)):
        a[i] = 0.5 * a[i - 1] + a[i]


def test_it_leads_with_the_time_gained_or_lost():
    assert str(sot.explain(smooth, np.ones(10))).splitlines()[0].endswith("lost")
    assert str(sot.explain(smooth, np.ones(50_000_000))).splitlines()[0].endswith("gained")


def test_it_names_the_costly_lines_and_folds_the_rest(tmp_path):
    path = tmp_path / "long.py"
    path.write_text("def f(a):\n" + "    a = a * 0.5 + 1\n    id(a)\n" * 12 + "    time.sleep(0.3)\n")
    exec(compile(path.read_text(), str(path), "exec"), names := {"time": time})
    explanation = sot.explain(names["f"], A)
    text = str(explanation)
    assert "Most time in Python:" in text and f"{path}:26  time.sleep(0.3)" in text
    assert text.count("\n") < 30 < 100 < explanation.details().count("\n")


def test_a_reason_uses_the_users_names():
    scale = [1]

    def f(a, rows):
        for i in range(rows):
            a = a * 2 + a[: scale[0]].sum()
            np.random.default_rng(i)
        return a

    translated = sot.symbolic_translate(f)
    with sot.utils.strict_mode_guard(True):
        for scale[0] in 2, 3:
            translated(A, 20)
    text = sot.explain(translated, A, 20).details()
    assert "np.random.default_rng cannot be traced" in text and "this changed: scale[0] == 2" in text
    assert not re.search(r"state\[|\b[cv]\d|cython|__closure__", text)


def test_a_long_compile_shows_progress_on_a_terminal_only(monkeypatch):
    monkeypatch.setattr(progress, "_SILENT_SECONDS", 0)
    for is_terminal in False, True:
        stream = io.StringIO()
        stream.isatty = lambda: is_terminal
        monkeypatch.setattr(sys, "__stderr__", stream)
        sot.explain(smooth, A.copy())
        assert ("sot: compiling 'smooth'" in stream.getvalue()) == is_terminal
