import pytest

from fact_sources.http import Http
from tests.fact_sources.asking import QUICK, Asker
from tests.loopback import Loopback


@pytest.fixture
def server():
    with Loopback() as loopback:
        yield loopback


@pytest.fixture
def http():
    with Http() as client:
        yield client


@pytest.fixture
def asker(server, http):
    """Makes an `Asker` whose source is pointed at the loopback server."""

    def make(source_type, keys, **settings):
        return Asker(http, source_type, keys, QUICK | {"base_url": server.url} | settings)

    return make


@pytest.fixture
def recordings(shared):
    return shared / "sources" / "replies"
