"""The ledger as tidy tables: a row for each record, a column for each field."""

import json
from collections.abc import Callable, Iterator
from typing import Any, NamedTuple

from calibration import lookup
from calibration.ledger import View, cases, dumps, events
from calibration.reporting.listings import held_out_cases
from calibration.reporting.predictions import prediction_table
from calibration.spreadsheets import csv_bytes

Row = dict[str, Any]


class Table(NamedTuple):
    columns: list[str]
    rows: list[list[Any]]

    def records(self) -> list[Row]:
        return [dict(zip(self.columns, row, strict=True)) for row in self.rows]

    def encoded(self, file_format: str) -> bytes:
        if file_format == "csv":
            return csv_bytes(self.columns, map(_flat, self.rows))
        return "".join(f"{_as_json(one)}\n" for one in self.records()).encode()


def _flat(row: list[Any]) -> list[Any]:
    return [_as_json(cell) if isinstance(cell, bool | dict | list) else cell for cell in row]


def _as_json(value: Any) -> str:
    return json.dumps(value, ensure_ascii=False)


def _parsed(row: Row, *columns: str) -> Row:
    return row | {name: json.loads(row[name]) if row[name] else None for name in columns}


def _predictions(view: View, round_name: str | None) -> Iterator[Row]:
    frame = prediction_table(view, round_name).astype(object)
    columns, keys = list(frame.columns), set(frame["event_key"])
    stored = (row for row in dumps.records(view, "prediction") if row["event_key"] in keys)
    judged = frame.where(frame.notna(), None).itertuples(index=False)
    for row, cells in zip(stored, judged, strict=True):
        yield _parsed(row | dict(zip(columns, cells, strict=True)), "forecast")


def _events(view: View, round_name: str | None) -> Iterator[Row]:
    for event in events.load(view):
        if round_name in (None, event.round):
            frozen = _parsed(event.frozen._asdict(), "terms")
            yield frozen | lookup.summary(event, view.now) | {"event_key": event.key}


def _cases(view: View, round_name: str | None) -> Iterator[Row]:
    members = cases.named_round(view, round_name).cases if round_name else None
    for row in dumps.records(view, "case_revision"):
        if members is None or members.get(row["case_id"]) == row["version"]:
            yield _parsed(row, "document") | json.loads(row["profile"])


def _rulings(view: View, round_name: str | None) -> Iterator[Row]:
    names = {one.key: one.names() for one in events.load(view) if round_name in (None, one.round)}
    for row in dumps.records(view, "ruling"):
        if row["event_key"] in names:
            yield _parsed(row, "outcome", "decided_by", "evidence") | names[row["event_key"]]


def _verdicts(view: View, round_name: str | None) -> Iterator[Row]:
    rows = dumps.records(view, "verdict")
    replaced = {row["replaces"] for row in rows}
    for row in rows:
        if round_name in (None, row["round"]):
            verdict = "pass" if row["passed"] else "fail"
            yield row | {"verdict": verdict, "stands": row["id"] not in replaced}


def _rounds(view: View, round_name: str | None) -> Iterator[Row]:
    for row in dumps.records(view, "round"):
        if round_name in (None, row["name"]):
            fields = _parsed(row, "selection", "cases")
            yield fields | {"round": row["name"], "case_count": len(fields["cases"])}


def _batches(view: View, round_name: str | None) -> Iterator[Row]:
    """The whole chain, whatever the round."""
    return iter(dumps.batches(view))


class _Layout(NamedTuple):
    """The columns. A public export has only those that are allowed here by name."""

    read: Callable[[View, str | None], Iterator[Row]]
    naming: str
    """Public, but they single out a case, so they are blank where it is held out."""
    public: str
    private: str


_EVENT = "case_id event_id version round"
_LAYOUTS = {
    "predictions": _Layout(
        _predictions,
        naming=_EVENT,
        public="event_key kind agent agent_version probability state excluded_for outcome loss "
        "made_at recorded_at claimed_at backfilled stale regression",
        private="forecast run_id trial variant",
    ),
    "events": _Layout(
        _events,
        naming=f"{_EVENT} ends_on matures_at",
        public="event_key kind status cause outcome",
        private="reason question as_of timezone closes_at overdue_at cluster "
        "reference_probability terms source_note",
    ),
    "cases": _Layout(
        _cases,
        naming="case_id version axes dimensions",
        public="recorded_at status review compliance held_out",
        private="label gates needs_authorisation reason folder document",
    ),
    "rulings": _Layout(
        _rulings,
        naming=_EVENT,
        public="event_key sequence recorded_at status cause outcome author approver",
        private="reason known_at decided_by evidence",
    ),
    "verdicts": _Layout(
        _verdicts,
        naming="case_id version round",
        public="id recorded_at agent agent_version verdict stands replaces author approver",
        private="gate run_id trial variant evidence reason",
    ),
    "rounds": _Layout(
        _rounds,
        naming="",
        public="round as_of closes_at recorded_at case_count",
        private="selection cases",
    ),
    "batches": _Layout(_batches, "", public="id kind recorded_at previous digest", private=""),
}
TABLES = tuple(_LAYOUTS)


def export(view: View, name: str, *, round_name: str | None = None, public: bool = False) -> Table:
    if round_name:
        cases.named_round(view, round_name)
    layout = _LAYOUTS[name]
    columns = f"{layout.naming} {layout.public} {'' if public else layout.private}".split()
    rows = layout.read(view, round_name or None)
    if public:
        hidden, blanks = held_out_cases(view), dict.fromkeys(layout.naming.split())
        rows = (_yes_or_no(row | blanks if row.get("case_id") in hidden else row) for row in rows)
    return Table(
        columns, [[None if row[key] == "" else row[key] for key in columns] for row in rows]
    )


def _yes_or_no(row: Row) -> Row:
    """A bucket's label is one of the case's terms, and a number is its evidence."""
    return row if isinstance(row.get("outcome"), bool) else row | {"outcome": None}
