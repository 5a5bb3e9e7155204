"""Chooses the pairs of agents to compare, and says what each pair shows."""

from collections.abc import Iterator, Sequence
from itertools import combinations

import numpy as np

from calibration import scoring
from calibration.errors import InputError
from calibration.reporting.agents import Entrant
from calibration.reporting.model import Comparison
from calibration.reporting.samples import Clusters, plain
from calibration.scoring.arrays import Integers
from calibration.standing.claims import Contest
from calibration.values import Policy

# More agents than this make so many pairs that the correction leaves no power.
MOST_FOR_ALL_PAIRS = 12


def choose_reference(entrants: Sequence[Entrant], name: str | None) -> Entrant | None:
    """The one named or, among many agents, the one with most scored events: never by its score."""
    if name is None:
        eligible = _eligible(entrants)
        many = len(eligible) > MOST_FOR_ALL_PAIRS
        return max(eligible, key=lambda one: one.result.events) if many else None
    by_name = {one.result.name: one for one in entrants}
    if name not in by_name:
        some = ", ".join(list(by_name)[:MOST_FOR_ALL_PAIRS])
        mend = f"use a name such as {some}" if some else "leave it out"
        raise InputError(f"--reference: this report has no agent {name!r}; {mend}")
    if by_name[name].result.standing == "gate_failed":
        raise InputError(
            f"--reference: {name} failed a hard gate and is compared with nobody; choose another"
        )
    return by_name[name]


def compare_agents(
    entrants: Sequence[Entrant], reference: Entrant | None, clusters: Clusters, policy: Policy
) -> list[Comparison]:
    """Pairs with no scored event in common are left out."""
    eligible = _eligible(entrants)
    if reference:
        pairs = [(one, reference) for one in eligible if one is not reference]
    else:
        pairs = list(combinations(eligible, 2))
    pairs = [(a, b) for a, b in pairs if _among(a.scored.events, b.scored.events).any()]
    fairness: list[tuple[scoring.Dependence, float]] = []

    def differences() -> Iterator[scoring.Pair]:
        """One pair at a time, since each holds arrays as long as its events."""
        for a, b in ((a.scored, b.scored) for a, b in pairs):
            in_a, in_b = _among(a.events, b.events), _among(b.events, a.events)
            dependence = clusters.among(a.events[in_a])
            lead_gap = np.abs(a.mean_made_on[in_a] - b.mean_made_on[in_b]).mean()
            fairness.append((dependence, round(float(lead_gap), 6)))
            yield scoring.Pair(
                a.losses[in_a] - b.losses[in_b],
                dependence,
                if_yes=a.if_yes[in_a] - b.if_yes[in_b],
                if_no=a.if_no[in_a] - b.if_no[in_b],
            )

    tests = scoring.compare(differences())
    return [
        _comparison(a, b, test, dependence=dependence, lead_gap=lead_gap, policy=policy)
        for (a, b), test, (dependence, lead_gap) in zip(pairs, tests, fairness, strict=True)
    ]


def _comparison(
    a: Entrant,
    b: Entrant,
    test: scoring.Comparison,
    *,
    dependence: scoring.Dependence,
    lead_gap: float,
    policy: Policy,
) -> Comparison:
    contest = Contest(
        standings=(a.result.standing, b.result.standing),
        clusters=dependence.clusters,
        lead_gap_days=lead_gap,
        significant=test.significant,
        pending=int(_among(a.pending, b.pending).sum()),
    )
    obstacles = contest.obstacles(policy)
    both_answered = int(_among(a.answered, b.answered).sum())
    return Comparison(
        a=a.result.name,
        b=b.result.name,
        events=dependence.events,
        clusters=dependence.clusters,
        difference=test.difference,
        ci=plain(test.interval),
        no_interval=None if test.interval else dependence.shortfall or "no_variation",
        p_value=test.p_value,
        detectable=test.detectable,
        better=None if obstacles else (a if test.difference < 0 else b).result.name,
        obstacles=obstacles,
        standing=contest.standing(policy),
        lead_gap_days=lead_gap,
        skipped_by_a=b.answered.size - both_answered,
        skipped_by_b=a.answered.size - both_answered,
        pending=contest.pending,
    )


def _eligible(entrants: Sequence[Entrant]) -> list[Entrant]:
    able = [one for one in entrants if one.scored and one.result.standing != "gate_failed"]
    return sorted(able, key=lambda one: one.result.name)


def _among(events: Integers, others: Integers) -> np.typing.NDArray[np.bool_]:
    return np.isin(events, others, kind="table")
