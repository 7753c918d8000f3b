import pytest


@pytest.fixture(autouse=True, scope="session")
def private_code_cache(tmp_path_factory):
    """Tests neither use nor fill the user's cache."""
    with pytest.MonkeyPatch.context() as patch:
        patch.setenv("SOT_CACHE_DIR", str(tmp_path_factory.mktemp("code")))
        yield


def pytest_collection_modifyitems(items):
    """Dask and joblib leave threads behind, beside which later tests would find other breaks."""
    items.sort(key=lambda item: item.path.name == "test_clusters.py")
