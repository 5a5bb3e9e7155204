"""A table held by column. Each distinct cell is parsed once, and each bad row is remembered."""

import re
from collections.abc import Callable, Iterable, Sequence
from datetime import date, datetime
from decimal import Decimal
from functools import cached_property, partial
from itertools import chain
from typing import TypeVar

from fact_sources.tables.cells import Grid, Typed, Unreadable, is_missing, shown, trim
from fact_sources.tables.dates import ORDERS, parse_date, parse_period, parse_time, possible_orders
from fact_sources.tables.headers import Column, listed, match_columns
from fact_sources.tables.limits import MAX_CELLS, TableError, check_size
from fact_sources.tables.numbers import parse_number, proven_marks
from settlement_rules.periods import Frequency

T = TypeVar("T")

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
        self._prefix = f"{name}, {grid.unit}"
        self._separator = grid.separator
        self._required = {column.name for column in columns if column.required}
        self._faults = {number: [fault] for number, fault in grid.faults.items()}
        self._numbers: list[int] = []
        self._notes = list(grid.notes)
        cells = self._take_rows(grid)
        if not self._numbers and not self._faults:
            raise TableError("has no rows below its header; add some")

        others = [at for at in unknown if any(cells[at])]
        self.others = [header[at] for at in others if header[at]]
        """The headers of the filled columns that were not asked for. They can be read too."""
        if self.others:
            self._notes.append(f"ignored the unknown columns {listed(self.others)}")
        if unnamed := [str(at + 1) for at in others if not header[at]]:
            self._notes.append(f"ignored the columns with no header: number {', '.join(unnamed)}")
        self.notes = [f"{name}: {note}" for note in self._notes]
        """What the user should know though nothing is wrong."""
        self.headers = {column: header[at] for column, at in positions.items()}
        """For each wanted column that is there, its header as the user wrote it."""
        self._cells = {header[at]: cells[at] for at in others} | {
            column: cells[at] for column, at in positions.items()
        }

    def _take_rows(self, grid: Grid) -> list[list[str]]:
        header, width = grid.header, len(grid.header)
        # One flat list: a list for each row would keep the garbage collector busy.
        flat: list[str] = []
        for number, row in grid.rows:
            text = "".join(row).strip()
            if not text or row == header:
                continue
            if _REMARK.match(text) and sum(map(bool, row)) == 1:
                self._notes.append(f"skipped the remark in {grid.unit} {number}")
                continue
            if len(row) != width:
                if len(row) > width and self._overflows(row, width):
                    self._faults[number] = [
                        f"has {len(row)} cells but the header has {width};"
                        f" put quotation marks around a cell that holds {self._separator!r}"
                    ]
                    continue
                row = row[:width] + [""] * (width - len(row))
            self._numbers.append(number)
            flat += row
            if len(flat) > MAX_CELLS:
                check_size(rows=len(self._numbers), columns=width)
        return [flat[at::width] for at in range(width)]

    def _overflows(self, row: list[str], width: int) -> bool:
        """Whether a separator inside a cell may have pushed the later cells to the right."""
        if self._separator == "," and _SPLIT_NUMBER.search(",".join(row)):
            return True
        return bool(self._separator and "".join(row[width:]).strip())

    @cached_property
    def places(self) -> list[str]:
        """Where each row stands, for messages: "predictions.csv, row 7"."""
        prefix = self._prefix
        return [f"{prefix} {number}" for number in self._numbers]

    @property
    def faults(self) -> list[str]:
        """One message for each bad row, in the order of the file."""
        return [
            f"{self._prefix} {number}: {'. Also '.join(faults)}"
            for number, faults in sorted(self._faults.items())
        ]

    def reject(self, index: int, fault: str) -> None:
        """Mark as bad the row at this index of the columns."""
        self._faults.setdefault(self._numbers[index], []).append(fault)

    def good(self, rows: Iterable[T]) -> list[T]:
        """Of one item for each row, keep those whose row has no fault."""
        numbered = zip(self._numbers, rows, strict=True)
        return [row for number, row in numbered if number not in self._faults]

    def cells(self, column: str) -> list[str]:
        """A column just as it is in the file; all empty if it is not there."""
        return self._cells.get(column) or [""] * len(self._numbers)

    def text(self, column: str, check: Callable[[str], str] = str) -> list[str]:
        """A column as trimmed text, passed through `check`. `NA` is text like any other."""
        return self._convert(column, check, blank="", is_blank="".__eq__)

    def read(self, column: str, parse: Callable[[str], T]) -> list[T | None]:
        """A column's values; None for a blank, a mark such as `NA`, or a `ValueError`."""
        return self._convert(column, parse, blank=None, is_blank=is_missing)

    def numbers(self, column: str) -> list[Decimal | None]:
        """A column of exact numbers, whose decimal mark it shows itself or else the table does."""
        cells = self.cells(column)
        marks = proven_marks(cells) or proven_marks(chain(*self._cells.values()))
        # Spreadsheets save with semicolons where the decimal mark is a comma.
        mark = "" if len(marks) > 1 or self._separator == ";" else None
        if len(marks) == 1:
            [mark] = marks
        return self.read(column, partial(parse_number, mark=mark))

    def times(self, column: str) -> list[datetime | None]:
        """A column of dates and times: naive unless they have an offset."""
        return self.read(column, partial(parse_time, orders=self._orders(column)))

    def dates(self, column: str, *, frequency: Frequency = "daily") -> list[date | None]:
        """A column of days. A period no longer than `frequency` is read as its first day."""
        orders = self._orders(column)

        def parse(text: str) -> date:
            if not (period := parse_period(text)):
                return parse_date(text, orders=orders)
            if _FINEST_FIRST.index(period[1]) > _FINEST_FIRST.index(frequency):
                raise ValueError(
                    f"{shown(text)} is a {period[1]} period, where {frequency} dates are expected;"
                    f" write the day, or set the frequency of the series to {period[1]}"
                )
            return period[0]

        return self.read(column, parse)

    def _orders(self, column: str) -> frozenset[str]:
        """The orders of day and month that the column allows, narrowed by the rest of the table."""
        cells = set(self.cells(column))
        orders = possible_orders(cells)
        if orders != ORDERS and _half_converted(cells):
            return frozenset()
        if orders != ORDERS and len(orders) > 1:
            return possible_orders(chain(*self._cells.values())) or orders
        return orders

    def _convert(
        self, column: str, parse: Callable[[str], T], *, blank: T, is_blank: Callable[[str], bool]
    ) -> list[T]:
        if column not in self._cells:
            return [blank] * len(self._numbers)
        cells = self._cells[column]
        values, causes = dict.fromkeys(cells, blank), {}
        for cell in values:
            try:
                if isinstance(cell, Unreadable):
                    raise ValueError(cell)
                if not is_blank(text := trim(cell)):
                    values[cell] = parse(text)
                elif column in self._required:
                    raise ValueError("has no value; fill it in")
            except ValueError as error:
                causes[cell] = f"{column} {error}"
        for index, cell in enumerate(cells if causes else ()):
            if cell in causes:
                self.reject(index, causes[cell])
        return list(map(values.__getitem__, cells))


def _half_converted(cells: set[str]) -> bool:
    """Opening 03/04/2025 and 13/04/2025, a US spreadsheet makes 4 March and leaves the other."""
    converted = [cell for cell in cells if isinstance(cell, Typed) and cell[4:5] == "-"]
    return bool(converted) and all(cell[8:10] <= "12" for cell in converted)
