"""Opens the ledger that a caller, or else the settings, name."""

import logging
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import Literal, TypeVar

from calibration.errors import InputError
from calibration.ledger import Batch, Ledger, cases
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
