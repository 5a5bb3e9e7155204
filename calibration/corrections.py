"""What people do to the ledger: attest, annul and correct. Each adds a record, with who and why."""

import json
from collections.abc import Sequence
from datetime import date
from typing import NamedTuple

from calibration import clock
from calibration.errors import InputError
from calibration.ledger import Batch, blobs, events, predictions
from calibration.ledger.hashing import digest_of
from calibration.ledger.records import EventRecord, Signature
from calibration.settings import Settings
from calibration.settlement.attempt import outcome_json
from calibration.values import agent_name, bucket_labels
from fact_sources.tables import parse_number
from settlement_rules import Outcome

MAX_EXHIBIT_BYTES = 32 * 2**20
_YES_OR_NO = {
    **dict.fromkeys(("yes", "true", "1", "是"), True),
    **dict.fromkeys(("no", "false", "0", "否"), False),
}


class Exhibit(NamedTuple):
    """Evidence that a person gives: a link, or a file's name and content."""

    name: str
    content: bytes | None = None


def sign(settings: Settings, *, by: str, reason: str, approved_by: str | None = None) -> Signature:
    by, reason, approver = (" ".join(text.split()) for text in (by, reason, approved_by or ""))
    for option, text in {"--by": by, "--reason": reason}.items():
        if not text:
            raise InputError(f"{option}: it is empty; a correction must say who made it and why")
    if not (by + reason + approver).isprintable():
        raise InputError("--by, --reason or --approved-by: holds a control character; remove it")
    if settings.require_second_approver and not approver:
        raise InputError("--approved-by: the settings require a second approver; name one")
    if approver.casefold() == by.casefold():
        raise InputError("--approved-by: it names the author; the approver must be someone else")
    return Signature(by, reason, approver or None)


def resolve(
    batch: Batch,
    event: EventRecord,
    outcome: str,
    signed: Signature,
    *,
    exhibits: Sequence[Exhibit],
    known_on: date | None = None,
) -> None:
    if event.is_decided:
        raise InputError(
            f"{event.name}: it is already {event.ruling.status}; correct it with amend"
        )
    if not exhibits:
        raise InputError("--evidence: an attested outcome needs some; give a file or a link")
    _set_outcome(batch, event, outcome, signed, exhibits, known_on)


def amend_outcome(
    batch: Batch,
    event: EventRecord,
    outcome: str,
    signed: Signature,
    *,
    exhibits: Sequence[Exhibit] = (),
    known_on: date | None = None,
) -> None:
    if not event.is_decided:
        raise InputError(f"{event.name}: it has no outcome to correct; attest one with resolve")
    _set_outcome(batch, event, outcome, signed, exhibits, known_on)


def void(batch: Batch, event: EventRecord, signed: Signature) -> None:
    if event.ruling.status == "void":
        raise InputError(f"{event.name}: it is already void; amend gives it an outcome again")
    # Should it be given an outcome again, what was late is still late.
    known = {"known_at": event.ruling.known_at, "decided_by": event.ruling.decided_by}
    events.add_rulings(batch, [event.signed_ruling("void", signed, **known)])


class VerdictsOf(NamedTuple):
    case_id: str
    agent: str
    """A name, or name@version."""
    gate: str
    run_id: str | None = None
    round: str | None = None


def amend_verdicts(batch: Batch, which: VerdictsOf, signed: Signature, *, passed: bool) -> int:
    """Reverses the standing verdicts that fit, and returns how many."""
    case_id, agent, gate, run_id, round_name = which
    wrong = {
        verdict_id: verdict._replace(passed=passed)
        for verdict_id, verdict in predictions.verdicts(batch, [case_id]).items()
        if (agent_name(verdict.agent, verdict.agent_version), verdict.gate) == (agent, gate)
        and verdict.passed != passed
        and run_id in (None, verdict.run_id)
        and round_name in (None, verdict.round)
    }
    if not wrong:
        raise InputError(
            f"{case_id}: no {'fail' if passed else 'pass'} stands for {agent} on {gate!r}; "
            "name a versioned agent as name@version, and the hard_gate column's gate as *"
        )
    if len({(one.round, one.run_id) for one in wrong.values()}) > 1:
        raise InputError(f"{case_id}: that fits several runs; choose one with --run-id or --round")
    predictions.replace_verdicts(batch, wrong, signed)
    return len(wrong)


def _set_outcome(
    batch: Batch,
    event: EventRecord,
    written: str,
    signed: Signature,
    exhibits: Sequence[Exhibit],
    known_on: date | None,
) -> None:
    ruling = event.signed_ruling(
        "settled",
        signed,
        outcome=outcome_json(_outcome(event, written.strip())),
        known_at=_known_at(batch, event, known_on),
        decided_by=event.ruling.decided_by,
        evidence=json.dumps({"exhibits": [_cited(exhibit) for exhibit in exhibits]}),
    )
    blobs.store(batch, (one.content for one in exhibits if one.content is not None))
    events.add_rulings(batch, [ruling])


def _outcome(event: EventRecord, written: str) -> Outcome:
    if event.frozen.kind == "value":
        try:
            return parse_number(written)
        except ValueError as error:
            raise InputError(f"--outcome: {error}") from None
    if event.frozen.kind == "buckets":
        if written not in (labels := bucket_labels(event.frozen)):
            raise InputError(f"--outcome: {event.name} needs one of {', '.join(labels)}")
        return written
    if written.lower() not in _YES_OR_NO:
        raise InputError(f"--outcome: {event.name} is a yes-or-no event; give yes or no")
    return _YES_OR_NO[written.lower()]


def _known_at(batch: Batch, event: EventRecord, known_on: date | None) -> str:
    """Unless the person says otherwise, the fact was known by now, and by the window's last day."""
    zone, ends_on = event.frozen.timezone, event.frozen.ends_on
    if known_on:
        if known_on > clock.day_in(batch.now, zone):
            raise InputError(f"--known-on: {known_on} is in the future; wait for the fact")
        return clock.stamp(clock.day_start(known_on, zone))
    last_day = clock.day_start(date.fromisoformat(ends_on), zone) if ends_on else batch.now
    return event.ruling.known_at or clock.stamp(min(batch.now, last_day))


def _cited(exhibit: Exhibit) -> dict[str, str]:
    if exhibit.content is None:
        if not exhibit.name.lower().startswith(("http://", "https://")):
            raise InputError(f"--evidence: {exhibit.name} is no file or link; check its spelling")
        return {"link": exhibit.name}
    if len(exhibit.content) > MAX_EXHIBIT_BYTES:
        limit = f"{MAX_EXHIBIT_BYTES // 2**20} MB"
        raise InputError(f"--evidence: {exhibit.name} is over {limit}; give an extract or a link")
    return {"file": exhibit.name, "digest": digest_of(exhibit.content)}
