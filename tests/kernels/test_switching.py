import sys

import pytest

from sot_kernels.switching import switching_within


@pytest.fixture(autouse=True)
def _own_interval():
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
