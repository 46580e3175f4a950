import pytest
from harness.host import Host


@pytest.fixture
def host():
    with Host() as made:
        yield made
