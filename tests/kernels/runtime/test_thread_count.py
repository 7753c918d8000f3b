import os

import pytest

from sot_kernels.settings import thread_count

read = thread_count.__wrapped__


@pytest.fixture(autouse=True)
def three_cores_and_no_settings(monkeypatch):
    monkeypatch.setattr(os, "sched_getaffinity", lambda pid: {0, 2, 5}, raising=False)
    monkeypatch.delenv("SOT_NUM_THREADS", raising=False)
    monkeypatch.delenv("OMP_NUM_THREADS", raising=False)


@pytest.mark.parametrize(
    "sot, omp, count",
    [("", "", 3), ("1", "", 1), (" 70 ", "2", 70), ("", "2", 2), ("", "4,2", 4), ("", "0", 3), ("", "auto", 3)],
)
def test_own_setting_then_openmps_then_the_affinity(monkeypatch, sot, omp, count):
    monkeypatch.setenv("SOT_NUM_THREADS", sot)
    monkeypatch.setenv("OMP_NUM_THREADS", omp)
    assert read() == count


def test_all_cores_where_there_is_no_affinity(monkeypatch):
    monkeypatch.delattr(os, "sched_getaffinity")
    assert read() == os.cpu_count()


@pytest.mark.parametrize("value", ["many", "-3", "0", "2.5", "1000000"])
def test_nonsense_is_an_error_that_names_it(monkeypatch, value):
    monkeypatch.setenv("SOT_NUM_THREADS", value)
    with pytest.raises(ValueError, match=f"^SOT_NUM_THREADS .*{value}"):
        read()
