"""Cases, rounds and the policy in force."""

import json
from collections.abc import Collection, Sequence
from functools import lru_cache
from typing import Any, NamedTuple

from calibration.errors import InputError
from calibration.ledger import tables
from calibration.ledger.batches import Batch, View
from calibration.ledger.records import CaseRecord, RoundRecord
from calibration.values import CaseProfile, Policy

_profile = lru_cache(maxsize=1024)(CaseProfile.model_validate_json)


class Revision(NamedTuple):
    case_id: str
    version: int
    folder: str
    document: str
    """The case as written, with any overlay, as JSON."""
    profile: str
    reason: str


def add_revisions(batch: Batch, revisions: Sequence[Revision]) -> None:
    batch.append_rows(tables.case_revision, Revision._fields, revisions)


def revisions(view: View, case_ids: Collection[str] | None = None) -> list[Revision]:
    """Each case's revisions, oldest first."""
    rows = view.rows(tables.case_revision, *Revision._fields, having=("case_id", case_ids))
    return [Revision(*row) for row in rows]


def versions(
    view: View, case_ids: Collection[str] | None = None
) -> dict[tuple[str, int], CaseRecord]:
    rows = view.rows(tables.case_revision, *CaseRecord._fields, having=("case_id", case_ids))
    return {
        (case_id, version): CaseRecord(case_id, version, folder, _profile(profile))
        for case_id, version, folder, profile in rows
    }


def current(view: View, case_ids: Collection[str] | None = None) -> dict[str, CaseRecord]:
    return {case.case_id: case for case in versions(view, case_ids).values()}


def add_round(batch: Batch, new: RoundRecord) -> None:
    as_text: dict[str, Any] = {
        "selection": json.dumps(new.selection),
        "cases": json.dumps(new.cases),
    }
    batch.append(tables.round_, [new._asdict() | as_text])


def rounds(view: View) -> dict[str, RoundRecord]:
    return {
        name: RoundRecord(name, as_of, closes_at, json.loads(selection), json.loads(cases))
        for name, as_of, closes_at, selection, cases in view.rows(
            tables.round_, *RoundRecord._fields
        )
    }


def policy(view: View) -> Policy | None:
    stored = [settings for (settings,) in view.rows(tables.policy, "settings")]
    return Policy.model_validate_json(stored[-1]) if stored else None


def put_in_force(batch: Batch, wanted: Policy) -> None:
    if policy(batch) != wanted:
        batch.append(tables.policy, [{"settings": wanted.model_dump_json()}])


def named_round(view: View, name: str) -> RoundRecord:
    known = rounds(view)
    if name not in known:
        listed = f"use one of {', '.join(known)}" if known else "open it first, with round open"
        raise InputError(f"--round: there is no round {name!r}; {listed}")
    return known[name]
