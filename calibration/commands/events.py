"""list and show."""

import json
from pathlib import Path
from typing import Annotated, Any, Literal

from typer import Option, Typer

import calibration
from calibration.commands import options, output

app = Typer()

_PREDICTIONS_SHOWN = 20


@app.command("list")
def list_(
    status: Annotated[
        Literal["pending", "overdue", "review", "settled", "void"] | None,
        Option(help="Only events with this status."),
    ] = None,
    round_name: options.Round = None,
    db: options.Db = None,
    as_json: options.Json = False,
) -> None:
    """List events, with their status and its reason.

    Example: fineval calibrate list --status review
    """
    rows = calibration.events(status=status, round=round_name, db=db)
    if as_json:
        output.print_json(rows)
        return
    output.print_table(
        ("event", "version", "round", "ends", "status", "reason"),
        (
            (name_of(row), row["version"], row["round"], _ends(row), status_of(row), row["reason"])
            for row in rows
        ),
    )


@app.command()
def show(
    event: options.EventName,
    version: options.Version = None,
    round_name: options.Round = None,
    save_evidence: Annotated[
        Path | None, Option(help="Write the stored replies and exhibits to this folder.")
    ] = None,
    db: options.Db = None,
    as_json: options.Json = False,
) -> None:
    """Show one event's terms, evidence, history and predictions.

    Example: fineval calibrate show OIL-001
    """
    from calibration import lookup, workspace
    from calibration.settlement.citations import save_cited

    with workspace.opened(db, absent="refuse") as (ledger, _), ledger.read() as view:
        found = lookup.find_event(view, event, version=version, round_name=round_name, latest=True)
        details = lookup.details(view, found)
        if save_evidence:
            saved = save_cited(view, details["evidence"], save_evidence)
            output.remark("saved", map(str, saved))
    if as_json:
        output.print_json(details)
    else:
        _print_details(details)


def _print_details(event: dict[str, Any]) -> None:
    from calibration.clock import shown

    terms = event["terms"] or {}
    in_round = f", round {event['round']}" if event["round"] else ""
    output.say(f"{name_of(event)}, version {event['version']}{in_round}: {status_of(event)}")
    output.say(f"  {event['reason']}", "")
    facts = {
        "Question": event["question"],
        "As of": event["as_of"],
        "Ends": f"{_ends(event)} ({event['timezone']})",
        "Calendar": terms.get("calendar"),
        "Closes": event["closes_at"] and shown(event["closes_at"]),
        "Source": terms and _compact(terms["fact_source"]),
        "Rule": terms and _compact(terms["rule"]),
        "In words": event["in_words"],
    }
    output.say(*(f"{name:<9} {text}" for name, text in facts.items() if text))
    versions = [f"{one['version']}: {one['reason']}" for one in event["versions"]]
    _section("Versions of the case", versions if len(versions) > 1 else [])
    _section("Evidence", [_citation(one) for one in event["evidence"]])
    _section(
        "History", [f"{shown(step['recorded_at'])}  {_step(step)}" for step in event["history"]]
    )
    predictions = [_prediction(one) for one in event["predictions"][:_PREDICTIONS_SHOWN]]
    if (more := len(event["predictions"]) - len(predictions)) > 0:
        predictions.append(f"and {more:,} more, which --json lists")
    _section("Predictions", predictions)


def _section(title: str, lines: list[str]) -> None:
    if lines:
        output.say("", title, *(f"  {line}" for line in lines))


def name_of(row: dict[str, Any]) -> str:
    from calibration.values import event_name

    return event_name(row["case_id"], row["event_id"])


def _ends(row: dict[str, Any]) -> str:
    return str(row["ends_on"] or "unknown")


def status_of(row: dict[str, Any]) -> str:
    if row["status"] == "settled":
        outcome = row["outcome"]
        return f"settled: {('yes' if outcome else 'no') if isinstance(outcome, bool) else outcome}"
    label: str = row.get("label", row["status"])
    return f"{label} ({row['status']})" if row["status"] not in (label, "pending") else label


def _step(step: dict[str, Any]) -> str:
    who = f" by {step['by']}" if step["by"] else ""
    who += f", approved by {step['approved_by']}" if step["approved_by"] else ""
    what = "terms amended" if step["by"] and step["status"] == "pending" else status_of(step)
    return f"{what}{who}: {step['reason']}"


def _citation(cited: dict[str, Any]) -> str:
    from calibration.clock import shown

    when = f", fetched {shown(cited['fetched_at'])}" if cited["fetched_at"] else ""
    digests = "".join(f", sha256 {digest[:16]}" for digest in cited["digests"])
    return f"{cited['role']}: {cited['name']}{when}{digests}"


def _prediction(one: dict[str, Any]) -> str:
    from calibration.clock import shown
    from calibration.values import agent_name

    forecast = _compact(one["forecast"] or one["probability"])
    marks = [f"{key} {one[key]}" for key in ("run_id", "trial", "variant") if one[key]]
    marks += [mark for mark in ("backfilled", "stale", "regression") if one[mark]]
    who = agent_name(one["agent"], one["agent_version"])
    return f"{shown(one['made_at'])}  {who}: {', '.join([forecast, *marks])}"


def _compact(value: Any) -> str:
    return json.dumps(value, ensure_ascii=False)
