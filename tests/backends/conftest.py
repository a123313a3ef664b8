import pytest

from tests.backends.host import Host


@pytest.fixture
def host(tmp_path):
    host = Host(tmp_path / "the backend's root")
    yield host
    host.stop_everything()
