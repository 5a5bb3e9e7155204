"""export and backlog."""

import sys
from pathlib import Path
from typing import Annotated, Any, Literal

import typer
from typer import Option, Typer

from calibration.commands import options, output
from calibration.commands.output import counted
from calibration.errors import InputError

app = Typer()

TableName = Literal[
    "predictions", "events", "cases", "rulings", "verdicts", "rounds", "batches", "all"
]
_FORMAT_OF_SUFFIX = {".csv": "csv", ".jsonl": "jsonl", ".ndjson": "jsonl"}
_ITEMS_SHOWN = 20
_HEADINGS = {
    "confident_misses": "Confident misses: turn them into regression cases",
    "thin_slices": "Thin slices: add cases that end on other days",
    "unstable_repeats": "Unstable repeats: see whether the question is unclear",
    "dead_sources": "Dead sources: mend the case, and amend its events",
    "held_out_now_public": "Held-out cases whose outcome is now public: renew or release them",
}


@app.command()
def export(
    table: Annotated[
        TableName | None, Option(help="By default predictions or, into a folder, all.")
    ] = None,
    file_format: Annotated[
        Literal["csv", "jsonl"] | None,
        Option("--format", help="By default as the output's name says, or else csv."),
    ] = None,
    target: Annotated[
        str | None,
        Option("--output", "-o", help="A file, or a folder.", show_default="standard output"),
    ] = None,
    as_of: Annotated[str | None, Option(help="The ledger as it stood then; in UTC.")] = None,
    round_name: options.Round = None,
    public: Annotated[
        bool, Option("--public", help="No case's text, terms or evidence, and no held-out id.")
    ] = False,
    db: options.Db = None,
    as_json: options.Json = False,
) -> None:
    """Write the ledger as tidy tables, in CSV or JSON Lines.

    \b
    Example: fineval calibrate export > predictions.csv
             fineval calibrate export --public --output published/
    """
    from calibration import exporting, workspace
    from calibration.writing import write_whole

    path = Path(target) if target and target != "-" else None
    is_folder = path is not None and (
        path.is_dir() or not path.suffix or str(target).endswith(("/", "\\"))
    )
    if table == "all" and not is_folder:
        raise InputError("--table all: each table is a file; give --output a folder, such as out/")
    suffix = path.suffix.lower() if path and not is_folder else ".csv"
    if not (chosen := file_format or _FORMAT_OF_SUFFIX.get(suffix)):
        raise InputError(f"--output: export writes no {suffix}; use .csv or .jsonl, or --format")
    moment = options.moment("--as-of", as_of) if as_of else None
    names = exporting.TABLES if is_folder and table in (None, "all") else [table or "predictions"]
    with (
        output.progress("Exporting"),
        workspace.opened(db, absent="refuse") as opened,
        workspace.reportable(*opened, moment) as view,
    ):
        tables = {
            name: exporting.export(view, name, round_name=round_name, public=public)
            for name in names
        }
    written: list[dict[str, Any]] = []
    for name, one in tables.items():
        if path:
            file = path / f"{name}.{chosen}" if is_folder else path
            write_whole(file, one.encoded(chosen))
            written.append({"table": name, "rows": len(one.rows), "file": str(file)})
        elif as_json and not file_format:
            output.print_json(one.records())
        else:
            _print_bytes(one.encoded(chosen))
    if written and as_json:
        output.print_json(written)
    else:
        output.say(*(f"Wrote {counted(one['rows'], 'row')} to {one['file']}" for one in written))


def _print_bytes(data: bytes) -> None:
    if sys.stdout.isatty():
        output.say(*data.decode("utf-8-sig").splitlines())
    else:
        typer.echo(data, nl=False)


@app.command()
def backlog(
    round_name: options.Round = None,
    confidence: Annotated[
        float, Option(min=0.5, max=1, help="A miss gave the wrong side this much or more.")
    ] = 0.8,
    spread: Annotated[
        float, Option(min=0, max=1, help="Unstable repeats lie this far apart or more.")
    ] = 0.2,
    db: options.Db = None,
    as_json: options.Json = False,
) -> None:
    """List what the results ask of the case library.

    Example: fineval calibrate backlog --round 2027Q1
    """
    from calibration import backlog, workspace

    with workspace.opened(db, absent="warn") as (ledger, _), ledger.read() as view:
        found = backlog.backlog(view, round_name=round_name, confidence=confidence, spread=spread)
    if as_json:
        output.print_json(found)
    elif not any(found.values()):
        output.say("The backlog is empty.")
    else:
        for kind, items in found.items():
            _print_items(_HEADINGS[kind], items)


def _print_items(heading: str, items: list[dict[str, Any]]) -> None:
    if not items:
        return
    rows = [_readable(item) for item in items[:_ITEMS_SHOWN]]
    columns = [key for key in rows[0] if any(row[key] is not None for row in rows)]
    output.say(f"{heading} ({len(items):,})")
    output.print_table(("", *columns), (("", *map(row.get, columns)) for row in rows))
    if more := len(items) - len(rows):
        output.say(f"  and {more:,} more, which --json lists")
    output.say("")


def _readable(item: dict[str, Any]) -> dict[str, Any]:
    from calibration.commands.events import name_of

    row = {key: value for key, value in item.items() if key not in ("case_id", "event_id")}
    if isinstance(row.get("outcome"), bool):
        row["outcome"] = "yes" if row["outcome"] else "no"
    return {"event": name_of(item)} | row if "case_id" in item else row
