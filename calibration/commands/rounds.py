"""round open and round list."""

from pathlib import Path
from typing import Annotated, Literal

from typer import Argument, Option, Typer

from calibration.commands import options, output
from calibration.commands.output import counted
from calibration.errors import InputError

app = Typer(name="round", no_args_is_help=True)


@app.callback()
def round_() -> None:
    """Fix a run's cases, as_of and deadline beforehand.

    Example: fineval calibrate round open 2027Q1 --cases library --as-of 2027-01-04
    """


@app.command("open")
def open_(
    name: Annotated[str, Argument(help="Such as 2027Q1.")],
    cases: Annotated[Path, Option(help="The case library.")],
    as_of: Annotated[str, Option(help="The day from which the round's windows run.")],
    closes_at: Annotated[
        str | None,
        Option("--closes-at", "--deadline", help="When predictions close; a date's beginning."),
    ] = None,
    axis: Annotated[
        list[str] | None, Option(help="Only cases with AXIS=VALUE; repeatable.")
    ] = None,
    risk: Annotated[Literal["high", "routine"] | None, Option(help="Only such cases.")] = None,
    held_out: Annotated[bool | None, Option(help="Only held-out cases, or only others.")] = None,
    regression: Annotated[bool, Option("--regression", help="Take deprecated cases too.")] = False,
    overlay: options.Overlay = None,
    db: options.Db = None,
    as_json: options.Json = False,
) -> None:
    """Open a round, with new events for the cases whose windows are relative.

    Example: fineval calibrate round open 2027Q1 --cases library --as-of 2027-01-04 --held-out
    """
    from calibration import rounds, syncing, workspace
    from calibration.settings import load_settings

    axes: dict[str, list[str]] = {}
    for pair in axis or []:
        key, equals, value = pair.partition("=")
        if not equals:
            raise InputError(f"--axis: {pair} has no value; write it as business_type=credit")
        axes.setdefault(key.strip(), []).append(value.strip())
    plan = rounds.Plan(
        name,
        as_of=options.moment("--as-of", as_of).date(),
        deadline=options.moment("--closes-at", closes_at) if closes_at else None,
        selection=rounds.Selection(axes, risk, held_out, regression),
    )
    library, settings = syncing.sound_library(cases, overlay), load_settings()
    opened, notes = workspace.write(
        db,
        settings,
        "round",
        lambda batch: rounds.open_round(batch, plan, library, settings.standing),
    )
    output.remark("note", notes)
    if as_json:
        output.print_json(opened)
    else:
        size = f"{counted(len(opened['cases']), 'case')} and {counted(opened['events'], 'event')}"
        output.say(f"Opened round {name} as of {opened['as_of']}, with {size}.")


@app.command("list")
def list_(db: options.Db = None, as_json: options.Json = False) -> None:
    """List the rounds.

    Example: fineval calibrate round list
    """
    from calibration import clock, rounds, workspace

    with workspace.opened(db, absent="warn") as (ledger, _), ledger.read() as view:
        found = rounds.list_rounds(view)
    if as_json:
        output.print_json(found)
        return
    output.print_table(
        ("round", "as of", "cases", "events", "closes by"),
        (
            (
                one["name"],
                one["as_of"],
                len(one["cases"]),
                one["events"],
                one["closes_at"] and clock.shown(one["closes_at"]),
            )
            for one in found
        ),
    )
