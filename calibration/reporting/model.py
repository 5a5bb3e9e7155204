"""The report as plain values. Its fields are the keys of the JSON, and every format shows them.

Times are `clock.stamp` text and days are ISO dates. What cannot be known is None, never zero.
"""

from dataclasses import dataclass, fields
from typing import TYPE_CHECKING, Any, TypeVar, dataclass_transform

from calibration.values import PENDING_LABEL, Policy, Status, agent_name

if TYPE_CHECKING:
    from pandas import DataFrame

    from calibration.standing.claims import Obstacle, Reason, Standing
    from calibration.standing.eligibility import Exclusion

Range = tuple[float, float]
T = TypeVar("T")


@dataclass_transform(frozen_default=True, kw_only_default=True)
def _record(cls: type[T]) -> type[T]:
    return dataclass(frozen=True, kw_only=True)(cls)


@_record
class Bin:
    lower: float
    upper: float
    predictions: int
    events: int
    weight: float
    mean_forecast: float
    frequency: float
    ci: Range


@_record
class Curve:
    points: list[tuple[float, float]]
    """The corners of the CORP curve: forecast, frequency."""
    band: list[tuple[float, float, float]]
    """Where a calibrated agent's curve would lie: forecast, lower, upper."""
    bins: list[Bin]


@_record
class Stability:
    events: int
    spread: float
    widest: float
    flip_rate: float


@_record
class MeanLoss:
    events: int
    score: float | None


@_record
class KindScores:
    predictions: int
    events: int
    clusters: int
    standing: "Standing"
    no_interval: str | None
    without_rulings: MeanLoss | None = None
    """Multi-class Brier or pinball loss. None unless a person ruled on one of its events."""


@_record
class BucketScores(KindScores):
    brier: float
    brier_ci: Range | None
    rps: float
    rps_ci: Range | None


@_record
class IntervalCoverage:
    stated: float
    observed: float
    events: int


@_record
class QuantileScores(KindScores):
    pinball: float
    pinball_ci: Range | None
    coverage: list[IntervalCoverage]


@_record
class Brier:
    """A Brier score, and what it rests on."""

    events: int = 0
    clusters: int = 0
    brier: float | None = None
    brier_ci: Range | None = None
    no_interval: str | None = None
    """few_clusters, uneven_clusters or overlapping_windows."""


@_record
class _Counted:
    """A base class, as is `_Sliced`, only so that these keys come before the score's."""

    agent: str
    agent_version: str | None
    standing: "Standing"
    reasons: "list[Reason]"
    predictions: int
    settled: int
    pending: int
    void: int
    excluded: int
    excluded_for: "dict[Exclusion, int]"


@_record
class AgentResult(Brier, _Counted):
    """`events` and `clusters` are the Brier score's or, without one, those of the other kinds."""

    mcb: float | None = None
    dsc: float | None = None
    unc: float | None = None
    chance_mcb: float | None = None
    chance_mcb_p95: float | None = None
    ece: float | None = None
    log_score: float | None = None
    skill: float | None = None
    reference_skill: float | None = None
    reference_events: int = 0
    yes: int = 0
    no: int = 0
    answered: int
    offered: int
    matured: int
    unsettled: int
    gates_unassessed: int
    brier_bounds: Range | None = None
    """The best and worst Brier that the matured events without an outcome could bring."""
    without_rulings: Brier | None
    """None unless a person ruled on one of its yes-or-no events."""
    stability: Stability | None = None
    buckets: BucketScores | None
    quantiles: QuantileScores | None
    curve: Curve | None = None

    @property
    def name(self) -> str:
        return agent_name(self.agent, self.agent_version)


@_record
class Comparison:
    a: str
    b: str
    events: int
    clusters: int
    difference: float
    ci: Range | None
    no_interval: str | None
    """As for a Brier score, or no_variation."""
    p_value: float | None
    detectable: float | None
    better: str | None
    obstacles: "list[Obstacle]"
    standing: "Standing"
    lead_gap_days: float
    skipped_by_a: int
    skipped_by_b: int
    pending: int


@_record
class _Sliced:
    by: str
    value: str | None
    """Empty for cases without one. None pools the held-out cases of a public report."""
    agent: str
    agent_version: str | None
    standing: "Standing"


@_record
class Slice(Brier, _Sliced):
    """An agent's Brier score on a part of its events."""


@_record
class About:
    """Names a case or an event. In a public report, a held-out one has every field None."""

    case_id: str | None = None
    event_id: str | None = None
    version: int | None = None
    round: str | None = None


@_record
class GateFailure(About):
    agent: str
    agent_version: str | None
    calibration_case: bool
    gate: str | None = None
    run_id: str | None = None
    trial: str | None = None
    variant: str | None = None
    evidence: str | None = None


@_record
class PendingEvent(About):
    label: str = PENDING_LABEL
    status: Status
    cause: str
    predictions: int
    ends_on: str | None = None
    matures_at: str | None = None
    question: str | None = None
    reason: str | None = None


@_record
class Correction(About):
    recorded_at: str
    action: str
    by: str
    approved_by: str | None
    detail: str | None = None
    reason: str | None = None


@_record
class Totals:
    library_cases: int
    answered_cases: int
    events: int
    settled_events: int
    pending_events: int
    void_events: int
    predictions: int


@_record
class Report:
    as_of: str
    round: str | None
    public: bool
    reference: str | None
    """The agent with which each other is compared; None where every pair is."""
    totals: Totals
    gate_failures: list[GateFailure]
    agents: list[AgentResult]
    comparisons: list[Comparison]
    slices: list[Slice]
    pending: list[PendingEvent]
    corrections: list[Correction]
    policy: Policy
    ledger_batch: int
    ledger_digest: str

    def scores(self) -> "DataFrame":
        """One row per agent: its standing, counts and scores."""
        from pandas import DataFrame

        nested = ("excluded_for", "without_rulings", "stability", "buckets", "quantiles", "curve")
        types = {field.name: field.type for field in fields(AgentResult)}
        columns = [name for name in types if name not in nested]
        rows = [[getattr(agent, name) for name in columns] for agent in self.agents]
        numbers: dict[str, Any] = {name: float for name in columns if types[name] == float | None}
        return DataFrame(rows, columns=columns).astype(numbers)
