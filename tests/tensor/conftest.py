import pytest

import sot
import tensor


@pytest.fixture(autouse=True)
def strict():
    with sot.utils.strict_mode_guard(True):
        yield


@pytest.fixture(params=["eager", "traced"])
def wrap(request):
    return tensor.jit.to_static if request.param == "traced" else lambda function: function
