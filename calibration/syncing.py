"""Takes a case library into the ledger. Nothing that was there is lost."""

import json
from dataclasses import dataclass, field
from pathlib import Path

from pydantic import ValidationError

from calibration import clock
from calibration.errors import InputError
from calibration.ledger import Batch, cases, events, predictions
from calibration.ledger.records import EventRecord
from calibration.library import Case, Entry, Library, read_library


@dataclass
class Synced:
    cases: int = 0
    added: int = 0
    relabelled: int = 0
    """Cases that changed in nothing that makes a new version."""
    new_versions: dict[str, str] = field(default_factory=dict)
    """The reason, by case id."""
    events_added: int = 0
    notes: list[str] = field(default_factory=list)


def sound_library(path: str | Path, overlay: str | Path | None = None) -> Library:
    """The library, unless it has any fault."""
    patches = Path(overlay) if overlay else None
    library = read_library(Path(path), today=clock.now().date(), overlay=patches)
    if library.faults:
        raise InputError(*library.faults)
    return library


def sync(batch: Batch, library: Library, *, reason: str = "") -> Synced:
    of_version = {revision[:2]: revision for revision in cases.revisions(batch)}
    known = {revision.case_id: revision for revision in of_version.values()}
    result = Synced(cases=len(library.entries), notes=list(library.notes))
    revisions, new_events = [], list[events.NewEvent]()
    for entry in library.entries:
        case, folder = entry.case, str(library.folder)
        document = json.dumps(entry.document, ensure_ascii=False, sort_keys=True)
        last = known.get(case.id)
        if last and (last.document, last.folder) == (document, folder):
            continue
        if last is None:
            version, why = 1, "added"
            result.added += 1
        elif changed := _changed_parts(last, entry):
            stated = reason or case.lifecycle.change_reason
            version, why = last.version + 1, f"changed {changed}{f': {stated}' if stated else ''}"
            result.new_versions[case.id] = why
        else:
            version, why = last.version, "relabelled" if last.folder == folder else "moved"
            result.relabelled += 1
        profile = case.profile().model_dump_json()
        revisions.append(cases.Revision(case.id, version, folder, document, profile, why))
        if last is None or version > last.version:
            new_events += [
                events.NewEvent(case.id, version, event_id, "", frozen)
                for event_id, frozen in entry.events.items()
            ]
    replaced = events.load(batch, case_ids=result.new_versions)
    result.notes += _lost_terms(replaced, new_events)
    _void_unused_events(batch, replaced)
    cases.add_revisions(batch, revisions + _moved_along(of_version, revisions, library))
    events.add(batch, new_events)
    result.events_added = len(new_events)
    return result


def _moved_along(
    of_version: dict[tuple[str, int], cases.Revision], new: list[cases.Revision], library: Library
) -> list[cases.Revision]:
    """Where a library has moved, its older versions and dropped cases move with it."""
    case_ids, rewritten = {one.case_id for one in new}, {one[:2] for one in new}
    earlier = {one.folder for one in of_version.values() if one.case_id in case_ids}
    gone = {folder for folder in earlier if not Path(folder).exists()}
    return [
        revision._replace(folder=str(library.folder), reason="moved")
        for key, revision in of_version.items()
        if revision.folder in gone and key not in rewritten
    ]


def _changed_parts(last: cases.Revision, entry: Entry) -> str:
    # Both sides are read by today's code, so that a new release alone makes no new version.
    try:
        before = Case.model_validate(json.loads(last.document)).substance()
    except ValidationError:
        return "calibration_event"  # Such as a source whose package is no longer installed.
    return ", ".join(part for part, now in entry.case.substance().items() if before[part] != now)


def _lost_terms(replaced: list[EventRecord], new: list[events.NewEvent]) -> list[str]:
    had_source = {
        (old.case_id, old.version + 1, old.event_id) for old in replaced if old.frozen.series
    }
    return [
        f"{one.case_id}: version {one.version} has no source any more; was --overlay left out?"
        for one in new
        if one[:3] in had_source and not one.frozen.series
    ]


def _void_unused_events(batch: Batch, replaced: list[EventRecord]) -> None:
    """Nobody can predict on a replaced version, so a slip mended in time need not haunt sweeps."""
    used = {row.event_key for row in predictions.on_events(batch, [one.key for one in replaced])}
    unused = [one for one in replaced if not (one.key in used or one.round or one.is_decided)]
    why = "replaced by a new version before anyone predicted"
    events.add_rulings(batch, [event.next_ruling("void", why) for event in unused])
