"""check and schema."""

from itertools import groupby
from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Any

from typer import Option, Typer

from calibration.commands import options, output
from calibration.commands.output import counted

if TYPE_CHECKING:
    from calibration.library.coverage import Cell, Matrix

app = Typer()

_SHOWN_OF_A_KIND = 20


@app.command()
def check(
    folder: options.Library,
    overlay: options.Overlay = None,
    coverage: Annotated[
        bool, Option("--coverage", help="Count cases by dimension, component, capability and axis.")
    ] = False,
    targets: Annotated[
        Path | None, Option(help="The cases wanted in each cell.", show_default="two a cell")
    ] = None,
    matrix: Annotated[
        tuple[str, str] | None, Option(metavar="AXIS AXIS", help="Count cases by two axes.")
    ] = None,
    explicit_lifecycle: Annotated[
        bool, Option("--require-explicit-lifecycle", help="Every case must state its lifecycle.")
    ] = False,
    probe: Annotated[
        bool, Option("--probe", help="Ask each source now; show its latest value beside the rule.")
    ] = False,
    db: options.Db = None,
    as_json: options.Json = False,
) -> None:
    """Find every fault in a case library. It writes nothing, and opens no ledger.

    Example: fineval calibrate check library --coverage --matrix business_type task_type
    """
    from calibration import clock
    from calibration.library import read_library
    from calibration.library.checking import find_faults, find_warnings
    from calibration.library.coverage import Coverage, Targets, read_targets

    now = clock.now()
    library = read_library(folder, today=now.date(), overlay=overlay)
    warnings = find_warnings(library, now.date())
    result: dict[str, Any] = {
        "cases": len(library.entries),
        "events": sum(len(entry.case.calibration_event) for entry in library.entries),
        "faults": find_faults(library, explicit_lifecycle=explicit_lifecycle),
        "warnings": [line for lines in warnings.values() for line in lines],
        "notes": library.notes,
    }
    cells, table = None, None
    if coverage or targets or matrix:
        counts = Coverage(library, read_targets(targets) if targets else Targets())
        cells, table = counts.cells(), matrix and counts.matrix(*matrix)
        result["coverage"] = [cell._asdict() for cell in cells]
        result |= {"matrix": table._asdict()} if table else {}
    if probe:
        from calibration import probing
        from calibration.settings import load_settings

        with output.progress("Asking the sources"):
            result["probes"] = probing.probe(library, load_settings().sources, now)
    failed = sum(row["status"] == "failed" for row in result.get("probes", []))
    if as_json:
        output.print_json(result)
    else:
        output.remark("note", _folded(library.notes))
        if cells is not None:
            _print_coverage(cells, table)
        if probe:
            _print_probes(result["probes"])
        _print_findings(result, warnings, failed)
    output.finish(needs_attention=bool(result["faults"] or failed))


@app.command()
def schema(db: options.Db = None, as_json: options.Json = False) -> None:
    """Print the JSON Schema of a case, for editors.

    Example: fineval calibrate schema > case.schema.json
    """
    from calibration.library.schema import case_schema

    output.print_json(case_schema())


def _folded(lines: list[str]) -> list[str]:
    more = len(lines) - _SHOWN_OF_A_KIND
    rest = [f"and {more:,} more like these, which --json lists"] if more > 0 else []
    return lines[:_SHOWN_OF_A_KIND] + rest


def _print_findings(result: dict[str, Any], warnings: dict[str, list[str]], failed: int) -> None:
    output.say(*(f"warning: {line}" for lines in warnings.values() for line in _folded(lines)))
    output.say(*(f"fault: {line}" for line in result["faults"]))
    found = [counted(len(result["faults"]), "fault"), counted(len(result["warnings"]), "warning")]
    found += [counted(failed, "failed probe")] if "probes" in result else []
    size = f"{counted(result['cases'], 'case')} and {counted(result['events'], 'event')}"
    output.say(f"{size}: {', '.join(found)}.")


def _print_coverage(cells: list["Cell"], matrix: "Matrix | None") -> None:
    for group, members in groupby(cells, lambda cell: cell.group):
        rows = [
            (one.value, one.cases, one.target, max(one.target - one.cases, 0)) for one in members
        ]
        met = sum(not short for *_, short in rows)
        output.say(f"{group}: {met} of {counted(len(rows), 'cell')} on target")
        output.print_table(
            ("", "value", "cases", "target", "short by"),
            (("", *row, short or None) for *row, short in rows),
        )
        output.say("")
    if not cells:
        output.say("No case in use has a dimension, component, capability or axis to count.", "")
    if matrix:
        output.print_table(
            (" \\ ".join(matrix.axes), *matrix.columns),
            ((row, *counts) for row, counts in zip(matrix.rows, matrix.cases, strict=True)),
        )
        output.say("")


def _print_probes(probes: list[dict[str, Any]]) -> None:
    from calibration.commands.events import name_of

    def remark(row: dict[str, Any]) -> str | None:
        return f"failed: {row['reason']}" if row["status"] == "failed" else row["reason"]

    output.print_table(
        ("event", "source", "rule", "latest", "on", ""),
        (
            (name_of(row), row["source"], row["rule"], row["value"], row["day"], remark(row))
            for row in probes
        ),
    )
    output.say("")
