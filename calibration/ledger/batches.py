"""A view of the ledger up to one batch, and the batch being added to it."""

import json
from collections.abc import Collection, Iterator, Mapping, Sequence
from datetime import datetime
from typing import Any

from sqlalchemy import Connection, Select, Table, func, select

from calibration import clock
from calibration.ledger import hashing, tables
from calibration.ledger.engines import insert_rows

_MAX_BOUND_VALUES = 10_000


def slices(values: Collection[Any]) -> Iterator[list[Any]]:
    """The values in ascending lists that are short enough for one IN clause."""
    ordered = sorted(values)
    for start in range(0, len(ordered), _MAX_BOUND_VALUES):
        yield ordered[start : start + _MAX_BOUND_VALUES]


class View:
    """The ledger as it stood at `now`."""

    def __init__(self, connection: Connection, now: datetime, *, past: bool = False) -> None:
        self.connection, self.now = connection, now
        links = select(tables.batch.c.id, tables.batch.c.digest)
        if past:
            links = links.where(tables.batch.c.recorded_at <= clock.stamp(now))
        head = connection.execute(links.order_by(tables.batch.c.id.desc()).limit(1)).first()
        self.head_id: int = head.id if head else 0
        self.head_digest: str = head.digest if head else hashing.GENESIS
        self._last_visible = self.head_id

    def select(self, table: Table, *columns: str) -> Select[*tuple[Any, ...]]:
        """The table's records in this view, oldest first."""
        chosen = [table.c[name] for name in columns] or list(table.c)
        return select(*chosen).where(table.c.batch_id <= self._last_visible).order_by(table.c.id)

    def rows(
        self, table: Table, *columns: str, having: tuple[str, Collection[Any] | None] = ("id", None)
    ) -> Iterator[Any]:
        """`having` is a column and the values wanted in it; None stands for all."""
        query, (column, values) = self.select(table, *columns), having
        if values is None:
            yield from self.connection.execute(query).all()
            return
        for some in slices(values):
            yield from self.connection.execute(query.where(table.c[column].in_(some))).all()


class Batch(View):
    """Adds records under one time stamp, and sees them as it goes."""

    def __init__(self, connection: Connection, now: datetime, kind: str) -> None:
        super().__init__(connection, now)
        self.kind, self.id = kind, self.head_id + 1
        self._last_visible = self.id
        self._parts: list[dict[str, Any]] = []
        self._marks = bytearray()

    def append(self, table: Table, records: Sequence[Mapping[str, Any]]) -> range:
        """Returns the new records' ids. A column that is not given is NULL."""
        columns = [column.name for column in table.c if column.name not in ("id", "batch_id")]
        return self.append_rows(table, columns, [tuple(map(one.get, columns)) for one in records])

    def append_rows(
        self, table: Table, columns: Sequence[str], values: Sequence[tuple[Any, ...]]
    ) -> range:
        if not values:
            return range(0)
        first = (self.connection.scalar(select(func.max(table.c.id))) or 0) + 1
        names = ["id", "batch_id", *columns]
        rows = [(number, self.id, *row) for number, row in enumerate(values, start=first)]
        insert_rows(self.connection, table, names, rows)
        if table is tables.blob:
            names, rows = names[:-1], [row[:-1] for row in rows]  # Its digest stands for it.
        lines = hashing.record_lines(rows)
        self._marks += hashing.line_marks(lines)
        # The columns are named, so that a later format can add some and still verify these.
        part = {"table": table.name, "columns": names, "first": first, "count": len(rows)}
        self._parts.append(part | {"digest": hashing.lines_digest(lines)})
        return range(first, first + len(rows))

    def seal(self) -> None:
        if not self._parts:
            return
        link = (
            self.id,
            self.kind,
            clock.stamp(self.now),
            self.head_digest,
            json.dumps(self._parts),
        )
        row = (*link, hashing.link_digest(*link), bytes(self._marks))
        insert_rows(self.connection, tables.batch, tables.batch.c.keys(), [row])
