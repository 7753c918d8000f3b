import pytest

from sot_kernels.backends.native.objects import probes


@pytest.fixture(autouse=True, params=["known layouts", "unknown layouts"])
def layouts(request, monkeypatch):
    """Each test also runs as on a build of CPython whose private layouts differ."""
    assert probes.knows_private_layouts()
    if request.param == "unknown layouts":
        monkeypatch.setattr(probes, "knows_private_layouts", lambda: False)


@pytest.fixture(params=[False, True], ids=["by helper", "inline"])
def is_hot(request):
    return request.param


@pytest.fixture
def known_layouts(layouts):
    if not probes.knows_private_layouts():
        pytest.skip("the C API cannot do this")
