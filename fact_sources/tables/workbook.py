"""XLSX. A cell becomes the text that its owner sees, but with all of its digits."""

import io
import re
import warnings
import zipfile
from collections.abc import Sequence
from datetime import datetime, time
from decimal import Decimal
from functools import lru_cache
from itertools import islice
from typing import Any

import openpyxl
from openpyxl.utils import range_boundaries

from fact_sources.tables.cells import Grid, Typed, Unreadable, shown
from fact_sources.tables.headers import Column, find_header, listed
from fact_sources.tables.limits import (
    HEADER_ROWS,
    MAX_EXPANSION,
    MAX_UNPACKED_BYTES,
    MEGABYTE,
    TableError,
    check_size,
)

_EXCEL_DIGITS = 15
_EMPTY_ROW: list[str] = []
_ALWAYS_UNPACKED = 10 * MEGABYTE
_FORMAT_LITERAL = re.compile(r'"[^"]*"|[\\_*].|\[[^]]*\]')
_PADDED_FORMAT = re.compile(r"(0+)(?:\.(0+))?")
_FORMULA = re.compile(rb"<(?:\w+:)?f[ >/]")
_MERGED = re.compile(rb'mergeCell ref="([A-Z]+\d+:[A-Z]+\d+)"')
_UNCALCULATED = Unreadable(
    "is a formula with no saved result; open the file in a spreadsheet, recalculate and save it"
)


def workbook_grid(data: bytes, columns: Sequence[Column]) -> Grid:
    try:
        with warnings.catch_warnings(), zipfile.ZipFile(io.BytesIO(data)) as archive:
            # openpyxl warns of styles and extensions that it drops, none of which is a value.
            warnings.filterwarnings("ignore", module="openpyxl")
            limit = min(MAX_UNPACKED_BYTES, max(MAX_EXPANSION * len(data), _ALWAYS_UNPACKED))
            _check_unpacked(sum(member.file_size for member in archive.infolist()), limit=limit)
            return _grid(data, archive, columns)
    except TableError:
        raise
    except Exception as error:  # A damaged file raises whatever zipfile, zlib or XML parsing does.
        raise TableError(
            "is damaged, or not an Excel workbook; open it and save it as .xlsx or CSV"
        ) from error


def _check_unpacked(size: int, *, limit: int) -> None:
    if size > limit:
        raise TableError(
            f"unpacks to more than its limit of {limit // MEGABYTE:,} MB; save the table as CSV"
        )


def _sheets(data: bytes, *, results: bool) -> dict[str, Any]:
    book: Any = openpyxl.load_workbook(
        io.BytesIO(data), read_only=True, data_only=results, keep_links=False
    )
    for sheet in book.worksheets:
        sheet.reset_dimensions()  # Some programs state a size smaller than the data.
    return {sheet.title: sheet for sheet in book.worksheets if sheet.sheet_state == "visible"}


def _grid(data: bytes, archive: zipfile.ZipFile, columns: Sequence[Column]) -> Grid:
    sheets = _sheets(data, results=True)
    headers = {
        title: find_header([list(map(_text, row)) for row in islice(sheet, HEADER_ROWS)], columns)
        for title, sheet in sheets.items()
    }
    if len(tables := [title for title, header in headers.items() if header.complete]) > 1:
        raise TableError(
            f"the sheets {listed(tables)} all hold such a table; hide or delete all but one"
        )
    title = max(headers, key=lambda title: headers[title].fit)
    # Read-only openpyxl tells of neither formulas nor merged cells, so look in the sheet's XML.
    markup = archive.read(sheets[title]._worksheet_path)
    formulas = _formula_cells(data, title) if _FORMULA.search(markup) else set()
    # Programs that write formulas but cannot calculate them store 0 and ask for a recalculation.
    never_calculated = b'fullCalcOnLoad="1"' in archive.read("xl/workbook.xml")
    rows = _rows(sheets[title], formulas, unsaved=(None, 0) if never_calculated else (None,))
    above = headers[title].position + 1
    _fill_merged(rows, _MERGED.findall(markup), below=above)
    notes = [f"read the sheet {shown(title)} only"] if len(sheets) > 1 else []
    return Grid(
        rows[above - 1] if rows else [],
        enumerate(rows[above:], start=above + 1),
        notes=notes + headers[title].notes,
    )


def _rows(
    sheet: Any, formulas: set[tuple[int, int]], *, unsaved: tuple[int | None, ...]
) -> list[list[str]]:
    rows: list[list[str]] = []
    length = 0
    for index, cells in enumerate(sheet):
        check_size(rows=index, columns=len(cells))
        if not cells:
            rows.append(_EMPTY_ROW)
            continue
        row = list(map(_text, cells))
        for at, cell in enumerate(cells if formulas else ()):
            if (index, at) in formulas and cell.data_type == "n" and cell.value in unsaved:
                row[at] = _UNCALCULATED
        rows.append(row)
        length += sum(map(len, row))  # Many cells can point at one long string.
        _check_unpacked(length, limit=MAX_UNPACKED_BYTES)
    return rows


def _formula_cells(data: bytes, title: str) -> set[tuple[int, int]]:
    found: set[tuple[int, int]] = set()
    for index, cells in enumerate(_sheets(data, results=False)[title]):
        check_size(rows=index, columns=len(cells))
        found.update((index, at) for at, cell in enumerate(cells) if cell.data_type == "f")
    return found


def _fill_merged(rows: list[list[str]], ranges: list[bytes], *, below: int) -> None:
    """A cell merged down several rows is stored in the first, and meant for each."""
    filled = 0
    for cell_range in ranges:
        column, first, _, last = (edge or 0 for edge in range_boundaries(cell_range.decode()))
        merged = rows[first - 1 : last] if first > below else []
        filled += len(merged)
        check_size(rows=len(rows), columns=filled // max(len(rows), 1))
        for row in merged[1:]:
            if any(row) and column <= len(merged[0]):
                row.extend([""] * (column - len(row)))
                row[column - 1] = merged[0][column - 1]


def _text(cell: Any) -> str:
    value = cell.value
    if value is None:
        return ""
    if cell.data_type == "e" and value != "#N/A":
        return Unreadable(f"holds the spreadsheet error {shown(value)}; correct its formula")
    if isinstance(value, str):
        return value.replace("_x000D_", "")  # How Excel stores the CR of a CR LF.
    if isinstance(value, datetime):
        return Typed(value.date() if value.time() == time.min else value)
    if cell.data_type == "n":
        return Typed(_number(value, cell.number_format))
    return str(value)


@lru_cache(maxsize=4096)
def _number(value: float, number_format: str) -> str:
    # Excel works to 15 digits: =4.2*1.05 is 4.41 there, whatever the binary fraction says.
    number = Decimal(value if isinstance(value, int) else f"{value:.{_EXCEL_DIGITS}g}")
    pattern = _FORMAT_LITERAL.sub("", number_format).split(";")[0].strip()
    if "%" in pattern:
        return f"{number.scaleb(2):f}%"
    if '"%"' in number_format or "\\%" in number_format:
        return f"{number:f}%"
    if padded := _PADDED_FORMAT.fullmatch(pattern):
        whole, _, fraction = f"{number:f}".partition(".")
        fraction = fraction.ljust(len(padded[2] or ""), "0")
        return f"{whole.zfill(len(padded[1]))}.{fraction}".removesuffix(".")
    return f"{number:f}"
