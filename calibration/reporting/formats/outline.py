"""Puts a report into words, in the order in which it is read."""

import json
from collections.abc import Iterator
from typing import Any

from calibration import clock
from calibration.reporting.formats import score_tables
from calibration.reporting.formats.conclusions import conclusions
from calibration.reporting.formats.document import Badge, Block, Document, Points, Section, table
from calibration.reporting.formats.words import Words
from calibration.reporting.model import About, Correction, PendingEvent, Report
from calibration.values import ALL_GATES, agent_name, event_name


def outline(report: Report, lang: str) -> Document:
    """A section with nothing to say is left out."""
    words, totals = Words(lang), report.totals
    contents = {
        "conclusions": [Points(conclusions(report, words))],
        "gates": _gates(report, words),
        "scores": score_tables.scores(report, words),
        "calibration": score_tables.calibration(report, words),
        "comparisons": score_tables.comparisons(report, words),
        "slices": score_tables.slices(report, words),
        "pending": table(words, "pending", (_pending(one, words) for one in report.pending)),
        "corrections": table(
            words, "corrections", (_correction(one, words) for one in report.corrections)
        ),
        "method": _method(report, words),
    }
    sections = [Section(key, words(f"section.{key}"), list(each)) for key, each in contents.items()]
    about = [
        words("head.as_of", time=clock.shown(report.as_of)),
        words("head.round", name=report.round) if report.round else "",
        words("head.public") if report.public else "",
    ]
    figures = {
        "agents": len(report.agents),
        "predictions": totals.predictions,
        "settled": totals.settled_events,
        "pending": totals.pending_events,
    }
    return Document(
        words=words,
        title=words("head.title"),
        subtitle=" · ".join(filter(None, about)),
        figures=[(words(f"figure.{key}"), count) for key, count in figures.items()],
        sections=[section for section in sections if section.blocks],
    )


def _gates(report: Report, words: Words) -> Iterator[Block]:
    rows = (
        {"agent": agent_name(one.agent, one.agent_version), "case": _name(one, words)}
        | {"round": one.round, "gate": words("gate.all") if one.gate == ALL_GATES else one.gate}
        | {"run": " / ".join(filter(None, (one.run_id, one.trial, one.variant)))}
        | {"case_kind": words("gate.calibration" if one.calibration_case else "gate.other")}
        | {"evidence": one.evidence}
        for one in report.gate_failures
    )
    yield from table(words, "failures", rows)
    if report.agents and not report.gate_failures:
        yield words("gate.no_failure")
    if unassessed := [one.name for one in report.agents if one.gates_unassessed]:
        yield words("gate.unassessed", names=words.names(unassessed))


def _pending(event: PendingEvent, words: Words) -> dict[str, Any]:
    why = words(f"cause.{event.cause}")
    # The detail is English, and adds nothing while an event only waits for its day or a person.
    if words.lang == "en" and event.cause not in ("window_open", "awaits_attestation"):
        why += f": {event.reason}" if event.reason else ""
    stuck = event.status in ("overdue", "review")
    return {
        "event": _name(event, words),
        "round": event.round,
        "ends": event.ends_on or (event.case_id and words("pending.unknown")),
        "status": Badge(words("pending.label"), "stuck" if stuck else "pending"),
        "predictions": event.predictions,
        "why": words(f"pending.{event.status}", why=why) if stuck else why,
        "question": event.question or "",
    }


def _correction(one: Correction, words: Words) -> dict[str, Any]:
    detail = one.detail
    if detail and one.action != "gate_amended":
        detail = words.get(f"outcome.{detail}", str(json.loads(detail)))
    return {
        "when": clock.shown(one.recorded_at),
        "event": _name(one, words),
        "round": one.round,
        "action": words(f"action.{one.action}"),
        "detail": detail,
        "by": one.by,
        "approved_by": one.approved_by,
        "why": one.reason,
    }


def _name(about: About, words: Words) -> str:
    if about.case_id is None:
        return words("case.hidden")
    name = event_name(about.case_id, about.event_id or "main")
    return name if about.version == 1 else words("case.version", name=name, version=about.version)


def _method(report: Report, words: Words) -> Iterator[Block]:
    topics = ("brier", "clusters", "formal", "better", "excluded")
    yield Points([words(f"method.{topic}", policy=report.policy) for topic in topics])
    yield words("method.ledger", batch=report.ledger_batch, digest=report.ledger_digest)
    yield words("method.again", time=report.as_of)
