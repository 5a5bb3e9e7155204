"""Opens a ledger, creating or migrating it as needed."""

from collections.abc import Iterator
from contextlib import contextmanager
from datetime import datetime
from pathlib import Path
from typing import Self

from sqlalchemy import URL, Connection

from calibration import clock
from calibration.ledger import engines, formats
from calibration.ledger.batches import Batch, View


class Ledger:
    """An open ledger, safe to share between threads.

    Without `create`, a SQLite file that does not exist reads as empty and is not made.
    """

    def __init__(self, db: str | Path, *, create: bool = True) -> None:
        url = engines.ledger_url(db)
        file = engines.sqlite_file(url)
        self.name = engines.shown_url(url)
        self.exists = create or file is None or (file.exists() and file.stat().st_size > 0)
        self.engine = engines.connect(url if self.exists else URL.create("sqlite"))
        try:
            formats.bring_up_to_date(self.engine)
        except BaseException:
            self.close()
            raise

    @contextmanager
    def read(self, as_of: datetime | None = None) -> Iterator[View]:
        with engines.transaction(self.engine, "read") as connection:
            yield View(connection, as_of or clock.now(), past=as_of is not None)

    @contextmanager
    def write(self, kind: str, *, dry_run: bool = False) -> Iterator[Batch]:
        """One batch, written whole or not at all. Its time is read once the lock is held."""
        with engines.transaction(self.engine, "chain") as connection:
            batch = Batch(connection, clock.now(), kind)
            yield batch
            if dry_run:
                connection.rollback()
            else:
                batch.seal()

    @contextmanager
    def scratch(self) -> Iterator[Connection]:
        """A transaction on the tables outside the chain."""
        with engines.transaction(self.engine, "queue") as connection:
            yield connection

    def close(self) -> None:
        self.engine.dispose()

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *exception: object) -> None:
        self.close()
