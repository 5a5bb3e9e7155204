"""What can be concluded, in plain sentences that claim no more than the standings allow."""

from collections.abc import Iterator

from calibration.reporting.formats.words import Words
from calibration.reporting.model import AgentResult, Report

_MOST_SENTENCES_OF_A_KIND = 6


def conclusions(report: Report, words: Words) -> list[str]:
    parts = (_gates, _nothing_scored, _scores, _winners, _miscalibration, _caveats)
    return [sentence for part in parts for sentence in part(report, words)]


def reasons(agent: AgentResult, words: Words) -> str:
    failed = ["gate_failed"] if agent.standing == "gate_failed" else []
    return words.listed(words(f"reason.{reason}") for reason in (*failed, *agent.reasons))


def _gates(report: Report, words: Words) -> Iterator[str]:
    if failed := [one.name for one in report.agents if one.standing == "gate_failed"]:
        yield words("conclusion.gate_failed", names=words.names(failed))
    elif report.gate_failures:
        yield words("conclusion.other_failures", count=len(report.gate_failures))


def _nothing_scored(report: Report, words: Words) -> Iterator[str]:
    if not report.totals.events:
        yield words("conclusion.no_events")
    elif not report.agents:
        yield words("conclusion.no_predictions")
    elif not any(agent.settled for agent in report.agents):
        yield words("conclusion.nothing_scored")


def _scores(report: Report, words: Words) -> Iterator[str]:
    for standing in ("formal", "observed"):
        agents = [agent for agent in report.agents if agent.standing == standing]
        if len(agents) > _MOST_SENTENCES_OF_A_KIND:
            yield words(f"conclusion.many_{standing}", count=len(agents))
            continue
        for agent in agents:
            score = _score(agent, words)
            yield words(f"conclusion.{standing}", score=score, reasons=reasons(agent, words))


def _score(agent: AgentResult, words: Words) -> str:
    counts = {"name": agent.name, "events": agent.events, "clusters": agent.clusters}
    if agent.brier is None:
        return words("conclusion.other_kinds", **counts)
    interval = words("conclusion.interval", ci=agent.brier_ci) if agent.brier_ci else ""
    return words("conclusion.score", brier=agent.brier, interval=interval, **counts)


def _winners(report: Report, words: Words) -> Iterator[str]:
    beaten: dict[tuple[str, str], list[str]] = {}
    for pair in sorted(report.comparisons, key=lambda pair: pair.standing != "formal"):
        if pair.better:
            loser = pair.b if pair.better == pair.a else pair.a
            beaten.setdefault((pair.standing, pair.better), []).append(loser)
    for (standing, winner), losers in list(beaten.items())[:_MOST_SENTENCES_OF_A_KIND]:
        yield words(f"conclusion.better_{standing}", winner=winner, losers=words.names(losers))
    undecided = [pair for pair in report.comparisons if not pair.better]
    if undecided:
        key = "conclusion.some_undecided" if beaten else "conclusion.no_winner"
        limits = [pair.detectable for pair in undecided if pair.obstacles == ["not_significant"]]
        smallest = min(filter(None, limits), default=None)
        yield words.sentences(
            words(key, count=len(undecided), pairs=len(report.comparisons)),
            words("conclusion.detectable", smallest=smallest) if smallest else "",
        )


def _miscalibration(report: Report, words: Words) -> Iterator[str]:
    # Chance is worked out for independent events, so it is scaled up by the size of a cluster.
    names = [
        one.name
        for one in report.agents
        if one.mcb and one.chance_mcb_p95 is not None and "small_sample" not in one.reasons
        if one.mcb > one.chance_mcb_p95 * one.events / one.clusters
    ]
    if names:
        yield words("conclusion.miscalibrated", names=words.names(names))


def _caveats(report: Report, words: Words) -> Iterator[str]:
    if report.pending:
        ahead = [one.ends_on for one in report.pending if (one.matures_at or "") > report.as_of]
        # The dates of a hidden case are withheld, and its window may be the next to end.
        all_named = all(one.case_id for one in report.pending)
        stuck = sum(one.status in ("overdue", "review") for one in report.pending)
        yield words.sentences(
            words("conclusion.pending", count=len(report.pending)),
            words("conclusion.stuck", count=stuck) if stuck else "",
            words("conclusion.next", day=ahead[0]) if ahead and all_named else "",
        )
    if excluded := sum(agent.excluded for agent in report.agents):
        yield words("conclusion.excluded", count=excluded)
    scores = (part for one in report.agents for part in (one, one.buckets, one.quantiles))
    if any(part and part.without_rulings for part in scores):
        yield words("conclusion.rulings")
    if report.agents:
        totals = report.totals
        yield words("conclusion.scope", answered=totals.answered_cases, cases=totals.library_cases)
