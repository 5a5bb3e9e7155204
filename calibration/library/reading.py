"""Reads a folder of cases, finding every fault in one pass."""

from collections.abc import Iterator
from dataclasses import dataclass, field
from datetime import date
from pathlib import Path
from typing import Any

from pydantic import ValidationError

from calibration.errors import InputError
from calibration.faults import describe
from calibration.library.cases import Case
from calibration.library.documents import SUFFIXES, read_documents
from calibration.values import FrozenEvent

_CASE_FIELDS = {"id", "calibration_event", "initial_environment", "goal", "lifecycle"}
# Two rules or sources merged key by key would be a bet that nobody wrote.
_REPLACED_WHOLE = ("rule", "fact_source")


@dataclass(frozen=True)
class Entry:
    place: str
    """The file and the case, for messages."""
    document: dict[str, Any]
    case: Case
    events: dict[str, FrozenEvent]


@dataclass
class Library:
    folder: Path
    entries: list[Entry] = field(default_factory=list)
    faults: list[str] = field(default_factory=list)
    notes: list[str] = field(default_factory=list)
    documents: list[tuple[str, dict[str, Any]]] = field(default_factory=list)
    """Every case as written, with its place: the faulty ones too."""


def read_library(path: Path, *, today: date, overlay: Path | None = None) -> Library:
    """Raises InputError only where there is no library to read; its faults are in the result."""
    if not path.exists():
        raise InputError(f"{path}: no such folder or file; give the folder that holds the cases")
    library = Library((path if path.is_dir() else path.parent).resolve())
    patches = _read_overlay(overlay) if overlay else {}
    files: dict[str, Path] = {}
    for file, number, document in _case_documents(path, overlay, library):
        case_id = str(document.get("id") or "").strip()
        place = f"{file}, case {case_id or f'number {number}'}"
        if case_id in files:
            library.faults.append(f"{place}: id: also used in {files[case_id]}; rename one")
        if case_id:
            files[case_id] = file
        _add_case(library, place, merged(document, patches.get(case_id, {})), today)
    library.faults += [
        f"{overlay}: {case_id}: no case has this id; check its spelling"
        for case_id in patches
        if case_id not in files
    ]
    if not library.documents and not library.faults:
        raise InputError(f"{path}: no cases; each needs an id, in a {', '.join(SUFFIXES)} file")
    return library


def merged(base: Any, patch: Any) -> Any:
    """`patch` over `base`: mappings merge, and anything else replaces."""
    if not (isinstance(base, dict) and isinstance(patch, dict)):
        return patch
    if isinstance(question := base.get("calibration_event"), str) and "calibration_event" in patch:
        base = base | {"calibration_event": {"question": question}}
    if isinstance(end := base.get("maturity_window"), str) and "maturity_window" in patch:
        base = base | {"maturity_window": {"end": end}}
    return base | {
        key: value if key in _REPLACED_WHOLE else merged(base.get(key), value)
        for key, value in patch.items()
    }


def _read_overlay(path: Path) -> dict[str, Any]:
    match read_documents(path):
        case [dict(patches)] if all(isinstance(patch, dict) for patch in patches.values()):
            return patches
    raise InputError(f"{path}: an overlay maps each case's id to the fields to merge over it")


def _case_documents(
    path: Path, overlay: Path | None, library: Library
) -> Iterator[tuple[Path, int, dict[str, Any]]]:
    for file in _files(path):
        if overlay and file.samefile(overlay):
            continue
        try:
            items = [item for document in read_documents(file) for item in _unwrapped(document)]
        except InputError as error:
            library.faults += error.faults
            continue
        if not any(map(_is_case, items)):
            library.notes.append(f"{file}: skipped, as it holds no case")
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
    if isinstance(document, dict) and isinstance(document.get("cases"), list):
        document = document["cases"]
    return document if isinstance(document, list) else [document]


def _is_case(item: Any) -> bool:
    is_schema = isinstance(item, dict) and "$schema" in item and "properties" in item
    return isinstance(item, dict) and not is_schema and not _CASE_FIELDS.isdisjoint(item)


def _add_case(library: Library, place: str, document: dict[str, Any], today: date) -> None:
    library.documents.append((place, document))
    try:
        case = Case.model_validate(document)
    except ValidationError as error:
        library.faults += [f"{place}: {line}" for line in describe(error, document)]
        return
    events = {}
    for index, event in enumerate(case.calibration_event):
        try:
            if frozen := case.freeze(event, today):
                events[event.id] = frozen
            else:
                library.notes.append(f"{place}: without as_of, event {event.id} serves only rounds")
        except ValueError as error:
            which = f"[{index}]" if len(case.calibration_event) > 1 else ""
            library.faults.append(f"{place}: calibration_event{which}.{error}")
    library.entries.append(Entry(place, document, case, events))
