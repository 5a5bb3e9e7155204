"""Opens the ledger that a caller, or else the settings, name."""

import logging
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from datetime import datetime
from pathlib import Path
from typing import Literal, TypeVar

from calibration import clock
from calibration.errors import InputError
from calibration.ledger import Batch, Ledger, View, cases, history
from calibration.settings import Settings, load_settings

log = logging.getLogger(__name__)

T = TypeVar("T")
Db = str | Path | Ledger | None
"""A SQLite file, a PostgreSQL URL, an open ledger, or None for the one in the settings."""


@contextmanager
def opened(
    db: Db,
    settings: Settings | None = None,
    *,
    absent: Literal["create", "empty", "warn", "refuse"],
) -> Iterator[tuple[Ledger, Settings]]:
    """`absent` says what to do where the ledger's file does not exist."""
    settings = settings or load_settings()
    if isinstance(db, Ledger):
        yield db, settings
        return
    with Ledger(db or settings.db, create=absent == "create") as ledger:
        if absent == "refuse" and not ledger.exists:
            raise InputError(f"{ledger.name}: there is no ledger here; check --db")
        if absent == "warn" and not ledger.exists:
            log.warning("there is no ledger at %s yet, so it reads as empty", ledger.name)
        yield ledger, settings


@contextmanager
def reportable(ledger: Ledger, settings: Settings, as_of: datetime | None) -> Iterator[View]:
    """The ledger now or at `as_of` (in UTC, unless it has a zone), as it can be seen again."""
    # Under the lock, every batch stamped by now is complete.
    with ledger.write("policy") as batch:
        if as_of is None:
            cases.put_in_force(batch, settings.standing)
        now = history.present(batch)
    moment = clock.in_zone(as_of, "UTC") if as_of else now
    if moment > now:
        raise InputError(f"--as-of: {moment} is in the future; give a past time, or none")
    with ledger.read(moment) as view:
        yield view


def write(
    db: Db, settings: Settings, kind: str, work: Callable[[Batch], T], *, dry_run: bool = False
) -> T:
    """Do `work` in one batch. A new file is made only once the work is known to succeed."""
    with opened(db, settings, absent="empty") as (ledger, _):
        with ledger.write(kind, dry_run=dry_run) as batch:
            cases.put_in_force(batch, settings.standing)
            result = work(batch)
        if ledger.exists or dry_run:
            return result
    with opened(db, settings, absent="create") as (ledger, _):
        return write(ledger, settings, kind, work)
