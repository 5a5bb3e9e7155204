"""extract and factcheck."""

from dataclasses import replace
from pathlib import Path
from typing import Annotated, Any

from typer import Argument, Option, Typer

from calibration.commands import options, output
from calibration.commands.output import counted

app = Typer()

Answers = Annotated[
    Path, Argument(metavar="ANSWERS", help="A table of model, query, prompt, answer and case_id.")
]
Cases = Annotated[Path | None, Option("--cases", help="Read cases here, not from the ledger.")]
NoJudge = Annotated[bool, Option("--no-judge", help="Ask no model, even if one is configured.")]

_SUMMARY_SHOWN = (
    *("agent", "answers", "checked", "not_judged", "supported", "contradicted", "look_ahead"),
    *("unverifiable", "fact_errors", "logic_errors", "errors_per_1000_characters", "label"),
)


@app.command()
def extract(
    sheet: Answers,
    file: Annotated[
        Path | None, Option("--output", "-o", help="The predictions: .csv, .xlsx, .json or .jsonl.")
    ] = None,
    cases: Cases = None,
    overlay: options.Overlay = None,
    round_name: options.Round = None,
    no_judge: NoJudge = False,
    db: options.Db = None,
    as_json: options.Json = False,
) -> None:
    """Find the probability in each written answer.

    The unclear ones are listed for a person.

    Example: fineval calibrate extract answers.xlsx --cases library --output predictions.csv
    """
    from calibration.answers import extraction, files
    from calibration.answers.cases import find_cases
    from calibration.answers.judge import configured_judge
    from calibration.answers.sheet import read_answers
    from calibration.settings import load_settings
    from calibration.writing import write_whole

    settings = load_settings()
    files.check_outputs([file] if file else [], inputs=[sheet, cases, overlay])
    answers, notes = read_answers(sheet)
    known = find_cases(
        library=cases, overlay=overlay, round_name=round_name, db=db, settings=settings
    )
    output.remark("note", notes + known.notes(answers))
    with (
        configured_judge(settings.judge, wanted=not no_judge) as judge,
        output.progress("Reading") as progress,
    ):
        extracted = extraction.extract(answers, known, judge=judge, progress=progress)
    if file:
        write_whole(file, files.table_bytes(file, extraction.predictions_sheet(extracted)))
        if not all(answer.case_id for answer in answers):
            output.remark("note", [f"{file}: fill in each empty case_id before you register it"])

    rows = [one.fields() for one in extracted]
    unclear = [row for row in rows if row["probability"] is None]
    if as_json:
        output.print_json(rows)
    else:
        _print_rows(
            unclear if file else rows, "row", "case_id", "agent", "probability", "reason", "quote"
        )
        output.say(
            f"{counted(len(rows), 'answer')}: {len(rows) - len(unclear):,} with a probability,"
            f" {len(unclear):,} left for a person.{f' Wrote {file}.' if file else ''}"
        )
    output.finish(needs_attention=bool(unclear))


@app.command()
def factcheck(
    sheet: Answers,
    series: Annotated[Path | None, Option(help="The map of names to series: YAML or JSON.")] = None,
    claims: Annotated[Path | None, Option(help="Ready-made claims, which need no model.")] = None,
    as_of: Annotated[str | None, Option(help="For answers whose case and row give none.")] = None,
    file: Annotated[
        Path, Option("--output", "-o", help="Written both as .xlsx and as .json.")
    ] = Path("factcheck.xlsx"),
    verdicts: Annotated[
        Path | None, Option(help="Failures for gates.", show_default="OUTPUT-verdicts.csv")
    ] = None,
    cases: Cases = None,
    overlay: options.Overlay = None,
    round_name: options.Round = None,
    no_judge: NoJudge = False,
    db: options.Db = None,
    as_json: options.Json = False,
) -> None:
    """Check answers' figures and, with a judge, their reasoning.

    Example: fineval calibrate factcheck answers.xlsx --claims claims.csv --series series.yaml
    """
    from calibration.answers import files, results
    from calibration.answers.cases import find_cases
    from calibration.answers.claims import read_claims
    from calibration.answers.factcheck import factcheck as run_checks
    from calibration.answers.judge import configured_judge
    from calibration.answers.series import read_series_map
    from calibration.answers.sheet import read_answers
    from calibration.settings import load_settings
    from calibration.spreadsheets import xlsx_bytes
    from calibration.writing import write_whole

    settings = load_settings()
    series = series or settings.factcheck.series
    stem = file.with_suffix("") if file.suffix.lower() in (".xlsx", ".json") else file
    book, data = Path(f"{stem}.xlsx"), Path(f"{stem}.json")
    verdicts = verdicts or Path(f"{stem}-verdicts.csv")
    files.check_outputs([book, data, verdicts], inputs=[sheet, claims, series, cases, overlay])
    last_resort = options.moment("--as-of", as_of).date() if as_of else None
    answers, notes = read_answers(sheet)
    known = find_cases(
        library=cases, overlay=overlay, round_name=round_name, db=db, settings=settings
    )
    listed, claim_notes = read_claims(claims, answers) if claims else (None, [])
    output.remark("note", notes + known.notes(answers) + claim_notes)
    with (
        configured_judge(settings.judge, wanted=not no_judge) as judge,
        output.progress("Checking") as progress,
    ):
        result = run_checks(
            [replace(one, as_of=known.as_of(one) or last_resort) for one in answers],
            names=read_series_map(series) if series else None,
            claims=listed,
            judge=judge,
            sources=settings.sources,
            progress=progress,
        )
    document = results.document(result)
    failures, notes = results.verdicts_sheet(result)
    write_whole(book, xlsx_bytes(results.workbook(document)))
    write_whole(data, files.json_bytes(document))
    write_whole(verdicts, files.table_bytes(verdicts, failures))

    output.remark("note", notes if series else ["without --series, no figure was looked up"])
    output.remark("warning", result.warnings)
    if as_json:
        output.print_json(document)
    else:
        _print_rows(document["summary"], *_SUMMARY_SHOWN)
        output.say(f"Wrote {book}, {data} and {verdicts}. Review the verdicts before gates.")
    has_errors = any(answer["errors"] for answer in document["answers"])
    output.finish(needs_attention=has_errors or bool(result.warnings))


def _print_rows(rows: list[dict[str, Any]], *keys: str) -> None:
    """Columns that hold nothing are left out."""
    shown = [key for key in keys if any(row[key] is not None for row in rows)]
    if rows:
        output.print_table(shown, [[row[key] for key in shown] for row in rows])
