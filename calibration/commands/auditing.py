"""verify, checkpoint, backup and restore."""

from dataclasses import asdict
from pathlib import Path
from typing import TYPE_CHECKING, Annotated

from typer import Argument, Option, Typer

import calibration
from calibration.commands import options, output
from calibration.commands.output import counted

if TYPE_CHECKING:
    from calibration.ledger import View

app = Typer()


@app.command()
def verify(
    checkpoint: Annotated[
        str | None, Option(help="A digest that checkpoint printed, or a file of them.")
    ] = None,
    db: options.Db = None,
    as_json: options.Json = False,
) -> None:
    """Check the hash chain, and replay the settlements offline.

    Exits 1, naming each record, if any was edited or removed.

    Example: fineval calibrate verify --checkpoint checkpoint.txt
    """
    from fact_sources.tables import TableError, decode, read_bytes

    if checkpoint and Path(checkpoint).is_file():
        try:
            checkpoint = decode(read_bytes(Path(checkpoint), name="it"))
        except TableError as error:
            raise calibration.InputError(f"--checkpoint: {error}") from None
    with output.progress("Verifying"):
        found = calibration.verify(checkpoint=checkpoint, db=db)
    output.remark("warning", found.warnings)
    if as_json:
        output.print_json({"ok": found.ok} | asdict(found))
    elif found.ok:
        replayed = counted(found.replayed, "settlement")
        output.say(
            f"The chain is whole up to batch {found.batches}, and {replayed} replayed alike."
        )
    else:
        output.say(*(f"Tampered with: {line}" for line in found.tampered))
        output.say(*(f"Computed differently today: {line}" for line in found.computed_differently))
    output.finish(needs_attention=not found.ok)


@app.command()
def checkpoint(db: options.Db = None, as_json: options.Json = False) -> None:
    """Print the ledger's head digest, to keep somewhere else.

    Example: fineval calibrate checkpoint > checkpoint.txt
    """
    from calibration import workspace

    with workspace.opened(db, absent="refuse") as (ledger, _), ledger.read() as view:
        _print_head(view, "", as_json=as_json)


@app.command()
def backup(
    file: Annotated[Path, Argument(help="A new file. The backup is itself a SQLite ledger.")],
    db: options.Db = None,
    as_json: options.Json = False,
) -> None:
    """Copy the ledger as it is at one moment. It is safe while serving.

    Example: fineval calibrate backup ledger-copy.db
    """
    from calibration import workspace
    from calibration.ledger.formats import back_up

    with workspace.opened(db, absent="refuse") as (ledger, _), ledger.read() as view:
        with output.progress("Copying"):
            back_up(view.connection, file)
        _print_head(view, f"Wrote {file}, with the head digest ", as_json=as_json)


@app.command()
def restore(
    file: Annotated[Path, Argument(help="A backup, or any SQLite ledger.")],
    db: options.Db = None,
    as_json: options.Json = False,
) -> None:
    """Load a backup into a new SQLite or PostgreSQL ledger.

    Example: fineval calibrate restore ledger-copy.db --db postgresql://fineval@localhost/fineval
    """
    from calibration import workspace
    from calibration.ledger import formats
    from calibration.settings import load_settings

    with output.progress("Copying"):
        formats.restore(file, db or load_settings().db)
    with workspace.opened(db, absent="refuse") as (ledger, _), ledger.read() as view:
        _print_head(view, f"Restored {ledger.name}, with the head digest ", as_json=as_json)


def _print_head(view: "View", lead: str, *, as_json: bool) -> None:
    if as_json:
        output.print_json({"batch": view.head_id, "digest": view.head_digest})
    else:
        output.say(lead + view.head_digest)
