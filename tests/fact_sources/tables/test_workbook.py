import io
import zipfile
from datetime import date, datetime

import openpyxl
import pytest

from fact_sources.tables import Column, TableError, parse_table

COLUMNS = [Column("id", required=True), Column("x")]


def workbook(*rows):
    book = openpyxl.Workbook()
    for row in rows:
        book.active.append(row)
    return book


def parse(book, *, replace=(b"", b"")):
    """Save and read a workbook, first editing its XML into what another program would write."""
    saved, edited = io.BytesIO(), io.BytesIO()
    book.save(saved)
    with zipfile.ZipFile(saved) as old, zipfile.ZipFile(edited, "w", zipfile.ZIP_DEFLATED) as new:
        for name in old.namelist():
            new.writestr(name, old.read(name).replace(*replace))
    return parse_table(edited.getvalue(), COLUMNS, name="t.xlsx")


@pytest.mark.parametrize(
    ("value", "number_format", "text"),
    [
        (300, "000000", "000300"),
        (1, "General", "1"),
        (1, "0.0", "1.0"),
        (1.2345, "0.00", "1.2345"),
        (1234.5, "#,##0", "1234.5"),
        (4.2 * 1.05, "General", "4.41"),
        (1e-7, "General", "0.0000001"),
        (0.045, "0.0%", "4.5%"),
        (70, '0"%"', "70%"),
        (0.5, "0.00_%", "0.50"),
        (date(2025, 4, 3), "mm-dd-yy", "2025-04-03"),
        (date(2025, 4, 3), 'yyyy"年"m"月"d"日"', "2025-04-03"),
        (datetime.fromisoformat("2025-04-03 09:30"), "m/d/yy h:mm", "2025-04-03 09:30:00"),
        ("#N/A", "General", "#N/A"),
    ],
)
def test_a_cell_is_what_its_owner_sees_with_all_its_digits(value, number_format, text):
    book = workbook(["id", "x"], ["a", value])
    book.active["B2"].number_format = number_format
    assert parse(book).text("x") == [text]


@pytest.mark.parametrize("result", [b"<v />", b"<v>0</v>"])
def test_a_formula_that_was_never_calculated_is_not_a_blank_or_a_zero(result):
    table = parse(workbook(["id", "x"], ["a", "=1+1"], ["b", 0]), replace=(b"<v />", result))
    assert table.good(table.text("x")) == ["0"]
    assert table.faults[0].startswith("t.xlsx, row 2: x is a formula with no saved result")


def test_a_formula_gives_its_saved_result():
    table = parse(workbook(["id", "x"], ["a", "=1+1"]), replace=(b"<v />", b"<v>2</v>"))
    assert table.text("x") == ["2"]


def test_a_spreadsheet_error_matters_only_in_a_column_that_is_read():
    table = parse(workbook(["id", "spare"], ["#REF!", 1], ["b", "#REF!"]))
    assert table.good(table.text("id")) == ["b"]
    assert "spreadsheet error '#REF!'" in table.faults[0]


def test_a_cell_merged_down_holds_for_each_of_its_rows():
    book = workbook(["Title"], [], ["id", "x"], ["a", "v1"], ["b"], ["c"])
    book.active.merge_cells("A1:B2")
    book.active.merge_cells("B4:B5")
    table = parse(book)
    assert table.text("x") == ["v1", "v1", ""]
    assert table.places[0] == "t.xlsx, row 4"


def test_a_wrongly_stated_size_loses_no_row():
    book = workbook(["id", "x"], ["a", 1], ["b", 2])
    assert parse(book, replace=(b'ref="A1:B3"', b'ref="A1:A1"')).text("x") == ["1", "2"]


def test_the_one_visible_sheet_with_the_table_is_read():
    book = workbook(["Read me"])
    for title in ("Old", "New"):
        sheet = book.create_sheet(title)
        sheet.append(["id"])
        sheet.append([title])
    with pytest.raises(TableError, match="the sheets 'Old', 'New' all hold such a table"):
        parse(book)
    book["Old"].sheet_state = "hidden"
    table = parse(book)
    assert (table.text("id"), table.notes) == (["New"], ["t.xlsx: read the sheet 'New' only"])


@pytest.mark.parametrize(
    ("replace", "cause"),
    [
        ((b"</sheetData>", b"<"), "is damaged"),
        ((b"</sheetData>", b"</sheetData>" + b" " * 11_000_000), "unpacks to more than"),
        ((b'<row r="2"', b'<row r="999999999"'), "2,000,000 rows"),
    ],
    ids=["damaged", "expansion", "rows"],
)
def test_a_workbook_that_is_damaged_or_past_a_limit_is_refused(replace, cause):
    with pytest.raises(TableError, match=cause):
        parse(workbook(["id"], ["a"]), replace=replace)


def test_an_empty_workbook_is_refused():
    with pytest.raises(TableError, match="has no column id"):
        parse(workbook())
