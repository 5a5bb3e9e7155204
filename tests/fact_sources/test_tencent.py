from fractions import Fraction

import pytest

from fact_sources.base import UnavailableError
from fact_sources.web import each_day
from tests.fact_sources.asking import actions, day, missing, request, values
from tests.fact_sources.replies import tencent


@pytest.fixture
def ask(asker):
    return asker("tencent", {"symbol": "sh600000"})


@pytest.mark.parametrize(
    ("terms", "close", "split", "cash"),
    [
        ("10派3.8元", 20, 1, 0.38),
        ("10送10股", 10, 2, 0),
        ("10转4.5股派1元", 14, Fraction(29, 20), 0.1),
        ("10派1.5元送2股转增3股", 13, Fraction(3, 2), 0.15),
        ("10派2元，10转10股", 10, 2, 0.2),
        ("10配3股", 19, None, 0),
        ("10派1元配3股", 19, None, 0),
        ("10派0.9元(税后)", 20, None, 0),
        ("100派1元", 20, None, 0),
        ("", 20, None, 0),
        ("10派1元", 10, None, 0),
    ],
)
def test_terms_are_understood_in_full_or_not_at_all(server, ask, terms, close, split, cash):
    closes = {"2025-03-03": 20, "2025-03-04": close}
    server.serve(tencent({"sh600000": closes}, terms={"2025-03-04": terms}))
    series = ask()
    assert values(series) == closes
    assert actions(series) == [("2025-03-04", split, cash)]
    assert series.lists_dividends


def test_a_long_period_is_paged_by_date(server, ask):
    closes = dict.fromkeys(map(str, each_day(day("2021-01-01"), day("2025-03-07"))), 10)
    server.serve(tencent({"sh600000": closes}))
    assert values(ask(request("2021-01-01"))) == closes
    assert len(server.requests) == 3
    assert server.requests[0].query == {"param": "sh600000,day,2021-01-01,2022-10-02,640,bfq"}


def test_a_param_error_is_no_empty_series(server, ask):
    server.serve({"code": 0, "msg": "param error", "data": []})
    with pytest.raises(UnavailableError):
        ask()


@pytest.mark.shared
class TestRecordings:
    def test_dividends(self, server, ask, recordings):
        server.serve(recordings / "tencent/sh601899_unadjusted_dividends.json")
        series = ask(request("2026-06-12", "2026-09-06T22:00"), symbol="sh601899")
        assert actions(series) == [("2026-06-26", 1, 0.38), ("2026-08-21", 1, 0.42)]
        assert (len(series.observations), values(series)["2026-06-26"]) == (60, 25.1)
        assert missing(series) == ["2026-06-19"]  # A holiday, but there is no index to say so.

    def test_an_index(self, server, ask, recordings):
        server.serve(recordings / "tencent/sh000001_1990_1995.json")
        series = ask(request("1990-12-19", "1996-01-01"), symbol="sh000001")
        assert (len(series.observations), values(series)["1990-12-20"]) == (1106, 113.5)

    def test_a_stale_quote_is_no_observation(self, server, ask, recordings):
        server.serve(recordings / "tencent/bj830799_no_bars.json")
        series = ask(symbol="bj830799")
        assert (values(series), len(series.missing)) == ({}, 5)
