"""Reads a folder of cases, finding every fault in one pass."""

from collections import Counter
from collections.abc import Iterator
from contextlib import suppress
from dataclasses import dataclass, field
from datetime import date
from pathlib import Path
from typing import Any

from pydantic import ValidationError

from calibration.errors import InputError
from calibration.faults import describe
from calibration.library.cases import Case
from calibration.library.documents import SUFFIXES, read_sound_documents
from calibration.library.events import Event, event_slots
from calibration.library.overlays import overlaid, read_overlay
from calibration.values import FrozenEvent

_EVENTS = "calibration_event"
_CASE_FIELDS = {_EVENTS, "initial_environment", "goal", "lifecycle"}


@dataclass(frozen=True)
class Entry:
    place: str
    """The file and the case, for messages."""
    document: dict[str, Any]
    case: Case
    """Without its faulty parts, where it has any."""
    events: dict[str, FrozenEvent]


@dataclass
class Library:
    folder: Path
    entries: list[Entry] = field(default_factory=list)
    faults: list[str] = field(default_factory=list)
    notes: list[str] = field(default_factory=list)


def read_library(path: Path, *, today: date, overlay: Path | None = None) -> Library:
    """Raises InputError only where there is no library to read; its faults are in the result."""
    if not path.exists():
        raise InputError(f"{path}: no such folder or file; give the folder that holds the cases")
    library = Library((path if path.is_dir() else path.parent).resolve())
    patches = read_overlay(overlay) if overlay else {}
    files: dict[str, Path] = {}
    for file, number, document in _case_documents(path, overlay, library):
        case_id = "" if document.get("id") is None else str(document["id"]).strip()
        place = f"{file}, case {case_id or f'number {number}'}"
        if case_id in files:
            library.faults.append(f"{place}: id: also used in {files[case_id]}; rename one")
        if case_id:
            files[case_id] = file
        if case_id and case_id in patches:
            try:
                document = overlaid(document, patches[case_id])
            except ValueError as error:
                library.faults.append(f"{overlay}, case {case_id}: {error}")
            place += f" (with {overlay})"
        _add_case(library, place, document, today)
    if not library.entries and not library.faults:
        raise InputError(f"{path}: no cases; each needs an id, in a {', '.join(SUFFIXES)} file")
    library.faults += [
        f"{overlay}: {case_id}: no case has this id; check its spelling"
        for case_id in patches
        if case_id not in files
    ]
    return library


def _case_documents(
    path: Path, overlay: Path | None, library: Library
) -> Iterator[tuple[Path, int, dict[str, Any]]]:
    for file in _files(path):
        if overlay and file.samefile(overlay):
            continue
        documents, faults = read_sound_documents(file)
        library.faults += faults
        items = [item for document in documents for item in _unwrapped(document)]
        if not any(map(_is_case, items)):
            library.notes += [] if faults else [f"{file}: skipped, as it holds no case"]
            continue
        for number, item in enumerate(items, start=1):
            if isinstance(item, dict):
                yield file, number, item
            else:
                library.faults.append(f"{file}, case number {number}: not a mapping; remove it")


def _files(path: Path) -> list[Path]:
    if not path.is_dir():
        return [path]
    return sorted(
        file
        for file in path.rglob("*")
        if file.suffix.lower() in SUFFIXES
        and file.is_file()
        and not any(part.startswith(".") for part in file.relative_to(path).parts)
    )


def _unwrapped(document: Any) -> list[Any]:
    match document:
        case {"cases": list(cases)} if _CASE_FIELDS.isdisjoint(document):
            return cases
    return document if isinstance(document, list) else [document]


def _is_case(item: Any) -> bool:
    if not isinstance(item, dict) or {"$schema", "properties"} <= item.keys():
        return False
    return "id" in item or not _CASE_FIELDS.isdisjoint(item)


def _add_case(library: Library, place: str, document: dict[str, Any], today: date) -> None:
    slots, faults = event_slots(document.get(_EVENTS)), list[str]()
    broken = set[tuple[int | str, ...]]()
    try:
        case = Case.model_validate(document)
    except ValidationError as error:
        faults += describe(error, document)
        broken = {fault["loc"][:depth] for fault in error.errors() for depth in (1, 2)}
        sound = {key: value for key, value in document.items() if (key,) not in broken}
        sound[_EVENTS] = [None if (_EVENTS, n) in broken else one for n, one in enumerate(slots)]
        case = Case.model_validate({"id": "?"} | sound)
    faults += _repeated_ids(slots)
    events, sound_events = {}, iter(case.calibration_event)
    for index, written in enumerate(slots):
        if written is None or ("initial_environment",) in broken:
            continue
        try:
            if (_EVENTS, index) in broken:
                _check_dates_alone(case, written, today)
            elif frozen := case.freeze(event := next(sound_events), today):
                events[event.id] = frozen
            else:
                library.notes.append(f"{place}: without as_of, event {event.id} serves only rounds")
        except ValueError as error:
            which = f"[{index}]" if isinstance(document[_EVENTS], list) else ""
            faults.append(f"{_EVENTS}{which}.{error}")
    library.faults += [f"{place}: {fault}" for fault in faults]
    library.entries.append(Entry(place, document, case, events))


def _repeated_ids(slots: list[Any]) -> list[str]:
    given = (one.get("id") if isinstance(one, dict) else None for one in slots if one is not None)
    ids = Counter("main" if each in (None, "") else str(each).strip() for each in given)
    return [
        f"{_EVENTS}: {count} have the id {event_id!r}; name each"
        for event_id, count in ids.items()
        if count > 1
    ]


def _check_dates_alone(case: Case, written: Any, today: date) -> None:
    """A fault in an event's rule or source must not hide one in its window."""
    if isinstance(written, dict):
        with suppress(ValidationError):
            dates = {key: written.get(key) for key in ("maturity_window", "closes_at")}
            case.freeze(Event.model_validate(dates), today)
