"""What the ledger hands back: plain values, with no tie to a database."""

import json
from datetime import datetime
from typing import Any, NamedTuple

from calibration import clock
from calibration.values import CaseProfile, FrozenEvent, Status, event_name
from settlement_rules import Cause


class Signature(NamedTuple):
    """Who made a correction, and why."""

    author: str
    reason: str
    approver: str | None = None


class CaseRecord(NamedTuple):
    """The latest revision of one version of a case."""

    case_id: str
    version: int
    folder: str
    profile: CaseProfile


class RoundRecord(NamedTuple):
    name: str
    as_of: str
    closes_at: str
    selection: dict[str, Any]
    cases: dict[str, int]
    """The version of each case that the round fixed."""


class Ruling(NamedTuple):
    event_key: int
    sequence: int
    status: Status
    """Never `overdue`, which follows from the time."""
    reason: str
    cause: Cause | None = None
    outcome: str | None = None
    """JSON: true, false, a label or a number."""
    known_at: str | None = None
    """Predictions made from this moment on are late."""
    decided_by: str | None = None
    """A JSON list that names the deciding observations."""
    evidence: str | None = None
    author: str | None = None
    approver: str | None = None


class EventRecord(NamedTuple):
    key: int
    case_id: str
    version: int
    event_id: str
    round: str
    """Empty outside any round."""
    frozen: FrozenEvent
    ruling: Ruling
    """The latest; sequence 0 stands in until there is one."""

    @property
    def name(self) -> str:
        return event_name(self.case_id, self.event_id)

    def names(self) -> dict[str, Any]:
        """What identifies the event in JSON output."""
        case = {"case_id": self.case_id, "event_id": self.event_id, "version": self.version}
        return case | {"round": self.round or None}

    @property
    def is_decided(self) -> bool:
        return self.ruling.status in ("settled", "void")

    @property
    def outcome(self) -> bool | str | float | None:
        return json.loads(self.ruling.outcome) if self.ruling.outcome else None

    def has_matured(self, now: datetime) -> bool:
        return self.frozen.matures_at is not None and self.frozen.matures_at <= clock.stamp(now)

    def status(self, now: datetime) -> Status:
        overdue_at = self.frozen.overdue_at
        if self.ruling.status == "pending" and overdue_at and overdue_at <= clock.stamp(now):
            return "overdue"
        return self.ruling.status

    def why(self, now: datetime) -> tuple[Cause | None, str]:
        """The cause, while unsettled, and the line that explains the status."""
        if self.is_decided or self.ruling.cause not in (None, "window_open"):
            return self.ruling.cause, self.ruling.reason
        if self.frozen.series is None:
            return "awaits_attestation", "waits for a person to attest the outcome, with resolve"
        if self.has_matured(now):
            return "not_published", "matured; waits for the next sweep"
        return "window_open", f"the window ends on {self.frozen.ends_on}"

    def next_ruling(self, status: Status, reason: str, **fields: Any) -> Ruling:
        return Ruling(self.key, self.ruling.sequence + 1, status, reason, **fields)

    def signed_ruling(self, status: Status, signed: Signature, **fields: Any) -> Ruling:
        return self.next_ruling(status, **signed._asdict(), **fields)


class NewPrediction(NamedTuple):
    event_key: int
    agent: str
    agent_version: str
    run_id: str
    trial: str
    variant: str
    probability: float | None
    forecast: str | None
    """JSON: label to probability, or level to value."""
    made_at: str
    """The service's stamp; for a backfilled prediction, the claimed time."""
    claimed_at: str | None
    backfilled: bool
    stale: bool
    regression: bool


class GateVerdict(NamedTuple):
    case_id: str
    version: int
    round: str
    agent: str
    agent_version: str
    run_id: str
    trial: str
    variant: str
    gate: str
    passed: bool
    evidence: str


class Correction(NamedTuple):
    """Something that a person did to an event or to a gate verdict."""

    recorded_at: str
    action: str
    """attested, corrected, voided, amended (the terms) or gate_amended."""
    case_id: str
    version: int
    event_key: int | None
    detail: str
    """The new outcome as JSON, or the agent, gate and new verdict."""
    signature: Signature
