"""Other people's packages are inlined or called, but never broken inside, and the user's own are compiled."""

import importlib
import sys

import numpy as np
import pytest
from tracing import assert_same, assert_same_calls

import sot

A = np.linspace(1, 2, 50)
LIBRARY = """
def clean(a):
    return a * 2 + 1
def noisy(a):
    id(a)
    return helper(a * 2 + 1)
def helper(a):
    id(a)
    return a * a + 1
def tedious(a):
    for power in range(8):
        for name in "abcdefghijklmno":
            a = getattr(a, name * 2, a) if power else clean(a)
            a = getattr(a, name * 3, a)
    return a
def checked(a, at):
    if at == 1500:
        raise KeyError(f"{at} is missing")
    return a[at % 50]
def names(table):
    return [*table]
def repeat(function, a):
    for _ in range(3):
        id(a)
        a = function(a)
    return a
"""


@pytest.fixture
def install(tmp_path, monkeypatch):
    def package(name, modules):
        folder = tmp_path / "site-packages" / name
        folder.mkdir(parents=True)
        for number in range(modules):
            (folder / f"part{number}.py").touch()
        (folder / "__init__.py").write_text("".join(f"from . import part{n}\n" for n in range(modules)) + LIBRARY)
        monkeypatch.syspath_prepend(folder.parent)
        return importlib.import_module(name)

    yield package
    for name in [name for name in sys.modules if name.startswith(("big_package", "small_package"))]:
        del sys.modules[name]


@pytest.mark.parametrize("name", ["noisy", "tedious"])
def test_a_large_package_is_called_in_the_users_own_words(install, name):
    function = getattr(install("big_package", 40), name)
    sot.reset()  # The cases share the lambda's code, and so its translations.
    stats = assert_same(lambda a: function(a * a + 1) * 2 + 1, A, graphs=2, breaks=1, translations=2)
    assert stats.breaks[0].reason.startswith("function belongs to another library")


def test_a_short_and_plain_function_of_a_large_package_is_inlined(install):
    lib = install("big_package", 40)

    def total(a, count):
        result = 0.0
        for at in range(count):
            result += lib.checked(lib.clean(a), at)
        return result

    assert_same_calls(total, (A, 1000), (A, 1001), (A, 2000), graphs=2)


def test_a_function_whose_guards_keep_failing_is_called_after_all(install):
    lib = install("big_package", 40)
    calls = [(A, {f"key{number}": 0}) for number in range(30)]
    stats = assert_same_calls(lambda a, table: (a * 2 + 1, lib.names(table)), *calls, breaks=None)
    assert stats.translations < 10 and "belongs to another library" in stats.breaks[-1].reason


def test_an_interpolator_of_scipys_is_part_of_the_loop():
    curve = pytest.importorskip("scipy.interpolate").interp1d(A, A * A)

    def total(points):
        result = 0.0
        for point in points:
            result += curve(point)
        return result

    inside = np.linspace(1, 2, 100)
    assert_same_calls(total, (inside,), (inside * 1.1,), graphs=1, ulps=4)


def test_a_small_package_is_inlined_but_never_wrapped_inside(install):
    lib = install("small_package", 1)
    assert_same(lambda a: lib.clean(a) * 2, A, graphs=1)
    stats = assert_same(lambda a: lib.noisy(a) * 2 + 1, A, breaks=1, translations=2)
    assert stats.breaks[0].filename == __file__ and stats.breaks[0].reason.startswith("lib.noisy cannot be traced")


def test_a_package_whose_function_is_wrapped_is_the_users_own(install):
    assert assert_same(install("big_package", 40).noisy, A, breaks=2).graphs == 2


def test_the_users_callback_is_compiled_and_keeps_its_code(install):
    lib = install("big_package", 40)

    def step(a):
        return a * 0.5 + 1

    code = step.__code__
    assert_same(lambda a: lib.repeat(step, a), A, breaks=1, graphs=1)
    assert step.__code__ is code and sys.getprofile() is None


@pytest.mark.parametrize(
    "use,is_whole",
    [
        (lambda a, seen: a * np.mean(seen) + 1, True),
        (lambda a, seen: a * sum(seen) + max(seen), True),
        (lambda a, seen: a * np.array(seen).std() + len(seen), True),
        (lambda a, seen: a * sum(x * x for x in seen) + 1, True),
        (lambda a, seen: a * np.mean(seen[-3:]) + 1, False),
        (lambda a, seen: a * sorted(seen)[0] + 1, False),
    ],
)
@pytest.mark.parametrize("item", [float, lambda number: np.full(50, float(number))], ids=["numbers", "arrays"])
def test_a_list_that_grows_on_each_call_takes_few_versions(use, is_whole, item):
    calls = [(A, [item(number) for number in range(count)]) for count in range(1, 40)]
    stats = assert_same_calls(use, *calls, ulps=16, backend="numpy", breaks=0 if is_whole and item is float else None)
    assert stats.translations < 14
