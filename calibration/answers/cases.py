"""What the library or the ledger knows of the cases that were answered."""

import json
from collections.abc import Sequence
from dataclasses import dataclass
from datetime import date
from pathlib import Path

from calibration.answers.sheet import Answer
from calibration.ledger import cases as stored
from calibration.library import Case
from calibration.library.events import Event
from calibration.settings import Settings
from calibration.syncing import sound_library
from calibration.workspace import Db, opened


@dataclass(frozen=True)
class Cases:
    by_id: dict[str, Case]
    round_as_of: date | None = None

    def events(self, answer: Answer) -> list[Event]:
        """The events that the answer may be about."""
        case = self.by_id.get(answer.case_id)
        events = case.calibration_event if case else []
        return [event for event in events if answer.event_id in ("", event.id)]

    def as_of(self, answer: Answer) -> date | None:
        case = self.by_id.get(answer.case_id)
        return self.round_as_of or (case and case.as_of) or answer.as_of

    def notes(self, answers: Sequence[Answer]) -> list[str]:
        unknown = {answer.case_id for answer in answers} - self.by_id.keys() - {""}
        if not (unknown and self.by_id):
            return []
        return [f"no case has the id {case_id!r}; check it" for case_id in sorted(unknown)]


def find_cases(
    *,
    library: Path | None,
    overlay: Path | None,
    round_name: str | None,
    db: Db,
    settings: Settings,
) -> Cases:
    """A library comes before the ledger. Neither is written to, and neither need exist."""
    entries = sound_library(library, overlay).entries if library else []
    by_id = {entry.case.id: entry.case for entry in entries}
    if library and not round_name:
        return Cases(by_id)
    with (
        opened(db, settings, absent="warn" if db else "empty") as (ledger, _),
        ledger.read() as view,
    ):
        fixed = stored.named_round(view, round_name) if round_name else None
        documents = {
            revision.case_id: revision.document
            for revision in stored.revisions(view)
            if not fixed or fixed.cases.get(revision.case_id) == revision.version
        }
    by_id |= {key: Case.model_validate(json.loads(text)) for key, text in documents.items()}
    return Cases(by_id, date.fromisoformat(fixed.as_of) if fixed else None)
