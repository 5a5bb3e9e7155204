"""settle and sources."""

from typing import Annotated, Any

from typer import Option, Typer

import calibration
from calibration.commands import options, output
from calibration.commands.output import counted

app = Typer()


@app.command()
def settle(
    recheck: Annotated[
        bool,
        Option("--recheck", help="List settled events whose facts were revised; change nothing."),
    ] = False,
    rebuild_queue: Annotated[
        bool, Option("--rebuild-queue", help="First put every open event back in the work queue.")
    ] = False,
    db: options.Db = None,
    as_json: options.Json = False,
) -> None:
    """Fetch the facts and settle every event that is due.

    Exits 1 if a source failed or an event needs review.

    Example: fineval calibrate settle
    """
    from calibration import workspace
    from calibration.settlement import sweep

    if recheck:
        return _recheck(db, as_json=as_json)
    with workspace.opened(db, absent="warn") as (ledger, settings):
        if rebuild_queue:
            sweep.rebuild_queue(ledger)
        with output.progress("Settling") as progress:
            swept = calibration.settle(db=ledger, settings=settings, progress=progress)
    failures = (f"{why} ({counted(number, 'event')})" for why, number in swept.failures.items())
    output.remark("source failed", failures)
    if as_json:
        output.print_json(swept)
    else:
        output.say(
            f"Settled {counted(swept.settled, 'event')}; {swept.waiting:,} waiting, "
            f"{swept.review:,} for review; {swept.fetches:,} series fetched."
        )
        if swept.review:
            output.say("See why with: fineval calibrate list --status review")
    return output.finish(needs_attention=swept.needs_attention)


def _recheck(db: str | None, *, as_json: bool) -> None:
    from calibration import workspace
    from calibration.settlement.recheck import recheck
    from calibration.values import event_name

    with workspace.opened(db, absent="refuse") as (ledger, settings), output.progress("Checking"):
        found = recheck(ledger, settings)
    if as_json:
        output.print_json(found)
    else:
        for row in found.revised + found.unchecked:
            finding = {
                True: "revised, and the outcome would differ",
                False: "revised, same outcome",
            }
            verdict = finding.get(row.get("outcome_differs", ""), "could not be checked")
            name = event_name(row["case_id"], row["event_id"])
            output.say(f"{name}: {verdict}", f"  then: {row['then']}", f"  now:  {row['now']}")
        output.say(
            f"Checked {counted(found.checked, 'event')}: {len(found.revised):,} revised, "
            f"{len(found.unchecked):,} more could not be checked. Nothing was changed."
        )
    output.finish(needs_attention=bool(found.revised or found.unchecked))


@app.command()
def sources(db: options.Db = None, as_json: options.Json = False) -> None:
    """List the fact sources, their keys, and what each still needs.

    Example: fineval calibrate sources
    """
    from calibration.settings import load_settings
    from calibration.settlement.fetching import check_source_settings
    from fact_sources.registry import find_source, source_types

    given = load_settings().sources
    check_source_settings(given)
    rows: list[dict[str, Any]] = []
    for name in source_types():
        source = find_source(name)
        needs = source.missing_settings(given.get(name, {}))
        keys, settings = list(source.keys.model_fields), list(source.settings.model_fields)
        rows.append(
            {
                "type": name,
                "keys": keys,
                "settings": settings,
                "configured": not needs,
                "needs": needs,
            }
        )
    if as_json:
        output.print_json(rows)
    else:
        output.print_table(
            ("type", "keys", "configured"),
            (
                (
                    row["type"],
                    ", ".join(row["keys"]),
                    f"no: {row['needs']}" if row["needs"] else "yes",
                )
                for row in rows
            ),
        )
