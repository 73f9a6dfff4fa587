import pytest

from tests.integrations.fleet import load
from tests.support.servers import ThreadServer


@pytest.fixture
def fleet(server, tmp_path):
    return load(server, tmp_path)


@pytest.fixture(scope="module")
def steady(tmp_path_factory):
    """The same fleet, for tests that only read it."""
    folder = tmp_path_factory.mktemp("steady")
    with ThreadServer(folder / "data") as server:
        server.viewer = server.user("viewer", "viewer").token
        yield load(server, folder)
