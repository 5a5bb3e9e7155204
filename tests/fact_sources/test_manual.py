import pytest

from fact_sources.base import NotPublishedError
from tests.fact_sources.asking import Asker


def test_it_waits_for_a_person(http):
    ask = Asker(http, "manual", {"description": "交易所公告"}, {})
    with pytest.raises(NotPublishedError, match="resolve"):
        ask()
    assert ask.source.attests
