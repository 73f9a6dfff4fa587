import pytest

from galerne.client import Client
from tests.files.fleet import OPERATIONS


@pytest.fixture
def fleet(server):
    """A server with the small fleet of `tests.files.fleet`, and a client for it."""
    server.api.change(*OPERATIONS)
    with Client(server.url, server.token) as server.client:
        yield server
