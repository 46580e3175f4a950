import pytest
from harness.browser import chromium
from harness.host import Host
from harness.wheel import installed, mock_python, wheel  # noqa: F401


@pytest.hookimpl(tryfirst=True)
def pytest_collection_modifyitems(items):
    for item in items:
        if "wheel" in item.fixturenames:
            item.add_marker("packs")


@pytest.fixture
def host():
    with Host() as made:
        yield made


@pytest.fixture(scope="module")
def browser():
    with chromium() as launched:
        yield launched
