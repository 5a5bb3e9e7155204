"""Plain values that the library, the ledger and the report all speak of."""

import json
from typing import Literal, NamedTuple

from pydantic import BaseModel, ConfigDict, Field

from settlement_rules.rules import ForecastKind

Status = Literal["pending", "overdue", "review", "settled", "void"]
UNSETTLED: tuple[Status, ...] = ("pending", "overdue", "review")
PENDING_LABEL = "registered, pending"

ALL_GATES = "*"
"""The gate that a prediction's `hard_gate` column speaks of: every gate of its case."""


class Policy(BaseModel):
    """The thresholds that govern standing. The ledger keeps each set that was in force."""

    model_config = ConfigDict(frozen=True, extra="forbid")

    min_clusters: int = Field(default=30, ge=1)
    min_of_each_outcome: int = Field(default=5, ge=0)
    min_coverage: float = Field(default=0.95, ge=0, le=1)
    max_unsettled: float = Field(default=0.10, ge=0, le=1)
    stale_days: int = Field(default=7, ge=0, le=36500)
    max_lead_gap_days: float = Field(default=7, ge=0)
    high_risk_business_types: tuple[str, ...] = (
        *("trade_execution", "credit", "insurance", "personalized_advice"),
        *("交易执行", "授信", "贷款", "保险", "个性化建议"),
    )


class CaseProfile(BaseModel):
    """What reports need to know of a case, worked out once when it enters the ledger."""

    model_config = ConfigDict(frozen=True)

    label: str = ""
    status: Literal["active", "deprecated", "retired"] = "active"
    review: str = "pending"
    compliance: str = "pending"
    held_out: bool = False
    axes: dict[str, tuple[str, ...]] = {}
    dimensions: tuple[str, ...] = ()
    gates: tuple[str, ...] = ()
    needs_authorisation: bool = False

    def is_high_risk(self, policy: Policy) -> bool:
        listed = {_folded(name) for name in policy.high_risk_business_types}
        # Upstream writes some business types as a pair: "授信 / 贷款".
        types = [part for name in self.axes.get("business_type", ()) for part in name.split("/")]
        return self.needs_authorisation or any(_folded(name) in listed for name in types)


def _folded(name: str) -> str:
    return "_".join(name.casefold().replace("-", " ").split())


class FrozenEvent(NamedTuple):
    """An event with every default resolved, as the ledger stores it.

    Days are ISO dates and moments are `clock.stamp` text. Where the window is only unreadable
    words, the last day and the moments that follow from it are None.
    """

    question: str
    kind: ForecastKind
    as_of: str
    ends_on: str | None
    timezone: str
    matures_at: str | None
    overdue_at: str | None
    closes_at: str | None
    states_deadline: bool
    """Whether the event or its round chose `closes_at`, which lifts the rule on staleness."""
    spans_window: bool
    cluster: str | None
    reference_probability: float | None
    series: str | None
    """The name of the main source; None where only a person can settle the event."""
    terms: str | None
    """`settlement_rules.Terms` as JSON; None for an event that is only words."""
    source_note: str
    """The window, source and rule, where the case gives them in words."""


def event_name(case_id: str, event_id: str) -> str:
    return case_id if event_id == "main" else f"{case_id}/{event_id}"


def bucket_labels(frozen: FrozenEvent) -> list[str]:
    """The labels of a `buckets` event, lowest first."""
    labels: list[str] = json.loads(frozen.terms or "")["rule"]["labels"]
    return labels


def agent_name(agent: str, version: str | None) -> str:
    return f"{agent}@{version}" if version else agent
