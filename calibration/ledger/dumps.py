"""Whole tables of records, for export."""

from typing import Any

from sqlalchemy import select

from calibration.ledger import history, tables
from calibration.ledger.batches import View


def records(view: View, table: str) -> list[dict[str, Any]]:
    """Every record of a chained table, oldest first, with the time of its batch."""
    times = history.recorded_times(view)
    rows = view.rows(tables.metadata.tables[table])
    return [row._asdict() | {"recorded_at": times[row.batch_id]} for row in rows]


def batches(view: View) -> list[dict[str, Any]]:
    batch = tables.batch.c
    links = select(batch.id, batch.kind, batch.recorded_at, batch.previous, batch.digest)
    rows = view.connection.execute(links.where(batch.id <= view.head_id).order_by(batch.id))
    return [row._asdict() for row in rows]
