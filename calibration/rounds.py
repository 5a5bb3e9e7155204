"""Rounds: the same library, asked again from a new `as_of`, with its cases fixed beforehand."""

from collections import Counter
from collections.abc import Mapping, Sequence
from dataclasses import asdict, dataclass, field
from datetime import date, datetime
from typing import Any, Literal, NamedTuple

from calibration import clock
from calibration.errors import InputError
from calibration.ledger import Batch, View, cases, events
from calibration.ledger.records import RoundRecord
from calibration.library import Library
from calibration.library.freezing import freeze
from calibration.syncing import sync
from calibration.values import CaseProfile, Policy


@dataclass(frozen=True)
class Selection:
    axes: Mapping[str, Sequence[str]] = field(default_factory=dict)
    """A case must have one of the values of every axis given."""
    risk: Literal["high", "routine"] | None = None
    held_out: bool | None = None
    regression: bool = False
    """Take deprecated cases too."""

    def takes(self, case: CaseProfile, policy: Policy) -> bool:
        return (
            (case.status == "active" or (self.regression and case.status == "deprecated"))
            and self.held_out in (None, case.held_out)
            and self.risk in (None, "high" if case.is_high_risk(policy) else "routine")
            and all(
                set(values) & set(case.axes.get(axis, ())) for axis, values in self.axes.items()
            )
        )


class Plan(NamedTuple):
    name: str
    as_of: date
    deadline: datetime | None
    """In each event's own zone, unless it has one."""
    selection: Selection


def open_round(
    batch: Batch, plan: Plan, library: Library, policy: Policy
) -> tuple[dict[str, Any], list[str]]:
    """Returns the round as `list_rounds` gives it, and notes on events that it cannot renew."""
    name, as_of, deadline, selection = plan
    if not name.strip() or not name.isprintable():
        raise InputError("round: its name is empty or unprintable; use one such as 2027Q1")
    if name in cases.rounds(batch):
        raise InputError(f"round {name}: it is already open, and stays as it is; use a new name")
    if deadline and deadline.date() < as_of:
        raise InputError(f"--closes-at: it is before as_of, {as_of}; move it later")
    notes = sync(batch, library).notes
    known = cases.current(batch)
    chosen = [one for one in library.entries if selection.takes(known[one.case.id].profile, policy)]
    if not chosen:
        raise InputError(f"round {name}: no active case fits; widen --axis, --risk or --held-out")
    members = {entry.case.id: known[entry.case.id].version for entry in chosen}
    new, faults = [], []
    for entry in chosen:
        for event in entry.case.calibration_event:
            if event.fixed_end or isinstance(event.maturity_window.start, date):
                notes.append(f"{entry.place}: event {event.id} has a fixed date, so is not renewed")
                continue
            try:
                frozen = freeze(
                    event.model_copy(update={"closes_at": None}), as_of, deadline=deadline
                )
            except ValueError as error:
                faults.append(f"{entry.place}: calibration_event.{error}")
                continue
            new.append(
                events.NewEvent(entry.case.id, members[entry.case.id], event.id, name, frozen)
            )
    if faults:
        raise InputError(*faults)
    stated = clock.stamp(clock.in_zone(deadline, "UTC")) if deadline else ""
    closes_at = max((event.frozen.closes_at or "" for event in new), default=stated)
    cases.add_round(batch, RoundRecord(name, str(as_of), closes_at, asdict(selection), members))
    events.add(batch, new)
    return list_rounds(batch)[-1], notes


def list_rounds(view: View) -> list[dict[str, Any]]:
    counts = Counter(event.round for event in events.load(view))
    return [
        one._asdict() | {"cases": sorted(one.cases), "events": counts[name]}
        for name, one in cases.rounds(view).items()
    ]
