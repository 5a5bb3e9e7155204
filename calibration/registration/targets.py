"""Finds the version of a case, and the event, that a row speaks of."""

from collections import defaultdict
from collections.abc import Collection
from functools import cached_property

from calibration.ledger import View, cases, events
from calibration.ledger.records import CaseRecord, EventRecord


class Targets:
    """Look-ups raise ValueError with the field, the cause and the mend."""

    def __init__(self, view: View, case_ids: Collection[str], round_name: str) -> None:
        self._view, self._round_name = view, round_name
        self._cases = cases.current(view, case_ids)
        self._round = cases.named_round(view, round_name) if round_name else None

    @cached_property
    def events(self) -> dict[str, list[EventRecord]]:
        """Each case's events in this round, of every version."""
        found = defaultdict(list)
        for event in events.load(self._view, case_ids=self._cases):
            if event.round == self._round_name:
                found[event.case_id].append(event)
        return found

    def case(self, case_id: str) -> CaseRecord:
        """The case as it is labelled today, with the version that takes new rows."""
        if case_id not in self._cases:
            mend = "check its spelling, or give its library with --cases"
            raise ValueError(f"case_id: the ledger has no case {case_id!r}; {mend}")
        if self._round is None:
            return self._cases[case_id]
        if case_id not in self._round.cases:
            raise ValueError(
                f"case_id: {case_id} is not in round {self._round_name}; remove the row"
            )
        return self._cases[case_id]._replace(version=self._round.cases[case_id])

    def event(self, case_id: str, event_id: str) -> EventRecord:
        version = self.case(case_id).version
        found = {one.event_id: one for one in self.events[case_id] if one.version == version}
        if not found:
            where = f"in round {self._round_name}" if self._round else "outside a round"
            mend = "give the case a calibration_event, or check --round"
            raise ValueError(f"case_id: {case_id} has no event to predict {where}; {mend}")
        if not event_id and len(found) == 1:
            return next(iter(found.values()))
        if event_id not in found:
            problem = f"has no event {event_id!r}" if event_id else "has several events"
            raise ValueError(f"event_id: {case_id} {problem}; give one of {', '.join(found)}")
        return found[event_id]
