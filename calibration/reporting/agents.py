"""Each agent's counts, scores and standing."""

from collections.abc import Callable
from dataclasses import replace
from functools import cached_property
from typing import Any, NamedTuple, TypeVar, cast

import numpy as np

from calibration import scoring
from calibration.reporting.columns import codes, decoded, distinct, groups
from calibration.reporting.gating import Gating
from calibration.reporting.measures import OtherForecasts, binary_measures
from calibration.reporting.model import AgentResult, Brier, BucketScores, MeanLoss, QuantileScores
from calibration.reporting.predictions import Scope
from calibration.reporting.samples import Clusters, Forecasts
from calibration.scoring.arrays import Integers
from calibration.standing.claims import SampleSize, Standing, TrackRecord, assess
from calibration.standing.eligibility import EXCLUSIONS, STATES, Flags
from calibration.standing.gates import Agent

Scores = TypeVar("Scores", BucketScores, QuantileScores)

_MARKS = ("backfilled", "stale", "regression")
_KINDS = ("binary", "buckets", "value")


class Entrant(NamedTuple):
    """An agent's result, with what slices and comparisons need. Events are ascending positions."""

    result: AgentResult
    rows: Integers
    scored: Forecasts
    answered: Integers
    pending: Integers


class Scorer:
    """Holds a report's columns as arrays, since hundreds of agents each take a part of them."""

    def __init__(self, scope: Scope, gating: Gating) -> None:
        self._scope, self._gating = scope, gating
        table, events = scope.predictions, scope.events
        self.clusters, self.forecasts = Clusters(events), Forecasts.of(table, events)
        self._event = event = table["event"].to_numpy()
        self._state = codes(table["state"])
        self._exclusion = codes(table["excluded_for"])
        self._marks = {mark: table[mark].to_numpy() for mark in _MARKS}
        self._matured = events["matured"].to_numpy()
        self._overruled = events["overruled"].to_numpy()[event]
        self._stated = events["reference_probability"].to_numpy()
        self._is_kind = {kind: (events["kind"] == kind).to_numpy()[event] for kind in _KINDS}
        outcomes = decoded(events["outcome"])[event]
        self._others = OtherForecasts(
            event, decoded(table["forecast"]), outcomes, self.forecasts.loss
        )
        offered = np.bincount(event, minlength=len(events)) > 0
        if scope.round:
            offered |= ~events["void"].to_numpy()
        self._offered = int(offered.sum())

    def entrants(self) -> list[Entrant]:
        """Gate failures last, and otherwise those with most events first: order is not rank."""
        table = self._scope.predictions
        runs = table.groupby(["agent", "agent_version"], observed=True).indices
        found = [
            self._entrant(cast(Agent, agent), np.asarray(rows)) for agent, rows in runs.items()
        ]
        return sorted(found, key=lambda one: _order(one.result))

    def _entrant(self, agent: Agent, rows: Integers) -> Entrant:
        event, policy = self._event, self._scope.policy
        by_state = {name: rows[self._state[rows] == code] for code, name in enumerate(STATES)}
        settled, pending = by_state["settled"], by_state["pending"]
        unsettled = pending[self._matured[event[pending]]]
        # Else an agent could drop a hard event unseen, by answering it too late to be scored.
        timely = rows[(self._exclusion[rows] < 0) | ~self._marks["stale"][rows]]
        scored, answered = self.forecasts.take(settled), distinct(event[timely])
        counted = distinct(event[np.r_[settled, pending]])
        coverage: dict[str, Any] = {
            "answered": answered.size,
            "offered": self._offered,
            "matured": int(self._matured[counted].sum()),
            "unsettled": distinct(event[unsettled]).size,
        }
        headline, sample = self._headline(scored, settled)
        record = TrackRecord(
            sample=sample,
            gate_failed=agent in self._gating.failed,
            gate_failed_elsewhere=agent in self._gating.failed_elsewhere,
            gates_unassessed=self._gating.unassessed[agent] > 0,
            **{mark: bool(flags[settled].any()) for mark, flags in self._marks.items()},
            **coverage,
        )
        standing, reasons = assess(record, policy)
        binary, buckets, values = (rows[is_kind[rows]] for is_kind in self._is_kind.values())
        exclusions = self._exclusion[by_state["excluded"]]
        counts: dict[str, Any] = {name: some.size for name, some in by_state.items()}
        result = AgentResult(
            agent=agent[0],
            agent_version=agent[1] or None,
            standing=standing,
            reasons=reasons,
            predictions=rows.size,
            excluded_for={EXCLUSIONS[code]: some.size for code, some in groups(exclusions)},
            gates_unassessed=self._gating.unassessed[agent],
            without_rulings=self._without_rulings(binary),
            buckets=self._other_kind(OtherForecasts.buckets, buckets, standing),
            quantiles=self._other_kind(OtherForecasts.quantiles, values, standing),
            **(counts | coverage | vars(headline)),
        )
        if scored:
            waiting = self.forecasts.take(unsettled)
            measures = binary_measures(scored, unsettled=waiting, stated=self._stated)
            result = replace(result, **measures)
        return Entrant(result, rows, scored, answered, distinct(event[pending]))

    def _headline(self, scored: Forecasts, settled: Integers) -> tuple[Brier, SampleSize | None]:
        if scored:
            return scored.brier(self.clusters), scored.size(self.clusters)
        if not settled.size:
            return Brier(), None
        others = self.clusters.among(distinct(self._event[settled]))
        return Brier(events=others.events, clusters=others.clusters), SampleSize(others.clusters)

    def _other_kind(
        self, measure: Callable[..., Scores], rows: Integers, standing: Standing
    ) -> Scores | None:
        settled = rows[self._state[rows] == STATES.index("settled")]
        if not settled.size:
            return None
        scores = measure(self._others.take(settled), self.clusters, standing, self._scope.policy)
        if not self._overruled[rows].any():
            return scores
        forecasts, _, is_settled = self._automatic
        rest = MeanLoss(events=0, score=None)
        if (kept := rows[is_settled[rows]]).size:
            losses = scoring.event_means(forecasts.loss[kept], self._event[kept])
            rest = MeanLoss(events=losses.size, score=float(losses.mean()))
        return replace(scores, without_rulings=rest)

    def _without_rulings(self, rows: Integers) -> Brier | None:
        if not self._overruled[rows].any():
            return None
        forecasts, clusters, is_settled = self._automatic
        return forecasts.take(rows[is_settled[rows]]).brier(clusters)

    @cached_property
    def _automatic(self) -> tuple[Forecasts, Clusters, Flags]:
        table, events = self._scope.without_rulings()
        is_settled = (table["state"] == "settled").to_numpy()
        return Forecasts.of(table, events), Clusters(events), is_settled


def _order(result: AgentResult) -> tuple[bool, int, str]:
    return result.standing == "gate_failed", -result.events, result.name
