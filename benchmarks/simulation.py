"""Do the intervals cover, and do equal agents stay equal? A seeded simulation.

    python benchmarks/simulation.py

Prints a Markdown table and exits 1 if a target is missed.

Each event is "yes" if a standard normal move passes a threshold. An agent sees the move through
noise and states the right probability for what it saw. Part of the noise is shared by its repeats,
and that part is as dependent across events as the moves are: an agent wrong about the market is
wrong about every share.
"""

import sys
from collections.abc import Iterator
from dataclasses import dataclass, replace
from itertools import combinations
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray
from scipy.special import ndtr, ndtri, stdtr

from calibration import scoring

Floats = NDArray[np.float64]

SEED = 0
STUDIES = 1500
AGENTS = 5
REPEATS = 3
REPEAT_CORRELATION = 0.7
MARKET_CORRELATION = 0.6
NOISE = 1.5
SHARPER_NOISES = (1.0, 0.8, 0.6)

MIN_COVERAGE = 0.93
MAX_FALSE_ALARMS = 0.06
MAX_POWER_LOSS = 0.05


@dataclass(frozen=True)
class World:
    """A design of events. `loadings` turns independent shocks into their moves."""

    name: str
    dependence: scoring.Dependence
    loadings: Floats
    base_rate: float = 0.5

    def moves(self, random: np.random.Generator) -> Floats:
        return self.loadings @ random.standard_normal(self.loadings.shape[1])


class Row(NamedTuple):
    scenario: str
    measure: str
    result: float
    target: str
    met: bool
    beside: str


def independent(name: str, events: int, *, base_rate: float = 0.5) -> World:
    return World(name, scoring.Dependence(np.arange(events)), np.eye(events), base_rate)


def market(name: str, *, shares: list[int], ends: list[int], length: int = 1) -> World:
    """Correlated random walks. Event i is the move of shares[i] in the days up to ends[i]."""
    share, end = np.array(shares), np.array(ends)
    overlap = np.maximum(1 - np.abs(end[:, None] - end) / length, 0)
    correlation = overlap * np.where(share[:, None] == share, 1, MARKET_CORRELATION)
    dependence = scoring.Dependence(end, series=share, as_of=end - length, end=end)
    return World(name, dependence, np.linalg.cholesky(correlation))


def worlds() -> list[World]:
    days = list(range(100))
    panel = market(
        "10 shares on each of 10 days", shares=days[:10] * 10, ends=sorted(days[:10] * 10)
    )
    return [
        independent("100 independent events", 100),
        independent("30 rare events (5%)", 30, base_rate=0.05),
        market("30 shares end on one day, 70 apart", shares=days, ends=[0] * 30 + days[1:71]),
        panel,
        replace(panel, name=f"{panel.name}, rare (5%)", base_rate=0.05),
        market("One series, windows 4 deep", shares=[0] * 100, ends=days, length=4),
        market("One series, windows 13 deep", shares=[0] * 100, ends=days, length=13),
        market(
            "4 shares, windows 3 deep", shares=days[:4] * 25, ends=sorted(days[:25] * 4), length=3
        ),
    ]


def forecast(world: World, moves: Floats, noise: float, random: np.random.Generator) -> Floats:
    """One calibrated agent's forecasts: a row per event, a column per repeat."""
    own = random.standard_normal((moves.size, REPEATS)) * np.sqrt(1 - REPEAT_CORRELATION)
    shared = world.moves(random)[:, None] * np.sqrt(REPEAT_CORRELATION)
    signal = moves[:, None] + noise * (shared + own)
    trust = 1 / (1 + noise**2)
    return ndtr((trust * signal + ndtri(world.base_rate)) / np.sqrt(1 - trust))


def studies(world: World, noises: list[float]) -> Iterator[tuple[list[Floats], Floats]]:
    """Each study's forecasts, for an agent per noise, and its outcomes."""
    random = np.random.default_rng(SEED)
    for _ in range(STUDIES):
        moves = world.moves(random)
        outcomes = (moves > -ndtri(world.base_rate)).astype(np.float64)
        yield [forecast(world, moves, noise, random) for noise in noises], outcomes


def true_brier(world: World) -> float:
    """E p (1 − p), a calibrated agent's expected Brier score, by quadrature over its signal."""
    nodes, weights = np.polynomial.hermite_e.hermegauss(80)
    trust = 1 / (1 + NOISE**2)
    p = ndtr((np.sqrt(trust) * nodes + ndtri(world.base_rate)) / np.sqrt(1 - trust))
    return float(np.average(p * (1 - p), weights=weights))


def losses(forecasts: Floats, outcomes: Floats) -> Floats:
    """Three rows of each event's Brier loss: as it turned out, if "yes", and if "no"."""
    flat = forecasts.ravel()
    if_yes, if_no = (
        scoring.brier_loss(flat, np.full(flat.size, outcome)).reshape(-1, REPEATS).mean(axis=1)
        for outcome in (1, 0)
    )
    return np.array([np.where(outcomes, if_yes, if_no), if_yes, if_no])


def pairs(world: World, agents: list[Floats], outcomes: Floats) -> list[scoring.Pair]:
    gaps = [a - b for a, b in combinations([losses(agent, outcomes) for agent in agents], 2)]
    return [scoring.Pair(gap, world.dependence, if_yes=yes, if_no=no) for gap, yes, no in gaps]


def t_test(values: Floats) -> Floats:
    """Two-sided p-values that each row's mean is 0, taking its entries as independent."""
    size = values.shape[-1]
    t = values.mean(axis=-1) / values.std(axis=-1, ddof=1) * np.sqrt(size)
    return 2 * stdtr(size - 1, -np.abs(t))


def t_test_with_holm(compared: list[scoring.Pair]) -> NDArray[np.bool_]:
    p_values = t_test(np.array([pair.differences for pair in compared]))
    order = np.argsort(p_values)
    rejected = np.logical_and.accumulate(p_values[order] < 0.05 / np.arange(order.size, 0, -1))
    return rejected[np.argsort(order)]


def coverage(world: World) -> Row:
    truth = true_brier(world)
    trials, scores = [], []
    for (agent,), outcomes in studies(world, [NOISE]):
        each, if_yes, if_no = losses(agent, outcomes)
        interval = scoring.mean_interval(each, world.dependence, worst=np.maximum(if_yes, if_no))
        assert interval is not None
        inside = interval.lower <= truth <= interval.upper
        trials.append((inside, t_test(each - truth) >= 0.05, interval.upper - interval.lower))
        scores.append(each.mean())
    ours, naive, width = np.mean(trials, axis=0)
    needed = np.ptp(np.quantile(scores, [0.025, 0.975]))
    beside = f"t: {naive:.1%}; width {width / needed:.1f}×"
    target = f"≥ {MIN_COVERAGE:.0%}"
    return Row(world.name, "Interval covers", ours, target, ours >= MIN_COVERAGE, beside)


def false_winners(world: World) -> Row:
    found = []
    for agents, outcomes in studies(world, [NOISE] * AGENTS):
        compared = pairs(world, agents, outcomes)
        winner = any(result.significant for result in scoring.compare(compared))
        found.append((winner, t_test_with_holm(compared).any()))
    ours, naive = np.mean(found, axis=0)
    target = f"≤ {MAX_FALSE_ALARMS:.0%}"
    return Row(
        world.name, "False winner", ours, target, ours <= MAX_FALSE_ALARMS, f"t: {naive:.1%}"
    )


def power(world: World, noise: float) -> Row:
    """How often one sharper agent is found to beat each of four equal ones."""
    found = []
    for agents, outcomes in studies(world, [noise] + [NOISE] * (AGENTS - 1)):
        compared = pairs(world, agents, outcomes)
        wins = [result.significant for result in scoring.compare(compared)]
        found.append((wins[: AGENTS - 1], t_test_with_holm(compared)[: AGENTS - 1]))
    ours, naive = np.mean(found, axis=(0, 2))
    least = naive - MAX_POWER_LOSS
    measure = f"Power, noise {noise} against {NOISE}"
    return Row(world.name, measure, ours, f"≥ {least:.1%}", ours >= least, f"t: {naive:.1%}")


def false_miscalibration(world: World) -> Row:
    """How often a calibrated agent's MCB passes the 95th percentile of chance."""
    events = np.arange(world.dependence.events).repeat(REPEATS)
    alarms = []
    for seed, ((agent,), outcomes) in enumerate(studies(world, [NOISE])):
        mcb = scoring.decompose(agent.ravel(), outcomes[events], events=events).mcb
        alarms.append(mcb > scoring.chance_mcb(agent.ravel(), events=events, seed=seed).p95)
    ours = float(np.mean(alarms))
    target = f"≤ {MAX_FALSE_ALARMS:.0%}"
    return Row(world.name, "MCB above chance", ours, target, ours <= MAX_FALSE_ALARMS, "")


def simulate() -> Iterator[Row]:
    everywhere = worlds()
    plain, rare = everywhere[:2]
    yield from map(coverage, everywhere)
    yield from map(false_winners, everywhere)
    yield from (power(plain, noise) for noise in SHARPER_NOISES)
    yield from map(false_miscalibration, (plain, rare))


def main() -> int:
    print("| Measure | Scenario | Result | Target | Met | Beside |")
    print("|---|---|---|---|---|---|")
    missed = False
    for row in simulate():
        met = "yes" if row.met else "NO"
        cells = (row.measure, row.scenario, f"{row.result:.1%}", row.target, met, row.beside)
        print(f"| {' | '.join(cells)} |")
        missed |= not row.met
    return int(missed)


if __name__ == "__main__":
    sys.exit(main())
