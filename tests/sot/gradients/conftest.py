import pytest

import sot


@pytest.fixture(autouse=True)
def strict():
    with sot.utils.strict_mode_guard(True):
        yield
