import csv
from datetime import UTC, date, datetime
from decimal import Decimal

import pytest
from pydantic import ValidationError

from fact_sources.base import Access, RefusedError, Request, UnavailableError
from fact_sources.file import FileKeys, FileSource
from fact_sources.registry import find_source
from settlement_rules.observations import Observation

JUNE_30 = date(2025, 6, 30)


def request(frequency="daily"):
    return Request(JUNE_30, JUNE_30, datetime(2025, 7, 1, tzinfo=UTC), frequency)


def fetch(library, path):
    return find_source("file").fetch(FileKeys(path=path), request(), Access(None, library, {}))


def parse(text, *, frequency="daily", path="facts/x.csv", **keys):
    return FileSource().parse(FileKeys(path=path, **keys), request(frequency), [text.encode()])


@pytest.fixture
def library(tmp_path):
    (tmp_path / "library/facts").mkdir(parents=True)
    (tmp_path / "library/facts/x.csv").write_bytes(b"inside")
    return tmp_path / "library"


@pytest.mark.parametrize("path", ["facts/x.csv", "./facts/x.csv", "facts\\x.csv", "link.csv"])
def test_fetch_returns_the_bytes_of_the_file(library, path):
    (library / "link.csv").symlink_to("facts/x.csv")
    assert fetch(library, path) == [b"inside"]


@pytest.mark.parametrize("path", ["/x.csv", "../x.csv", "a\\..\\..\\x", "C:x.csv", "a\0b", ""])
def test_a_path_that_plainly_leaves_the_library_is_refused_in_the_keys(path):
    with pytest.raises(ValidationError):
        FileKeys(path=path)


def test_a_link_out_of_the_library_is_refused(library, tmp_path):
    (tmp_path / "x.csv").write_text("outside")
    (library / "out").symlink_to(tmp_path)
    with pytest.raises(RefusedError, match=r"^out/x\.csv: is a link out"):
        fetch(library, "out/x.csv")


@pytest.mark.parametrize("path", ["facts/absent.csv", "facts", "loop"])
def test_a_missing_file_is_named_as_the_case_names_it(library, path):
    (library / "loop").symlink_to("loop")
    with pytest.raises(UnavailableError, match=f"^{path}: is not a file") as raised:
        fetch(library, path)
    assert str(library) not in str(raised.value)


@pytest.mark.parametrize(
    ("text", "keys", "label"),
    [
        ("date,value,close\n2025-06-30,4.5,9", {}, "value"),
        ("observation_date,DGS10\n2025-06-30,4.5%", {}, "DGS10"),
        ("日期,2025-07-01\n日期,开盘,收盘\n2025年6月30日,9,4.5", {}, "收盘"),
        ("日期,开盘,收盘价(元)\n20250630,9,4.5", {"column": "close"}, "收盘价(元)"),
        ("Date;Year;Close;Adj Close\n30.06.2025;2025;9;4,5", {"column": "adj close"}, "Adj Close"),
        ('[{"date": "2025-06-30", "value": 4.5}]', {"path": "x.json"}, "value"),
    ],
)
def test_the_value_column_is_found(text, keys, label):
    series = parse(text, **keys)
    assert series.observations == (Observation(JUNE_30, Decimal("4.5")),)
    assert series.label == label


@pytest.mark.parametrize(
    ("text", "keys", "cause"),
    [
        ("date,DGS2,DGS10\n2025-06-30,1,2", {}, "no column 'value' .*'DGS2', 'DGS10'"),
        ("date,actual,forecast\n2025-06-30,,2", {}, "no column 'value'"),
        ("date,close,收盘\n2025-06-30,1,2", {}, "keep only one"),
        ("date,open\n2025-06-30,1", {"column": "close"}, "no column 'close'"),
        ("date,value,publised\n2025-06-30,1,2025-07-01", {}, "misspelt published"),
        ("date,value\n2025-06-27,1\n2025-06-30,tbc", {}, "row 3: value 'tbc' is not a number"),
        ("date,value\n2025-06-30,1,234.5", {}, "row 2: has 3 cells"),
        ("date,value\n,1", {}, "row 2: date has no value"),
        ("date,value\n03/04/2025,1", {}, "row 2: date '03/04/2025' is ambiguous"),
        ("date,value\n2025-06,1", {}, "give the series the frequency monthly"),
        ("date,value,published\n2025-06-30,1,2025-07", {}, "row 2: published"),
        ("date,value\n" + "x,1\n" * 10, {}, "7 more rows"),
    ],
)
def test_a_doubtful_table_gives_no_series(text, keys, cause):
    with pytest.raises(UnavailableError, match=rf"^facts/x\.csv.*{cause}"):
        parse(text, **keys)


@pytest.mark.parametrize("mark", ["", ".", "NA", "#N/A", "null", "--"])
def test_a_mark_for_no_value_is_no_observation(mark):
    series = parse(f"date,value\n2025-06-27,{mark}\n2025-06-30,0")
    assert series.observations == (Observation(JUNE_30, Decimal(0)),)


def test_revisions_and_conflicts_are_all_kept():
    text = "date,value,published\n2025Q2,3.8,03/07/2025\n2025Q2,3.7,13/08/2025\n2025Q2,3.6,"
    assert parse(text, frequency="quarterly").observations == (
        Observation(date(2025, 4, 1), Decimal("3.8"), date(2025, 7, 3)),
        Observation(date(2025, 4, 1), Decimal("3.7"), date(2025, 8, 13)),
        Observation(date(2025, 4, 1), Decimal("3.6")),
    )


def test_the_dates_of_publication_can_decide_the_order_of_the_dates():
    [observation] = parse("date,value,published\n03/04/2025,1,13/04/2025").observations
    assert observation.day == date(2025, 4, 3)


def test_json_numbers_are_exact():
    series = parse('[{"date": 20250630, "value": 0.12345678901234567890123}]', path="x.json")
    assert series.observations[0].value == Decimal("0.12345678901234567890123")


@pytest.mark.shared
def test_every_shared_fact_table_is_read_in_full(shared):
    paths = sorted(shared.glob("data/*/library/facts/*.csv"))
    assert paths
    for path in paths:
        text = path.read_text()
        rows = list(csv.reader(text.splitlines()))[1:]
        expected = [(row[0], Decimal(row[1])) for row in rows if row[1] not in ("", ".")]
        assert [(str(o.day), o.value) for o in parse(text).observations] == expected, path.name
