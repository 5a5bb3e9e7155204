import pytest

from fact_sources import registry
from fact_sources.base import RefusedError
from tests.fact_sources.asking import Asker, values

PLUGIN = """
from fact_sources.base import Keys
from fact_sources.fields import read_number
from fact_sources.web import WebSource
from settlement_rules.observations import Observation, Series

class DeskSource(WebSource):
    keys, name, origin, rate = Keys, "desk", "http://127.0.0.1", 1

    def download(self, keys, request, access):
        return [self.service(access).get("/mark").body]

    def read(self, keys, request, replies):
        return Series((Observation(request.start, read_number(replies[0].decode())),))
"""


@pytest.fixture
def installed_plugin(tmp_path, monkeypatch):
    (tmp_path / "desk_source.py").write_text(PLUGIN)
    info = tmp_path / "desk_source-1.0.dist-info"
    info.mkdir()
    (info / "METADATA").write_text("Name: desk-source\nVersion: 1.0\n")
    (info / "entry_points.txt").write_text(
        "[fineval.fact_sources]\ndesk = desk_source:DeskSource\nfred = desk_source:DeskSource\n"
    )
    monkeypatch.syspath_prepend(tmp_path)
    forget_sources()
    yield
    forget_sources()


def forget_sources():
    registry._entries.cache_clear()
    registry.find_source.cache_clear()


def test_another_package_adds_a_source_but_replaces_none(installed_plugin, server, asker):
    server.serve("1.5")
    assert "desk" in registry.source_types()
    assert values(asker("desk", {})()) == {"2025-03-03": 1.5}
    assert registry.find_source("fred").name == "fred"


def test_an_unknown_type_is_refused_with_the_known_ones(http):
    with pytest.raises(RefusedError, match="yahoo"):
        Asker(http, "bloomberg", {}, {})
