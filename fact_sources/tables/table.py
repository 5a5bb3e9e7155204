"""A table held by column. Each distinct cell is parsed once, and each bad row is remembered."""

import re
from collections.abc import Callable, Hashable, Iterable, Sequence
from datetime import date, datetime
from decimal import Decimal
from functools import cached_property, partial
from itertools import chain, islice
from operator import itemgetter
from typing import TypeVar

from fact_sources.tables.cells import Grid, Typed, Unreadable, is_missing, narrow, shown, trim
from fact_sources.tables.dates import ORDERS, parse_date, parse_period, parse_time, possible_orders
from fact_sources.tables.headers import Column, fold, listed, match_columns
from fact_sources.tables.limits import TableError, check_size
from fact_sources.tables.numbers import parse_number, proven_marks
from settlement_rules.periods import Frequency

T = TypeVar("T")

_BATCH_ROWS = 256
_REMARK = re.compile(r"#|(?:(?:data )?sources?|notes?|(?:数据|资料)?来源|备?注|说明) ?[:：]", re.I)
_SPLIT_NUMBER = re.compile(r"(?:^|,)-?(?:0,\d+|\d+,\d{3}(?:\.\d+)?)%?,")
_FINEST_FIRST = ("daily", "weekly", "monthly", "quarterly", "annual")


class Table:
    """The rows below a header. Read the columns first, then ask for `good` rows and `faults`."""

    def __init__(
        self, grid: Grid, columns: Sequence[Column], *, name: str, ignore: Sequence[str]
    ) -> None:
        header = list(map(trim, grid.header))
        check_size(columns=len(header))
        positions, unknown = match_columns(header, columns, ignore=ignore)
        self.name = name
        self._unit = grid.unit
        self._separator = grid.separator
        self._required = {column.name for column in columns if column.required}
        self._faults = {number: [fault] for number, fault in grid.faults.items()}
        self.row_numbers: list[int] = []
        """For each row, its number in the user's spreadsheet or editor."""
        self._notes = list(grid.notes)
        cells = self._take_rows(grid)
        if not self.row_numbers and not self._faults:
            raise TableError("has no rows below its header; add some")

        self.headers = {column: header[at] for column, at in positions.items()}
        """For each wanted column that is there, its header as the user wrote it."""
        self.others = [header[at] for at in unknown if header[at]]
        """The headers of the columns that were not asked for. They can be read too."""
        self._cells = {header[at]: cells[at] for at in unknown if header[at]}
        self._cells |= {column: cells[at] for column, at in positions.items()}

        for column in columns:
            if fold(written := self.headers.get(column.name, column.name)) not in column.names:
                self._notes.append(f"read the column {shown(written)} as {column.name}")
        if self.others:
            self._notes.append(f"ignored the unknown columns {listed(self.others)}")
        if unnamed := [str(at + 1) for at in unknown if not header[at] and any(cells[at])]:
            self._notes.append(f"ignored the columns with no header: number {', '.join(unnamed)}")

    def _take_rows(self, grid: Grid) -> list[list[str]]:
        """Turn rows into columns, a batch at a time so that no Python code runs for each row."""
        columns: list[list[str]] = [[] for _ in grid.header]
        # Equal cells become one object, which saves memory and speeds every later look-up.
        seen: list[dict[Hashable, str]] = [{} for _ in grid.header]
        numbered = iter(grid.rows)
        while batch := dict(islice(numbered, _BATCH_ROWS)):
            check_size(rows=max(batch) - 1, columns=len(columns))
            if not _all_ordinary(list(batch.values()), grid.header):
                fitted = (
                    (number, self._fit(number, row, grid.header)) for number, row in batch.items()
                )
                batch = {number: row for number, row in fitted if row}
            self.row_numbers += batch
            for column, same, cells in zip(
                columns, seen, zip(*batch.values(), strict=True), strict=False
            ):
                column += map(same.setdefault, self._keys(cells), cells)
        return columns

    def _keys(self, cells: Sequence[str]) -> Sequence[Hashable]:
        """Equal for cells that read alike, as the number 1.234 and the text "1.234" may not."""
        return cells if self._separator else list(zip(cells, map(type, cells), strict=True))

    def _fit(self, number: int, row: list[str], header: list[str]) -> list[str] | None:
        """Give a row the width of the header, unless it is no row of data."""
        width, text = len(header), "".join(row).strip()
        if not text or row == header:
            return None
        if width > 1 and _REMARK.match(text) and sum(map(bool, row)) == 1:
            self._notes.append(f"skipped the remark in {self._unit} {number}")
            return None
        if len(row) > width and self._overflows(row, width):
            self._faults[number] = [
                f"has {len(row)} cells but the header has {width};"
                f" put quotation marks around a cell that holds {self._separator!r}"
            ]
            return None
        return row[:width] + [""] * (width - len(row))

    def _overflows(self, row: list[str], width: int) -> bool:
        """Whether a separator inside a cell may have pushed the later cells to the right."""
        if self._separator == "," and _SPLIT_NUMBER.search(",".join(row)):
            return True
        return bool(self._separator and "".join(row[width:]).strip())

    @cached_property
    def places(self) -> list[str]:
        """Where each row stands, for messages: "predictions.csv, row 7"."""
        prefix = f"{self.name}, {self._unit} "
        return [f"{prefix}{number}" for number in self.row_numbers]

    @property
    def faults(self) -> list[str]:
        """One message for each bad row, in the order of the file."""
        return [
            f"{self.name}, {self._unit} {number}: {'. Also '.join(faults)}"
            for number, faults in sorted(self._faults.items())
        ]

    @property
    def notes(self) -> list[str]:
        """What the user should know though nothing is wrong."""
        return [f"{self.name}: {note}" for note in self._notes]

    def reject(self, index: int, fault: str) -> None:
        """Mark as bad the row at this index of the columns."""
        self._faults.setdefault(self.row_numbers[index], []).append(fault)

    def good(self, rows: Iterable[T]) -> list[T]:
        """Of one item for each row, keep those whose row has no fault."""
        if not self._faults:
            return list(rows)
        numbered = zip(self.row_numbers, rows, strict=True)
        return [row for number, row in numbered if number not in self._faults]

    def cells(self, column: str) -> list[str]:
        """A column just as it is in the file; all empty if it is not there."""
        return self._cells.get(column) or [""] * len(self.row_numbers)

    def text(self, column: str, check: Callable[[str], str] = str) -> list[str]:
        """A column as trimmed text, passed through `check`. `NA` is text like any other."""
        return self._convert(column, check, blank="", is_blank="".__eq__)

    def read(self, column: str, parse: Callable[[str], T]) -> list[T | None]:
        """A column's values; None for a blank, a mark such as `NA`, or a `ValueError`."""
        return self._convert(column, parse, blank=None, is_blank=is_missing)

    def numbers(self, column: str) -> list[Decimal | None]:
        """A column of exact numbers, whose decimal mark it shows itself or else the table does."""
        beside = chain.from_iterable(map(self.cells, self.others))
        marks = proven_marks(self.cells(column)) or proven_marks(beside)
        # Spreadsheets save with semicolons where the decimal mark is a comma.
        mark = "" if len(marks) > 1 or self._separator == ";" else None
        if len(marks) == 1:
            [mark] = marks
        has_percents = any("%" in narrow(cell) for cell in set(self.cells(column)))

        def parse(text: str) -> Decimal:
            number = parse_number(text, mark=mark)
            # A spreadsheet's cell that has lost its percent format shows 4.6% as 0.046.
            if has_percents and 0 < abs(number) < 1 and "%" not in narrow(text):
                raise ValueError(
                    f"{shown(text)} is ambiguous among numbers with a percent sign;"
                    f" write {number:f}% or {number.scaleb(2):f}%"
                )
            return number

        return self.read(column, parse)

    def times(self, column: str) -> list[datetime | None]:
        """A column of dates and times: naive unless they have an offset."""
        return self.read(column, partial(parse_time, orders=self._orders(column)))

    def dates(
        self, column: str, *, frequency: Frequency = "daily", spelt_like: str = ""
    ) -> list[date | None]:
        """A column of days. A period no longer than `frequency` is read as its first day.

        Where the column does not show the order of day and month, the column `spelt_like` may.
        """
        orders = self._orders(column)
        if len(orders) > 1 and spelt_like:
            orders = orders & self._orders(spelt_like) or orders

        def parse(text: str) -> date:
            if not (period := parse_period(text)):
                return parse_date(text, orders=orders)
            if _FINEST_FIRST.index(period[1]) > _FINEST_FIRST.index(frequency):
                raise ValueError(
                    f"{shown(text)} names a whole period, where {frequency} dates are expected;"
                    f" write the day, or give the series the frequency {period[1]}"
                )
            return period[0]

        return self.read(column, parse)

    def _orders(self, column: str) -> frozenset[str]:
        """The orders of day and month that the column allows."""
        cells = set(self.cells(column))
        orders = possible_orders(cells)
        return frozenset() if orders != ORDERS and _half_converted(cells) else orders

    def _convert(
        self, column: str, parse: Callable[[str], T], *, blank: T, is_blank: Callable[[str], bool]
    ) -> list[T]:
        if column not in self._cells:
            return [blank] * len(self.row_numbers)
        cells = self._cells[column]
        keys = self._keys(cells)
        distinct = dict(zip(keys, cells, strict=True))
        values, causes = dict.fromkeys(distinct, blank), {}
        for key, cell in distinct.items():
            try:
                if isinstance(cell, Unreadable):
                    raise ValueError(cell)
                if not is_blank(text := trim(cell)):
                    values[key] = parse(text)
                elif column in self._required:
                    raise ValueError("has no value; fill it in")
            except ValueError as error:
                causes[key] = f"{column} {error}"
        for index, key in enumerate(keys if causes else ()):
            if key in causes:
                self.reject(index, causes[key])
        return list(map(values.__getitem__, keys))


def _all_ordinary(rows: list[list[str]], header: list[str]) -> bool:
    """Whether no row can be blank, a remark, a second header or of another width."""
    return (
        set(map(len, rows)) == {len(header)}
        and header not in rows
        and any(all(map(str.strip, map(itemgetter(at), rows))) for at in range(1, len(header)))
    )


def _half_converted(cells: set[str]) -> bool:
    """Opening 03/04/2025 and 13/04/2025, a US spreadsheet makes 4 March and leaves the other."""
    converted = [cell for cell in cells if isinstance(cell, Typed) and cell[4:5] == "-"]
    return bool(converted) and all(cell[8:10] <= "12" for cell in converted)
