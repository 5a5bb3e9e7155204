from contextlib import suppress
from datetime import date, datetime

import pytest
from hypothesis import given
from hypothesis import strategies as st

from fact_sources.tables import Column, parse_date, read_table
from fact_sources.tables.dates import parse_time


def column_of(*cells, **options):
    table = read_table([{"date": cell} for cell in cells], [Column("date")])
    return [str(day) for day in table.good(table.dates("date", **options))], table.faults


@pytest.mark.parametrize(
    "text",
    [
        "2025-06-30",
        "2025/6/30",
        "2025.06.30",
        "20250630",
        "2025年6月30日",
        "２０２５年６月３０日",
        "25年6月30日",
        "2025年06月30日 星期一",
        "30/06/2025",
        "6/30/2025",
        "30.06.2025",
        "6/30/25",
        "30-Jun-25",
        "30JUN2025",
        "30 June 2025",
        "Mon, 30 Jun 2025",
        "June 30th, 2025",
        "2025-Jun-30",
        " 2025-06-30 ",
        "2025/6/30 0:00",
        "2025-06-30T23:00:00-04:00",
    ],
)
def test_a_day_is_read_however_it_is_spelt(text):
    assert parse_date(text) == date(2025, 6, 30)


@pytest.mark.parametrize(
    ("text", "cause"),
    [
        ("03/04/2025", "ambiguous: it may be 2025-03-04 or 2025-04-03"),
        ("25/06/27", "ambiguous"),
        ("2025-06", "whole month"),
        ("45838", "day number"),
        ("2025-02-30", "not a date"),
        ("Jun-25", "not a date"),
        ("30-Jun-60", "not a date"),
        ("2025-06-30 25:00", "no such time"),
        ("", "not a date"),
    ],
)
def test_a_doubtful_day_is_refused_with_its_cause(text, cause):
    with pytest.raises(ValueError, match=cause):
        parse_date(text)


@pytest.mark.parametrize(
    ("text", "iso"),
    [
        ("2025/6/30 9:05", "2025-06-30T09:05"),
        ("6/30/2025 12:05:01 AM", "2025-06-30T00:05:01"),
        ("Jun 30, 2025, 3:05 PM", "2025-06-30T15:05"),
        ("2025年6月30日 下午3:05", "2025-06-30T15:05"),
        ("2025年6月30日15时05分", "2025-06-30T15:05"),
        ("2025-06-30 15:05 UTC", "2025-06-30T15:05Z"),
        ("2025/06/30 15:05 GMT+8", "2025-06-30T15:05+08:00"),
        ("2025/06/30 15:05:00.25 -0530", "2025-06-30T15:05:00.25-05:30"),
    ],
)
def test_a_time_keeps_its_hour_and_offset(text, iso):
    assert parse_time(text).isoformat() == datetime.fromisoformat(iso).isoformat()


def test_one_date_decides_the_order_for_its_column():
    assert column_of("03/04/2025", "13/04/2025") == (["2025-04-03", "2025-04-13"], [])
    assert column_of("03/04/2025", "04/13/2025") == (["2025-03-04", "2025-04-13"], [])


def test_dates_that_disagree_on_the_order_decide_nothing():
    days, faults = column_of("03/04/2025", "13/04/2025", "04/13/2025", "2025/6/30")
    assert days == ["2025-06-30"]
    assert ["different orders" in fault for fault in faults] == [True] * 3


def test_a_column_that_a_spreadsheet_half_converted_is_refused():
    _, [fault] = column_of(date(2025, 3, 4), "13/04/2025")
    assert "different orders" in fault


@pytest.mark.parametrize(
    "text",
    [
        "2025-04",
        "2025/4",
        "202504",
        "2025M04",
        "2025年4月",
        "Apr 2025",
        "04/2025",
        "2025Q2",
        "2025-q2",
        "Q2 2025",
        "2Q2025",
        "2025年第二季度",
    ],
)
def test_a_period_is_its_first_day(text):
    assert column_of(text, frequency="quarterly") == (["2025-04-01"], [])


@pytest.mark.parametrize(("text", "frequency"), [("2025-06", "daily"), ("2025", "quarterly")])
def test_a_period_does_not_pass_for_a_shorter_one(text, frequency):
    _, [fault] = column_of(text, frequency=frequency)
    assert "names a whole period" in fault


@given(
    st.dates(date(1900, 1, 1), date(2100, 1, 1)),
    st.sampled_from(["%d/%m/%Y", "%m/%d/%Y", "%d.%m.%Y", "%Y%m%d", "%d %b %Y"]),
)
def test_a_lone_date_is_right_or_refused(day, spelling):
    read = None
    with suppress(ValueError):
        read = parse_date(day.strftime(spelling))
    assert read == day or (read is None and day.day <= 12 and day.day != day.month)
