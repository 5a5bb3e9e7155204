import json
import sqlite3
from contextlib import closing

import pytest
from pydantic import ValidationError

from fact_sources.base import RefusedError, UnavailableError
from tests.fact_sources.asking import Asker, chain, missing, releases, values

NAV = """select day as "Date", nav as value, released as published, fund from navs
         where fund = :fund and day between :start and :end order by day"""
TABLE = """
create table navs (fund text, day date, nav numeric, released timestamp);
insert into navs values
    ('A', '2025-02-28', 1.0, null), ('A', '2025-03-03', 1.1, '2025-03-04 08:00:00'),
    ('A', '2025-03-04', null, null), ('B', '2025-03-03', 2.2, null)
"""


@pytest.fixture
def ask(http):
    with closing(sqlite3.connect("firm.db")) as database:
        database.executescript(TABLE)
    settings = {"url": "sqlite:///firm.db", "queries": {"nav": NAV}}
    return Asker(http, "sql", {"query": "NAV", "params": {"fund": "A"}}, settings)


def run(ask, sql):
    ask.settings["queries"]["other"] = sql
    return ask(query="other", params={})


def test_a_named_query_is_run_over_the_period(ask):
    series = ask()
    assert (releases(series), missing(series)) == (
        [("2025-03-03", 1.1, "2025-03-04")],
        ["2025-03-04"],
    )
    assert json.loads(ask.evidence[0])[1] == {
        "date": "2025-03-04",
        "value": None,
        "published": None,
    }


def test_a_param_stays_a_value(ask):
    assert values(ask(params={"fund": "A' or '1'='1"})) == {}


@pytest.mark.parametrize("keys", [{"query": "select 1"}, {"params": {"end": "2025-01-01"}}])
def test_a_case_gives_neither_sql_nor_the_period(ask, keys):
    with pytest.raises(ValidationError):
        ask(**keys)


@pytest.mark.parametrize(
    ("keys", "cause"),
    [
        ({"query": "absent"}, "no query absent"),
        ({"params": {}}, r"takes the params \['fund'\]"),
        ({"params": {"fund": "A", "share_class": "C"}}, "share_class"),
    ],
)
def test_a_case_must_match_the_operators_query(ask, keys, cause):
    with pytest.raises(RefusedError, match=cause):
        ask(**keys)


@pytest.mark.parametrize(
    ("sql", "cause"),
    [
        ("select day, nav from navs", "columns date and value"),
        ("select 'soon' as date, 1 as value", "row 1"),
        ("select day as date, fund as value from navs", "row 1"),
        ("delete from navs", "columns date and value"),
    ],
)
def test_a_query_must_give_dates_and_numbers(ask, sql, cause):
    with pytest.raises(RefusedError, match=cause):
        run(ask, sql)


def test_nothing_is_committed(ask):
    run(ask, "delete from navs returning day as date, nav as value")
    assert ask().observations


def test_rows_are_capped(ask):
    ask.settings["max_rows"] = "1"
    with pytest.raises(RefusedError, match="max_rows"):
        ask()


@pytest.mark.parametrize(
    ("url", "error"),
    [
        ("postgresql+psycopg://desk:hunter2@{address}/firm", UnavailableError),
        ("postgresql+psycopg://desk:a@hunter2@{address}/firm", RefusedError),
        ("postgresql+psycopg://desk:hunter2/firm", RefusedError),
        ("mysql+pymysql://desk:hunter2@{address}/firm", (RefusedError, UnavailableError)),
        ("nonsense://desk:hunter2@{address}/firm", RefusedError),
        ("hunter2", RefusedError),
    ],
)
def test_no_error_holds_the_password(ask, closed_port, url, error):
    ask.settings["url"] = url.format(address=closed_port.removeprefix("http://"))
    with pytest.raises(error) as caught:
        ask()
    assert "hunter2" not in repr(chain(caught.value))


def test_a_database_that_does_not_answer_is_given_up_on(ask):
    ask.settings["timeout"] = "0.1"
    with closing(sqlite3.connect("firm.db")) as writer:
        writer.execute("begin exclusive")
        with pytest.raises(UnavailableError, match="took over"):
            ask()


def test_it_says_what_is_not_set(ask):
    assert ask.source.missing_settings(ask.settings) is None
    del ask.settings["url"]
    with pytest.raises(RefusedError, match=ask.source.missing_settings(ask.settings)):
        ask()
