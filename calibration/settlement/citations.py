"""A ruling's evidence, as a person asks for it: what, when, and the bytes themselves."""

import json
from datetime import datetime
from pathlib import Path
from typing import Any

from calibration import clock
from calibration.errors import InputError, LedgerError
from calibration.ledger import View, blobs
from calibration.ledger.records import Ruling
from calibration.settlement.evidence import Evidence


def citations(view: View, ruling: Ruling) -> list[dict[str, Any]]:
    """Each has a `role`, a `name`, when it was `fetched_at`, and the `digests` of its bytes."""
    if ruling.evidence is None:
        return []
    if ruling.author:
        return [
            _citation("file", one["file"], [one["digest"]])
            if "file" in one
            else _citation("link", one["link"], [])
            for one in json.loads(ruling.evidence)["exhibits"]
        ]
    evidence = Evidence.model_validate_json(ruling.evidence)
    found = []
    for cited in evidence.sources.values():
        roles = [("fetch", cited.fresh), ("first fetch after maturity", cited.first)]
        for role, digest in roles + [("kept fetch", digest) for digest in cited.kept]:
            if digest:
                fetch = json.loads(_load(view, digest))
                name = f"{fetch['type']} {json.dumps(fetch['keys'], ensure_ascii=False)}"
                at = clock.stamp(datetime.fromisoformat(fetch["request"]["now"]))
                found.append(_citation(role, name, fetch["replies"]) | {"fetched_at": at})
    if evidence.calendar:
        found.append(_citation("calendar", "trading days", [evidence.calendar]))
    return found


def save_cited(view: View, cited: list[dict[str, Any]], folder: Path) -> list[Path]:
    """Each file is named by its SHA-256 digest."""
    files = [folder / digest for one in cited for digest in one["digests"]]
    try:
        folder.mkdir(parents=True, exist_ok=True)
        for file in files:
            file.write_bytes(_load(view, file.name))
    except OSError as error:
        raise InputError(f"{folder}: {error.strerror}; choose another folder") from None
    return files


def _citation(role: str, name: str, digests: list[str]) -> dict[str, Any]:
    return {"role": role, "name": name, "fetched_at": None, "digests": digests}


def _load(view: View, digest: str) -> bytes:
    try:
        return blobs.load(view, digest)
    except LookupError as error:
        raise LedgerError(f"{error}; run verify") from None
