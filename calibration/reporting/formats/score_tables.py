"""The blocks that show scores: headline, calibration, comparisons and slices."""

from collections.abc import Iterator
from itertools import groupby
from typing import Any

from calibration.reporting.formats.conclusions import reasons
from calibration.reporting.formats.document import Badge, Block, Chart, Charts, table
from calibration.reporting.formats.words import Words
from calibration.reporting.model import AgentResult, Brier, Comparison, Report, Slice
from calibration.values import agent_name


def scores(report: Report, words: Words) -> Iterator[Block]:
    agents = report.agents
    headline = (
        {"agent": one.name, "standing": _badge(one.standing, words)}
        | _brier(one)
        | {"reasons": reasons(one, words)}
        for one in agents
    )
    note = words.sentences(words("note.scores"), _no_intervals(agents, words))
    has_brier = any(one.brier is not None for one in agents)
    yield from table(words, "scores" if has_brier else "standing", headline, note=note * has_brier)
    yield from table(words, "counts", (_counts(one, words) for one in agents))
    rows = (
        _fields(one, "brier", "unsettled") | {"bounds": one.brier_bounds}
        for one in agents
        if one.brier_bounds
    )
    yield from table(words, "bounds", rows)
    rows = (
        _fields(one, "brier")
        | {"without_rulings": rest.brier, "ci": rest.brier_ci, "events": rest.events}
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
    def counted(agent: AgentResult, block: Any) -> dict[str, Any]:
        counts = {key: getattr(block, key) for key in ("predictions", "events", "clusters")}
        return {"agent": agent.name, "standing": _badge(block.standing, words), **counts}

    rows = (
        counted(one, own)
        | {"brier": own.brier, "ci": own.brier_ci, "rps": own.rps, "rps_ci": own.rps_ci}
        for one in agents
        if (own := one.buckets)
    )
    yield from table(words, "buckets", rows)
    with_quantiles = [(one, one.quantiles) for one in agents if one.quantiles]
    rows = (
        counted(one, own) | {"pinball": own.pinball, "pinball_ci": own.pinball_ci}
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
        {"a": pair.a, "b": pair.b, "difference": pair.difference, "difference_ci": pair.ci}
        | {"p_value": pair.p_value, "standing": _badge(pair.standing, words)}
        | {"finding": _finding(pair, words)}
        for pair in pairs
    )
    note = words.sentences(words("note.comparisons"), _no_intervals(pairs, words))
    yield from table(words, "comparisons", rows, note=note)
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
    for by, group in groupby(report.slices, key=lambda one: one.by):
        parts = list(group)
        rows = (
            {"slice": _slice_name(one, words), "agent": agent_name(one.agent, one.agent_version)}
            | {"standing": _badge(one.standing, words), **_brier(one)}
            for one in parts
        )
        title = words.get(f"slice_title.{by}", words("table.slices", by=by))
        note = words.sentences(words.get(f"slice_note.{by}", ""), _no_intervals(parts, words))
        yield from table(words, "slices", rows, title=title, note=note)


def _slice_name(one: Slice, words: Words) -> str:
    if not one.value:
        return words("slice.hidden" if one.value is None else "slice.none")
    return words.get(f"slice.{one.by}_{one.value}", one.value)


def _badge(standing: str, words: Words) -> Badge:
    return Badge(words(f"standing.{standing}"), standing)


def _fields(agent: AgentResult, *keys: str) -> dict[str, Any]:
    return {"agent": agent.name} | {key: getattr(agent, key) for key in keys}


def _brier(score: Brier) -> dict[str, Any]:
    counts = {"events": score.events or None, "clusters": score.clusters or None}
    return {"brier": score.brier, "ci": score.brier_ci, **counts}


def _counts(agent: AgentResult, words: Words) -> dict[str, Any]:
    grounds = (words(f"exclusion.{why}", count=count) for why, count in agent.excluded_for.items())
    states = ("predictions", "settled", "pending", "void", "excluded")
    return _fields(agent, *states, "answered", "offered") | {"excluded_for": words.listed(grounds)}


def _no_intervals(rows: list[AgentResult] | list[Comparison] | list[Slice], words: Words) -> str:
    lacking: dict[str, list[str]] = {}
    for row in rows:
        if row.no_interval:
            lacking.setdefault(row.no_interval, []).append(_row_name(row, words))
    return words.sentences(
        *(
            words("note.no_interval", names=words.names(names), why=words(f"no_interval.{why}"))
            for why, names in lacking.items()
        )
    )


def _row_name(row: AgentResult | Comparison | Slice, words: Words) -> str:
    if isinstance(row, Comparison):
        return f"{row.a} / {row.b}"
    name = agent_name(row.agent, row.agent_version)
    return f"{_slice_name(row, words)} / {name}" if isinstance(row, Slice) else name
