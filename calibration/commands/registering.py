"""sync, register and gates."""

from pathlib import Path
from typing import Annotated

from typer import Argument, Option, Typer

import calibration
from calibration.commands import options, output
from calibration.commands.output import counted

app = Typer()

DryRun = Annotated[bool, Option("--dry-run", help="Check everything and write nothing.")]
SkipInvalid = Annotated[bool, Option("--skip-invalid", help="Take the good rows; list the bad.")]
Text = str | None


@app.command()
def sync(
    library: options.Library,
    overlay: options.Overlay = None,
    reason: Annotated[str, Option(help="Why cases changed; kept with new versions.")] = "",
    db: options.Db = None,
    as_json: options.Json = False,
) -> None:
    """Take a case library into the ledger.

    Example: fineval calibrate sync library
    """
    with output.progress("Syncing"):
        synced = calibration.sync(library, overlay=overlay, reason=reason, db=db)
    output.remark("note", synced.notes)
    if as_json:
        output.print_json(synced)
    else:
        _print_synced(synced)


@app.command()
def register(
    files: Annotated[list[Path] | None, Argument(help="CSV, TSV, XLSX, JSON or JSONL.")] = None,
    cases: options.Cases = None,
    overlay: options.Overlay = None,
    round_name: options.Round = None,
    backfill: Annotated[bool, Option("--backfill", help="Admit history by its made_at.")] = False,
    regression: Annotated[bool, Option("--regression", help="Allow deprecated cases.")] = False,
    dry_run: DryRun = False,
    skip_invalid: SkipInvalid = False,
    case_id: Annotated[Text, Option("--case-id", "--case", help="For one prediction.")] = None,
    event_id: Annotated[Text, Option("--event-id", "--event", help="Among several.")] = None,
    agent: Annotated[Text, Option("--agent", "--model", help="The system under test.")] = None,
    agent_version: Annotated[Text, Option(help="Its version.")] = None,
    run_id: Annotated[Text, Option(help="The run.")] = None,
    trial: Annotated[Text, Option(help="The repeat.")] = None,
    variant: Annotated[Text, Option(help="The profile or adversarial variant.")] = None,
    probability: Annotated[Text, Option(help="0 to 1, or 70%.")] = None,
    probabilities: Annotated[Text, Option(help='For buckets: {"low": 0.3, "high": 0.7}.')] = None,
    quantiles: Annotated[Text, Option(help='For a value: {"0.1": 60, "0.9": 90}.')] = None,
    made_at: Annotated[Text, Option(help="When it was made; it counts with --backfill.")] = None,
    hard_gate: Annotated[Text, Option(help="pass or fail, on all of the case's gates.")] = None,
    db: options.Db = None,
    as_json: options.Json = False,
) -> None:
    """Register predictions, from files or from flags.

    A file goes in whole or not at all.

    \b
    Example: fineval calibrate register predictions.csv --cases library
             fineval calibrate register --case OIL-001 --agent analyst --probability 35%
    """
    flags = {
        **{"case_id": case_id, "event_id": event_id, "agent": agent},
        **{"agent_version": agent_version, "run_id": run_id, "trial": trial, "variant": variant},
        **{"probability": probability, "probabilities": probabilities, "quantiles": quantiles},
        **{"made_at": made_at, "hard_gate": hard_gate},
    }
    row = {column: value for column, value in flags.items() if value is not None}
    if bool(files) == bool(row):
        raise calibration.InputError(
            "register: give either files, or one prediction with --case, --agent and --probability"
        )
    with output.progress("Registering"):
        receipt = calibration.register(
            *(files or []),
            *([[row]] if row else []),
            cases=cases,
            overlay=overlay,
            round=round_name,
            backfill=backfill,
            regression=regression,
            dry_run=dry_run,
            skip_invalid=skip_invalid,
            db=db,
        )
    _print_receipt(receipt, "prediction", as_json=as_json)


@app.command()
def gates(
    files: Annotated[list[Path], Argument(help="Tables of case_id, agent, gate and verdict.")],
    cases: options.Cases = None,
    overlay: options.Overlay = None,
    round_name: options.Round = None,
    dry_run: DryRun = False,
    skip_invalid: SkipInvalid = False,
    db: options.Db = None,
    as_json: options.Json = False,
) -> None:
    """Take in hard-gate verdicts, on any case of the library.

    Example: fineval calibrate gates verdicts.csv
    """
    receipt = calibration.gates(
        *files,
        cases=cases,
        overlay=overlay,
        round=round_name,
        dry_run=dry_run,
        skip_invalid=skip_invalid,
        db=db,
    )
    _print_receipt(receipt, "verdict", as_json=as_json)


def _print_synced(synced: "calibration.Synced") -> None:
    output.say(
        f"{counted(synced.cases, 'case')}: {synced.added:,} new, {len(synced.new_versions):,} in a "
        f"new version, {synced.relabelled:,} relabelled; "
        f"{counted(synced.events_added, 'new event')}.",
        *(f"  {case_id}: {reason}" for case_id, reason in synced.new_versions.items()),
    )


def _print_receipt(receipt: "calibration.Receipt", noun: str, *, as_json: bool) -> None:
    output.remark("note", receipt.library.notes if receipt.library else [])
    output.remark("warning", receipt.warnings)
    output.remark("skipped", receipt.skipped)
    if as_json:
        output.print_json(receipt)
    else:
        if receipt.library:
            _print_synced(receipt.library)
        verb = "Dry run, nothing written: would register" if receipt.dry_run else "Registered"
        output.say(
            f"{verb} {counted(receipt.registered, noun)}; {receipt.duplicates:,} already there, "
            f"{len(receipt.skipped):,} skipped."
        )
    output.finish(needs_attention=bool(receipt.skipped))
