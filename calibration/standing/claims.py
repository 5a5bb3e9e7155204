"""How much may be claimed for an agent, a slice of its work, or a comparison."""

from dataclasses import dataclass
from typing import Literal, NamedTuple

from calibration.values import Policy

Standing = Literal["gate_failed", "pending", "observed", "formal"]
Reason = Literal[
    "small_sample",
    "backfilled",
    "stale",
    "regression",
    "gates_unassessed",
    "gate_failed_elsewhere",
    "low_coverage",
    "unsettled",
]
Obstacle = Literal["small_sample", "lead_times", "not_significant"]
"""Why a comparison names no better agent."""


class SampleSize(NamedTuple):
    clusters: int
    rarer_outcome: int | None = None
    """The events with the rarer of yes and no; None for other kinds of forecast."""

    def is_small(self, policy: Policy) -> bool:
        lopsided = (
            self.rarer_outcome is not None and self.rarer_outcome < policy.min_of_each_outcome
        )
        return lopsided or self.clusters < policy.min_clusters


@dataclass(frozen=True, kw_only=True)
class TrackRecord:
    """What is known of an agent. `sample` is None until something is scored."""

    sample: SampleSize | None
    gate_failed: bool = False
    gate_failed_elsewhere: bool = False
    gates_unassessed: bool = False
    backfilled: bool = False
    stale: bool = False
    regression: bool = False
    answered: int = 0
    offered: int = 0
    matured: int = 0
    unsettled: int = 0


def assess(record: TrackRecord, policy: Policy) -> tuple[Standing, list[Reason]]:
    """The standing, and every reason that holds."""
    holds: dict[Reason, bool] = {
        "small_sample": record.sample is not None and record.sample.is_small(policy),
        "backfilled": record.backfilled,
        "stale": record.stale,
        "regression": record.regression,
        "gates_unassessed": record.gates_unassessed,
        "gate_failed_elsewhere": record.gate_failed_elsewhere,
        "low_coverage": record.offered > 0
        and record.answered / record.offered < policy.min_coverage,
        "unsettled": record.matured > 0
        and record.unsettled / record.matured > policy.max_unsettled,
    }
    reasons = [reason for reason, held in holds.items() if held]
    if record.gate_failed:
        return "gate_failed", reasons
    if record.sample is None:
        return "pending", reasons
    return "observed" if reasons else "formal", reasons


def slice_standing(whole: Standing, sample: SampleSize, policy: Policy) -> Standing:
    """A part never stands higher than the whole."""
    if whole == "gate_failed":
        return whole
    return "formal" if whole == "formal" and not sample.is_small(policy) else "observed"


@dataclass(frozen=True, kw_only=True)
class Contest:
    """Two agents on their common events."""

    standings: tuple[Standing, Standing]
    clusters: int
    lead_gap_days: float
    significant: bool
    pending: int

    def obstacles(self, policy: Policy) -> list[Obstacle]:
        holds: dict[Obstacle, bool] = {
            "small_sample": self.clusters < policy.min_clusters,
            "lead_times": self.lead_gap_days > policy.max_lead_gap_days,
            "not_significant": not self.significant,
        }
        return [obstacle for obstacle, held in holds.items() if held]

    def standing(self, policy: Policy) -> Standing:
        """A fair contest can be formal and still find no difference."""
        fair = set(self.obstacles(policy)) <= {"not_significant"}
        formal = fair and not self.pending and set(self.standings) == {"formal"}
        return "formal" if formal else "observed"
