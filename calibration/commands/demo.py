"""demo."""

from itertools import count
from pathlib import Path
from typing import Annotated

from typer import Argument, Option, Typer, echo

import calibration
from calibration.commands import options, output
from calibration.reporting import Language, render

app = Typer()

_FOLDER = "fineval-demo"


@app.command()
def demo(
    folder: Annotated[
        Path | None, Argument(help="A new folder for its files.", show_default=_FOLDER)
    ] = None,
    lang: Annotated[Language, Option(help="The report's language.")] = "en",
    db: Annotated[str | None, Option("--db", help="Not used: the demo has its own ledger.")] = None,
    as_json: options.Json = False,
) -> None:
    """Do the whole job offline, on real prices, in a new folder.

    Example: fineval calibrate demo
    """
    from calibration import clock
    from calibration.demo.files import write_files

    folder = folder or _unused_folder()
    try:
        if folder.exists() and any(folder.iterdir()):
            raise calibration.InputError(f"{folder}: it is not empty; name a new folder")
        write_files(folder, clock.now().date())
    except OSError as error:
        raise calibration.InputError(f"{folder}: {error.strerror}; name another folder") from None
    settings = calibration.Settings.model_construct()  # The defaults, whatever the user has set.
    with output.progress("Running"), calibration.Ledger(folder / "fineval.db") as ledger:
        calibration.sync(folder / "library", db=ledger, settings=settings)
        calibration.register(folder / "history.csv", backfill=True, db=ledger, settings=settings)
        calibration.register(folder / "predictions.csv", db=ledger, settings=settings)
        calibration.settle(db=ledger, settings=settings)
        report = calibration.report(by=["series"], db=ledger, settings=settings)
    (folder / "report.html").write_bytes(render(report, "html", lang=lang))
    echo(render(report, "json" if as_json else "table", lang=lang))
    if not as_json:
        output.say(
            f"Open {folder / 'report.html'} in a browser. The cases, facts and predictions are",
            "beside it, to copy. To see why an event settled as it did:",
            f"  fineval calibrate show SP500-2008Q4 --db {folder / 'fineval.db'}",
        )


def _unused_folder() -> Path:
    """An earlier demo's folder may have become someone's work."""
    names = (_FOLDER if number == 1 else f"{_FOLDER}-{number}" for number in count(1))
    return next(Path(name) for name in names if not Path(name).exists())
