"""A report in words: sections of paragraphs, tables and charts, with no format yet."""

import math
from collections.abc import Iterable
from dataclasses import dataclass
from typing import Any, NamedTuple

from calibration.reporting.formats.words import Words, inert
from calibration.reporting.model import Curve

ABSENT = "–"
_SMALLEST_P_VALUE = 0.001

# How each column's numbers are written. Any other column holds text.
_NUMBER_FORMATS = {
    **dict.fromkeys(("predictions", "settled", "pending", "void", "excluded"), ","),
    **dict.fromkeys(("events", "clusters", "yes", "no", "answered", "offered", "unsettled"), ","),
    **dict.fromkeys(("skipped_by_a", "skipped_by_b", "repeated", "reference_events"), ","),
    **dict.fromkeys(("brier", "ci", "mcb", "dsc", "unc", "ece", "log_score", "rps"), ".3f"),
    **dict.fromkeys(("chance_mcb", "chance_mcb_p95", "bounds", "without_rulings"), ".3f"),
    **dict.fromkeys(("detectable", "p_value", "spread", "widest", "rps_ci"), ".3f"),
    **dict.fromkeys(("difference", "difference_ci", "skill", "reference_skill"), "+.3f"),
    **dict.fromkeys(("mean_forecast", "frequency", "frequency_ci", "flip_rate"), ".0%"),
    **dict.fromkeys(("stated", "covered"), ".1%"),
    **dict.fromkeys(("pinball", "pinball_ci"), ".4g"),
    "unruled_events": ",",
    "lead_gap": ".1f",
}


class Badge(NamedTuple):
    """A word that a page may colour by its `tone`."""

    text: str
    tone: str


class Column(NamedTuple):
    key: str
    heading: str

    @property
    def is_numeric(self) -> bool:
        return self.key in _NUMBER_FORMATS

    def text(self, value: Any) -> str:
        if value is None:
            return ABSENT
        if not self.is_numeric or isinstance(value, str):
            return inert(value.text if isinstance(value, Badge) else str(value))
        if isinstance(value, tuple):
            return f"[{self.text(value[0])}, {self.text(value[1])}]"
        if self.key == "p_value" and value < _SMALLEST_P_VALUE:
            return f"<{_SMALLEST_P_VALUE}"
        return "∞" if math.isinf(value) else format(value, _NUMBER_FORMATS[self.key])


@dataclass(frozen=True)
class Table:
    title: str
    columns: list[Column]
    rows: list[tuple[Any, ...]]
    note: str = ""

    def texts(self, rows: slice = slice(None)) -> list[list[str]]:
        return [list(map(Column.text, self.columns, row)) for row in self.rows[rows]]


def table(
    words: Words, name: str, rows: Iterable[dict[str, Any]], *, title: str = "", note: str = ""
) -> list[Table]:
    """A table without its empty columns, or nothing if it has no rows.

    Its title and note are the phrases `table.NAME` and `note.NAME`, unless given.
    """
    if not (records := list(rows)):
        return []
    keys = [key for key in records[0] if any(row[key] not in (None, "") for row in records)]
    return [
        Table(
            title=title or words(f"table.{name}"),
            columns=[Column(key, words(f"column.{key}")) for key in keys],
            rows=[tuple(row[key] for key in keys) for row in records],
            note=note or words.get(f"note.{name}", ""),
        )
    ]


class Chart(NamedTuple):
    title: str
    standing: Badge
    caption: str
    curve: Curve


@dataclass(frozen=True)
class Charts:
    """Calibration curves. `bins` holds their numbers, for formats that do not draw."""

    charts: list[Chart]
    bins: Table


@dataclass(frozen=True)
class Points:
    sentences: list[str]


Block = str | Points | Table | Charts


class Section(NamedTuple):
    key: str
    title: str
    blocks: list[Block]


class Document(NamedTuple):
    words: Words
    title: str
    subtitle: str
    figures: list[tuple[str, int]]
    """The few counts that head a page."""
    sections: list[Section]
