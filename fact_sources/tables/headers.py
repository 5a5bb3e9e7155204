"""Finds the header among the first rows, and the caller's columns in it."""

import re
from collections.abc import Sequence
from dataclasses import dataclass
from difflib import SequenceMatcher
from typing import NamedTuple

from fact_sources.tables.cells import narrow, shown, trim
from fact_sources.tables.limits import TableError

_FILLER = re.compile(r"[\s_.\-*:#]+")
_BRACKETED_END = re.compile(r"(?<=.)[(\[][^(\[]*[)\]]$")
_HOLDS_DATE = re.compile(r"\d[-/.年]\d\d?[-/.月]\d|^\d{8}$")
_LONGEST_HEADER = 200
_MISSPELT_LIKENESS = 0.85
_HEADERS_LISTED = 12


@dataclass(frozen=True)
class Column:
    """A column to look for. Letter case, spaces, `_`, `-` and a unit in brackets don't count."""

    name: str
    aliases: tuple[str, ...] = ()
    fallbacks: tuple[str, ...] = ()
    """Looser names, which serve only where neither the name nor an alias is there."""
    required: bool = False
    """The table must have the column, and each row a value in it."""

    @property
    def names(self) -> set[str]:
        return set(map(fold, (self.name, *self.aliases)))


class Candidate(NamedTuple):
    """A row that may be the header. The greater `fit`, the likelier."""

    fit: tuple[int, bool, bool]
    position: int
    complete: bool

    @property
    def notes(self) -> list[str]:
        return [f"skipped all above the header in row {self.position + 1}"] if self.position else []


def fold(header: str) -> str:
    return _FILLER.sub("", narrow(trim(header[:_LONGEST_HEADER]))).casefold()


def _positions(folded: Sequence[str], column: Column) -> list[int]:
    without_units = [_BRACKETED_END.sub("", header) for header in folded]
    for wanted in (column.names, set(map(fold, column.fallbacks))):
        for headers in (folded, without_units):
            if found := [at for at, header in enumerate(headers) if header in wanted]:
                return found
    return []


def find_header(rows: Sequence[list[str]], columns: Sequence[Column]) -> Candidate:
    """The first of the rows that look most like a header."""
    required = [column for column in columns if column.required]
    best = Candidate((-1, False, False), 0, complete=False)
    for position, row in enumerate(rows):
        folded = [fold(cell) for cell in row if cell]
        found = sum(bool(_positions(folded, column)) for column in required or columns)
        # A title such as "Date, 2025-06-30" names a column too.
        dated = any(_HOLDS_DATE.search(cell[:_LONGEST_HEADER]) for cell in row)
        fit = (found, len(folded) > 1, found > 0 and not dated)
        if fit > best.fit:
            best = Candidate(fit, position, complete=found >= max(len(required), 1))
        if best.complete and all(fit) and required:
            break
    return best


def match_columns(
    header: Sequence[str], columns: Sequence[Column], *, ignore: Sequence[str]
) -> tuple[dict[str, int], list[int]]:
    """Say where each column stands, and where the columns stand that nobody asked for."""
    folded = list(map(fold, header))
    positions: dict[str, int] = {}
    for column in columns:
        found = _positions(folded, column)
        if len(found) > 1:
            twins = listed([header[at] for at in found])
            raise TableError(f"the columns {twins} all stand for {column.name}; keep only one")
        if found:
            positions[column.name] = found[0]
    known = set(map(fold, ignore))
    unknown = [
        at for at, name in enumerate(folded) if name not in known and at not in positions.values()
    ]
    absent = [column for column in columns if column.name not in positions]
    for column in absent:
        for at in unknown:
            if _misspells(folded[at], column):
                raise TableError(
                    f"the column {shown(header[at])} looks like a misspelt {column.name};"
                    f" name it {column.name}, or something quite different to have it ignored"
                )
    if lacking := [column.name for column in absent if column.required]:
        raise TableError(
            f"has no column {' or '.join(lacking)} (found: {listed(header) or 'nothing'});"
            " add a header that names it"
        )
    return positions, unknown


def _misspells(header: str, column: Column) -> bool:
    return any(
        sorted(header) == sorted(name)
        or SequenceMatcher(None, header, name).ratio() >= _MISSPELT_LIKENESS
        for name in column.names
    )


def listed(headers: Sequence[str]) -> str:
    named = [shown(header) for header in headers if header]
    return ", ".join(named[:_HEADERS_LISTED]) + (", …" if named[_HEADERS_LISTED:] else "")
