import queue
import sys

import pytest

from sot.watching import sampler
from sot_kernels.switching import switching_within


@pytest.fixture(autouse=True)
def _own_interval():
    sampler._stop()  # It may linger from another test, with the interval shortened.
    before = sys.getswitchinterval()
    sys.setswitchinterval(0.0030005)
    yield
    sys.setswitchinterval(before)


def test_overlapping_blocks_restore_the_programs_interval():
    own, first, second = sys.getswitchinterval(), switching_within(2e-4), switching_within(1e-5)
    first.__enter__()
    second.__enter__()
    first.__exit__(None, None, None)
    assert sys.getswitchinterval() == pytest.approx(1e-5)
    second.__exit__(None, None, None)
    assert sys.getswitchinterval() == own


def test_an_interval_that_the_program_sets_meanwhile_is_kept():
    with switching_within(1e-5):
        sys.setswitchinterval(0.25)
    assert sys.getswitchinterval() == pytest.approx(0.25)


def test_a_sample_is_taken_under_the_programs_interval():
    """Otherwise the program would run on while its frames are held."""
    own, seen = sys.getswitchinterval(), queue.SimpleQueue()

    def observe(frames, seconds):
        seen.put(sys.getswitchinterval())

    sampler.add(observe)
    try:
        assert [seen.get(timeout=30) for _ in range(3)] == [own] * 3
    finally:
        sampler.remove(observe)
