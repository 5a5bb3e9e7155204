"""Each kind of work beside its yardstick, in one run. Prints the table of docs/speed.md."""

import shutil
import sqlite3
import subprocess
import sys
import tempfile
import time
from collections.abc import Callable, Iterator
from contextlib import closing
from pathlib import Path

import pandas as pd

import calibration
from benchmarks import scoring_speed
from benchmarks.workloads import AGENTS, SERIES, write_library, write_predictions

Row = tuple[str, str, float, float, str, str]
"""The work, its yardstick, the seconds of each, the result and the target."""

# Run apart, so that its peak memory is its own. The imports are start-up, and are not timed.
REPORT = """
import re, sys, time, pathlib, calibration, calibration.reporting.building
from calibration.reporting import render
start = time.perf_counter()
render(calibration.report(db=sys.argv[1]), "json")
peak = re.search(r"VmHWM:\\s*(\\d+)", pathlib.Path("/proc/self/status").read_text())[1]
print(time.perf_counter() - start, peak)
"""


def seconds(work: Callable[[], object]) -> float:
    start = time.perf_counter()
    work()
    return time.perf_counter() - start


def best(work: Callable[[], object], runs: int) -> float:
    return min(seconds(work) for _ in range(runs))


def synced(folder: Path, events: int, *, still_open: bool = False) -> Path:
    library = write_library(folder, events, still_open=still_open)
    calibration.sync(library, db=folder / "synced.db")
    return folder / "synced.db"


def on_copy(db: Path, work: Callable[[Path], object], runs: int) -> float:
    """The best time of `work`, each run on a fresh copy, the last of which stays as work.db."""
    copies = (shutil.copyfile(db, db.with_name("work.db")) for _ in range(runs))
    return min(seconds(lambda copy=copy: work(copy)) for copy in copies)


def registering(db: Path) -> Row:
    file = write_predictions(db.with_name("predictions.csv"), 100_000 // AGENTS)
    ours = on_copy(db, lambda copy: calibration.register(file, backfill=True, db=copy), runs=5)
    with closing(sqlite3.connect(db.with_name("work.db"))) as connection:
        rows = connection.execute("SELECT * FROM prediction").fetchall()

    def insert(copy: Path) -> None:
        with closing(sqlite3.connect(copy)) as connection, connection:
            marks = ", ".join("?" * len(rows[0]))
            connection.executemany(f"INSERT INTO prediction VALUES ({marks})", rows)

    raw = on_copy(db, insert, runs=5)
    work = f"`register`, {len(rows):,} predictions from CSV"
    return work, "`sqlite3.executemany`", ours, raw, f"{ours / raw:.1f}×", "at most 5×"


def settling(small: Path, large: Path) -> Row:
    sweeps = []
    few, many = (
        on_copy(db, lambda copy: sweeps.append(calibration.settle(db=copy)), runs=2)
        for db in (small, large)
    )
    work = f"`settle`, {sweeps[-1].settled:,} events on {SERIES} series"
    result = f"{many / few:.1f}×, {sweeps[-1].fetches} fetches"
    return work, f"{sweeps[0].settled:,} events", many, few, result, "at most 12×, one fetch each"


def idling(db: Path) -> Row:
    waiting = calibration.settle(db=db).waiting
    empty = db.with_name("empty.db")
    calibration.Ledger(empty).close()
    full, none = (best(lambda one=one: calibration.settle(db=one), runs=30) for one in (db, empty))
    work = f"A sweep with nothing due, {waiting:,} open events"
    return work, "an empty ledger", full, none, f"{full / none:.1f}×", "at most 1.5×"


def reporting(db: Path) -> Row:
    file = write_predictions(db.with_name("predictions.csv"), 1_000_000 // AGENTS)
    count = calibration.register(file, backfill=True, db=db).registered
    runs = [subprocess.check_output([sys.executable, "-c", REPORT, db]).split() for _ in range(3)]
    ours, kilobytes = min(tuple(map(float, run)) for run in runs)
    with closing(sqlite3.connect(db)) as connection:
        raw = best(lambda: pd.read_sql("SELECT * FROM prediction", connection), runs=3)
    result = f"{ours / raw:.1f}×, {kilobytes / 2**20:.2f} GB"
    work = f"`report`, {count:,} predictions"
    return work, "`pandas.read_sql`", ours, raw, result, "at most 3×, under 1.5 GB"


def starting() -> Row:
    commands = (
        [Path(sys.executable).with_name("fineval"), "calibrate", "--help"],
        [sys.executable, "-c", "import typer"],
    )
    ours, bare = (best(lambda one=one: subprocess.check_output(one), runs=20) for one in commands)
    beside = '`python -c "import typer"`'
    return "`fineval calibrate --help`", beside, ours, bare, f"{ours / bare:.1f}×", "at most 4×"


def measure(folder: Path) -> Iterator[Row]:
    small, large = synced(folder / "small", 10_000), synced(folder / "large", 100_000)
    yield registering(small)
    yield settling(small, large)
    yield idling(synced(folder / "open", 100_000, still_open=True))
    yield reporting(large.with_name("work.db"))
    for work, beside, ours, theirs, target in scoring_speed.measure():
        yield work, beside, ours, theirs, f"{theirs / ours:.1f}× faster", target
    yield starting()


if __name__ == "__main__":
    print("| Work | Beside | Ours | Its | Result | Target |\n|---|---|---|---|---|---|")
    with tempfile.TemporaryDirectory() as scratch:
        for work, beside, ours, theirs, result, target in measure(Path(scratch)):
            times = f"{ours:.3g} s | {theirs:.3g} s"
            print(f"| {work} | {beside} | {times} | {result} | {target} |", flush=True)
