"""The Python API. The commands and the HTTP routes call it too.

Every function takes `db` (a SQLite file, a PostgreSQL URL or an open `Ledger`) and `settings`;
both default to `fineval.toml` and the `FINEVAL_…` variables. Refused input raises `InputError`.
"""

from collections.abc import Callable, Iterable, Mapping, Sequence
from dataclasses import replace
from datetime import datetime
from pathlib import Path
from typing import TYPE_CHECKING, Any, TypeVar

from calibration import audit, clock, lookup, syncing
from calibration.audit import Verified
from calibration.errors import InputError
from calibration.intake import Intake, read_predictions, read_verdicts
from calibration.ledger import Batch, Ledger
from calibration.library import Library
from calibration.registration import Admission, Receipt, register_predictions, register_verdicts
from calibration.reporting.model import Report
from calibration.settings import Settings, load_settings
from calibration.settlement.sweep import Progress, Swept, sweep
from calibration.syncing import Synced
from calibration.values import Status
from calibration.workspace import Db, opened, reportable, write
from fact_sources.http import Http

if TYPE_CHECKING:
    from pandas import DataFrame

__all__ = ["Ledger", "Receipt", "Report", "Settings", "Swept", "Synced", "Verified"]
__all__ += ["events", "gates", "register", "report", "scores", "settle", "sync", "verify"]

Row = TypeVar("Row")
Rows = Iterable[Mapping[str, Any]]


def sync(
    cases: str | Path,
    *,
    overlay: str | Path | None = None,
    reason: str = "",
    db: Db = None,
    settings: Settings | None = None,
) -> Synced:
    """Take a case library in. `reason` is recorded with each case that gets a new version."""
    library = syncing.sound_library(cases, overlay)
    settings = settings or load_settings()
    return write(db, settings, "sync", lambda batch: syncing.sync(batch, library, reason=reason))


def register(
    *tables: "str | Path | Rows | DataFrame",
    cases: str | Path | None = None,
    overlay: str | Path | None = None,
    round: str | None = None,
    backfill: bool = False,
    regression: bool = False,
    dry_run: bool = False,
    skip_invalid: bool = False,
    db: Db = None,
    settings: Settings | None = None,
) -> Receipt:
    """Sync `cases`, then register predictions: all of them or, unless `skip_invalid`, none."""
    settings = settings or load_settings()
    admission = Admission(settings.standing.stale_days, round or "", backfill, regression)
    work = _admitting(
        _read(tables, read_predictions),
        lambda batch, rows: register_predictions(batch, rows, admission),
        library=_library(cases, overlay),
        skip_invalid=skip_invalid,
    )
    return replace(write(db, settings, "register", work, dry_run=dry_run), dry_run=dry_run)


def gates(
    *tables: "str | Path | Rows | DataFrame",
    cases: str | Path | None = None,
    overlay: str | Path | None = None,
    round: str | None = None,
    dry_run: bool = False,
    skip_invalid: bool = False,
    db: Db = None,
    settings: Settings | None = None,
) -> Receipt:
    """Sync `cases`, then take in gate verdicts: all of them or, unless `skip_invalid`, none."""
    work = _admitting(
        _read(tables, read_verdicts),
        lambda batch, rows: register_verdicts(batch, rows, round or ""),
        library=_library(cases, overlay),
        skip_invalid=skip_invalid,
    )
    receipt = write(db, settings or load_settings(), "gates", work, dry_run=dry_run)
    return replace(receipt, dry_run=dry_run)


def settle(
    *, progress: Progress | None = None, db: Db = None, settings: Settings | None = None
) -> Swept:
    """Try every event that is due, once."""
    with opened(db, settings, absent="warn") as (ledger, settings), Http() as http:
        return sweep(ledger, settings, http, progress=progress)


def events(
    *,
    status: Status | None = None,
    round: str | None = None,
    db: Db = None,
    settings: Settings | None = None,
) -> list[dict[str, Any]]:
    """Each event's status, outcome and reason."""
    with opened(db, settings, absent="warn") as (ledger, _), ledger.read() as view:
        return lookup.list_events(view, status=status, round_name=round)


def verify(
    *, checkpoint: str | None = None, db: Db = None, settings: Settings | None = None
) -> Verified:
    """Check the hash chain and replay every automatic settlement, offline."""
    with opened(db, settings, absent="refuse") as (ledger, _), ledger.read() as view:
        return audit.verify(view, checkpoint)


def report(
    *,
    as_of: datetime | None = None,
    round: str | None = None,
    by: Sequence[str] = (),
    reference: str | None = None,
    public: bool = False,
    db: Db = None,
    settings: Settings | None = None,
) -> Report:
    """The report as it stands now, or as it stood at `as_of` (in UTC, unless it has a zone)."""
    from calibration.reporting.building import build_report  # It loads pandas and SciPy.

    with (
        opened(db, settings, absent="warn") as (ledger, settings),
        reportable(ledger, settings, as_of) as view,
    ):
        return build_report(view, round_name=round, by=by, reference=reference, public=public)


def scores(
    *,
    as_of: datetime | None = None,
    round: str | None = None,
    db: Db = None,
    settings: Settings | None = None,
) -> "DataFrame":
    """One row per agent: its standing, counts and scores."""
    return report(as_of=as_of, round=round, db=db, settings=settings).scores()


def _library(cases: str | Path | None, overlay: str | Path | None) -> Library | None:
    if overlay and not cases:
        raise InputError("--overlay: it is merged over a library; give that with --cases")
    return syncing.sound_library(cases, overlay) if cases else None


def _read(tables: Sequence[Any], reader: Callable[[Path | Rows], Intake[Row]]) -> Intake[Row]:
    whole = Intake[Row]([], [], [])
    for table in tables:
        if isinstance(table, str | Path):
            part = reader(Path(table))
        else:
            part = reader(table.to_dict("records") if hasattr(table, "to_dict") else table)
        whole = Intake(whole.rows + part.rows, whole.faults + part.faults, whole.notes + part.notes)
    return whole


def _admitting(
    intake: Intake[Row],
    admit: Callable[[Batch, list[Row]], Receipt],
    *,
    library: Library | None,
    skip_invalid: bool,
) -> Callable[[Batch], Receipt]:
    def work(batch: Batch) -> Receipt:
        synced = syncing.sync(batch, library) if library else None
        receipt = admit(batch, intake.rows)
        if (skipped := intake.faults + receipt.skipped) and not skip_invalid:
            raise InputError(*skipped)
        return replace(
            receipt,
            skipped=skipped,
            warnings=intake.notes + receipt.warnings,
            recorded_at=clock.stamp(batch.now),
            library=synced,
        )

    return work
