"""The blocks that show scores: headline, calibration, comparisons and slices."""

from collections.abc import Iterator
from functools import reduce
from itertools import groupby
from operator import or_
from typing import Any

from calibration.reporting.formats.conclusions import reasons
from calibration.reporting.formats.document import Badge, Block, Chart, Charts, table
from calibration.reporting.formats.words import Words
from calibration.reporting.model import (
    AgentResult,
    Brier,
    Comparison,
    KindScores,
    Range,
    Report,
    Slice,
)
from calibration.values import agent_name


def scores(report: Report, words: Words) -> Iterator[Block]:
    agents = report.agents
    standings = [{"agent": one.name, "standing": _badge(one.standing, words)} for one in agents]
    counts = [_counts(one, words) for one in agents]
    whys = [{"reasons": reasons(one, words)} for one in agents]
    if any(one.brier is not None for one in agents):
        briers = [_brier(one, words) for one in agents]
        yield from table(words, "scores", _side_by_side(standings, briers, whys))
        yield from table(words, "counts", counts)
    else:
        yield from table(words, "counts", _side_by_side(standings, counts, whys))
    rows = (
        _fields(one, "brier", "unsettled") | {"bounds": one.brier_bounds}
        for one in agents
        if one.brier_bounds
    )
    yield from table(words, "bounds", rows)
    rows = (
        _fields(one, "brier")
        | {"without_rulings": rest.brier, "ci": _interval(rest.brier_ci, rest, words)}
        | {"unruled_events": rest.events}
        for one in agents
        if (rest := one.without_rulings)
    )
    yield from table(words, "without_rulings", rows)
    rows = (
        _fields(one, "yes", "no", "log_score", "skill", "reference_skill")
        | {"reference_events": one.reference_events or None}
        for one in agents
        if one.brier is not None
    )
    yield from table(words, "skill", rows)
    yield from _other_kinds(agents, words)


def _other_kinds(agents: list[AgentResult], words: Words) -> Iterator[Block]:
    def counted(agent: AgentResult, block: KindScores) -> dict[str, Any]:
        counts = {key: getattr(block, key) for key in ("predictions", "events", "clusters")}
        return {"agent": agent.name, "standing": _badge(block.standing, words), **counts}

    def unruled(block: KindScores) -> dict[str, Any]:
        rest = block.without_rulings
        return {"without_rulings": rest and rest.score, "unruled_events": rest and rest.events}

    rows = (
        counted(one, own)
        | {"brier": own.brier, "ci": _interval(own.brier_ci, own, words)}
        | unruled(own)
        | {"rps": own.rps, "rps_ci": own.rps_ci}
        for one in agents
        if (own := one.buckets)
    )
    yield from table(words, "buckets", rows)
    with_quantiles = [(one, one.quantiles) for one in agents if one.quantiles]
    rows = (
        counted(one, own)
        | {"pinball": own.pinball, "pinball_ci": _interval(own.pinball_ci, own, words)}
        | unruled(own)
        for one, own in with_quantiles
    )
    yield from table(words, "quantiles", rows)
    rows = (
        {"agent": one.name, "stated": each.stated, "covered": each.observed, "events": each.events}
        for one, own in with_quantiles
        for each in own.coverage
    )
    yield from table(words, "coverage", rows)


def calibration(report: Report, words: Words) -> Iterator[Block]:
    curves = [(one, one.curve) for one in report.agents if one.curve]
    charts = [
        Chart(one.name, _badge(one.standing, words), words("chart.caption", one=one), curve)
        for one, curve in curves
    ]
    rows = (
        {"agent": one.name, "bin": f"{each.lower:.0%}–{each.upper:.0%}", "events": each.events}
        | {"mean_forecast": each.mean_forecast, "frequency": each.frequency}
        | {"frequency_ci": each.ci}
        for one, curve in curves
        for each in curve.bins
    )
    yield from (Charts(charts, bins) for bins in table(words, "bins", rows))
    parts = ("brier", "mcb", "chance_mcb", "chance_mcb_p95", "dsc", "unc", "ece")
    yield from table(words, "decomposition", (_fields(one, *parts) for one, _ in curves))
    rows = (
        {"agent": one.name, "repeated": own.events, "spread": own.spread}
        | {"widest": own.widest, "flip_rate": own.flip_rate}
        for one in report.agents
        if (own := one.stability)
    )
    yield from table(words, "stability", rows)


def comparisons(report: Report, words: Words) -> Iterator[Block]:
    pairs = report.comparisons
    if report.reference and pairs:
        yield words("note.reference", name=report.reference)
    rows = (
        {"a": pair.a, "b": pair.b, "difference": pair.difference}
        | {"difference_ci": _interval(pair.ci, pair, words)}
        | {"p_value": pair.p_value, "standing": _badge(pair.standing, words)}
        | {"finding": _finding(pair, words)}
        for pair in pairs
    )
    yield from table(words, "comparisons", rows)
    basis = ("a", "b", "events", "clusters", "skipped_by_a", "skipped_by_b", "pending")
    rows = (
        {key: getattr(pair, key) for key in basis}
        | {"lead_gap": pair.lead_gap_days, "detectable": pair.detectable}
        for pair in pairs
    )
    yield from table(words, "basis", rows)


def _finding(pair: Comparison, words: Words) -> str:
    if pair.better:
        return words("finding.better", name=pair.better)
    if pair.obstacles != ["not_significant"]:
        return words(f"finding.{pair.obstacles[0]}")
    if pair.ci is None:
        return words("finding.no_test")
    excludes_zero = pair.ci[0] * pair.ci[1] > 0
    return words("finding.lost_in_correction" if excludes_zero else "finding.not_significant")


def slices(report: Report, words: Words) -> Iterator[Block]:
    for by, parts in groupby(report.slices, key=lambda one: one.by):
        rows = (
            {"slice": _slice_name(one, words), "agent": agent_name(one.agent, one.agent_version)}
            | {"standing": _badge(one.standing, words), **_brier(one, words)}
            for one in parts
        )
        title = words.get(f"slice_title.{by}", words("table.slices", by=by))
        note = words.get(f"slice_note.{by}", "")
        yield from table(words, "slices", rows, title=title, note=note)


def _slice_name(one: Slice, words: Words) -> str:
    if not one.value:
        return words("slice.hidden" if one.value is None else "slice.none")
    return words.get(f"slice.{one.by}_{one.value}", one.value)


def _badge(standing: str, words: Words) -> Badge:
    return Badge(words(f"standing.{standing}"), standing)


def _fields(agent: AgentResult, *keys: str) -> dict[str, Any]:
    return {"agent": agent.name} | {key: getattr(agent, key) for key in keys}


def _side_by_side(*parts: list[dict[str, Any]]) -> Iterator[dict[str, Any]]:
    return (reduce(or_, row) for row in zip(*parts, strict=True))


def _brier(score: Brier, words: Words) -> dict[str, Any]:
    if score.brier is None:
        return dict.fromkeys(("brier", "ci", "events", "clusters"))
    counts = {"events": score.events, "clusters": score.clusters}
    return {"brier": score.brier, "ci": _interval(score.brier_ci, score, words), **counts}


def _interval(
    ci: Range | None, of: Brier | KindScores | Comparison, words: Words
) -> Range | str | None:
    """The interval, or why there is none."""
    return words(f"no_interval.{of.no_interval}") if of.no_interval else ci


def _counts(agent: AgentResult, words: Words) -> dict[str, Any]:
    grounds = (words(f"exclusion.{why}", count=count) for why, count in agent.excluded_for.items())
    states = ("predictions", "settled", "pending", "void", "excluded")
    return _fields(agent, *states, "answered", "offered") | {"excluded_for": words.listed(grounds)}
