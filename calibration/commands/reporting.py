"""report."""

import sys
from pathlib import Path
from typing import Annotated

import typer
from typer import Option, Typer

import calibration
from calibration.commands import options, output
from calibration.errors import InputError
from calibration.reporting import Format, Language, render

app = Typer()

_FORMAT_OF_SUFFIX: dict[str, Format] = {
    ".txt": "table",
    ".md": "md",
    ".html": "html",
    ".htm": "html",
    ".json": "json",
    ".xlsx": "xlsx",
}


@app.command()
def report(
    format_: Annotated[
        Format | None, Option("--format", help="By default --output's suffix, or else table.")
    ] = None,
    lang: Annotated[Language, Option(help="English or Chinese.")] = "en",
    by: Annotated[
        list[str] | None,
        Option(
            metavar="AXIS",
            help="Slice by an axis of the cases, or by dimension, horizon, round, run, trial or "
            "variant; repeatable.",
        ),
    ] = None,
    as_of: Annotated[
        str | None,
        Option(metavar="TIME", help="The report as it stood then; in UTC unless it has a zone."),
    ] = None,
    round_name: options.Round = None,
    reference: Annotated[
        str | None, Option(metavar="AGENT", help="Compare each agent with this one only.")
    ] = None,
    public: Annotated[
        bool, Option("--public", help="Leave out cases' text, terms, evidence and held-out ids.")
    ] = False,
    file: Annotated[Path | None, Option("--output", "-o", help="Write to this file.")] = None,
    db: options.Db = None,
    as_json: options.Json = False,
) -> None:
    """Report gates, scores, calibration and what is still pending.

    Example: fineval calibrate report --lang zh --by business_type --output report.html
    """
    from calibration.writing import write_whole

    chosen = _format(format_, file, as_json=as_json)
    moment = options.moment("--as-of", as_of) if as_of else None
    with output.progress("Reporting"):
        made = calibration.report(
            as_of=moment, round=round_name, by=by or (), reference=reference, public=public, db=db
        )
        content = render(made, chosen, lang=lang)
    if file:
        write_whole(file, content)
        output.remark("saved", [str(file)])
    else:
        # Only the table is for the terminal's own encoding; the others are UTF-8 or binary files.
        typer.echo(content.decode() if chosen == "table" else content, nl=False)


def _format(asked: Format | None, file: Path | None, *, as_json: bool) -> Format:
    if as_json and asked not in (None, "json"):
        raise InputError(f"--json: it contradicts --format {asked}; give only one")
    chosen = "json" if as_json else asked
    if file is None:
        if chosen == "xlsx" and sys.stdout.isatty():
            raise InputError("--format xlsx: a terminal cannot show it; add --output report.xlsx")
        return chosen or "table"
    if not (chosen := chosen or _FORMAT_OF_SUFFIX.get(file.suffix.lower())):
        suffixes = ", ".join(_FORMAT_OF_SUFFIX)
        raise InputError(f"--output: {file} names no format; add --format, or end it in {suffixes}")
    return chosen
