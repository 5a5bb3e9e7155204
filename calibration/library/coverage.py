"""Counts cases by dimension, component, capability and axis, against targets."""

from collections import Counter
from dataclasses import dataclass, field
from itertools import product
from pathlib import Path
from typing import Any, NamedTuple

from calibration.errors import InputError
from calibration.library.cases import Case
from calibration.library.documents import read_documents
from calibration.library.reading import Library
from calibration.library.shapes import tags_in

DEFAULT_TARGET = 2
_GROUP_OF_FIELD = {
    "scored_dimensions": "dimension",
    "covered_components": "component",
    "capabilities": "capability",
}


@dataclass
class Targets:
    default: int = DEFAULT_TARGET
    cells: dict[str, dict[str, int]] = field(default_factory=dict)
    """The cases wanted, by group and value."""


class Cell(NamedTuple):
    group: str
    value: str
    cases: int
    target: int


class Matrix(NamedTuple):
    axes: tuple[str, str]
    rows: list[str]
    columns: list[str]
    cases: list[list[int]]


def read_targets(path: Path) -> Targets:
    match read_documents(path):
        case [dict(groups)]:
            targets = Targets(_count(groups.pop("default", DEFAULT_TARGET), f"{path}: default"))
        case _:
            raise InputError(
                f"{path}: map each group to its cells, as business_type: {{credit: 3}}"
            )
    axes = groups.pop("axes") if isinstance(groups.get("axes"), dict) else {}
    for name, cells in (groups | axes).items():
        if isinstance(cells, list):
            cells = dict.fromkeys(tags_in(cells), targets.default)
        if not isinstance(cells, dict):
            raise InputError(f"{path}: {name}: list its values, or map each to a number of cases")
        targets.cells[_group(name)] = {
            value: _count(wanted, f"{path}: {name}.{value}") for value, wanted in cells.items()
        }
    return targets


def _group(name: str) -> str:
    return _GROUP_OF_FIELD.get(name, name)


def _count(written: Any, place: str) -> int:
    if not (str(written).isdecimal() and len(str(written)) < 10):
        raise InputError(f"{place}: {written!r} is no number of cases; write one such as 2")
    return int(written)


class Coverage:
    """Retired cases fill no cell."""

    def __init__(self, library: Library, targets: Targets) -> None:
        self._tags = [_tags(entry.case) for entry in library.entries if not entry.case.is_retired]
        self._targets = targets
        self._counts = {
            group: Counter(dict.fromkeys(cells, 0)) for group, cells in targets.cells.items()
        }
        for tags in self._tags:
            for group, values in tags.items():
                self._counts.setdefault(group, Counter()).update(values)

    def cells(self) -> list[Cell]:
        default, named = self._targets.default, self._targets.cells
        return [
            Cell(group, value, cases, named.get(group, {}).get(value, default))
            for group, counts in self._counts.items()
            for value, cases in sorted(counts.items())
        ]

    def matrix(self, down: str, across: str) -> Matrix:
        down, across = _group(down), _group(across)
        for name in (down, across):
            if not self._counts.get(name):
                known = ", ".join(group for group, counts in self._counts.items() if counts)
                mend = f"use one of {known}" if known else "give the cases axes"
                raise InputError(f"--matrix: no case has the axis {name!r}; {mend}")
        pairs = Counter(
            pair
            for tags in self._tags
            for pair in product(tags.get(down, ()), tags.get(across, ()))
        )
        rows, columns = sorted(self._counts[down]), sorted(self._counts[across])
        cases = [[pairs[row, column] for column in columns] for row in rows]
        return Matrix((down, across), rows, columns, cases)


def _tags(case: Case) -> dict[str, set[str]]:
    tags = {group: set(tags_in(case.field(name))) for name, group in _GROUP_OF_FIELD.items()}
    for axis, values in case.axes.items():
        tags.setdefault(axis, set()).update(values)
    return tags
