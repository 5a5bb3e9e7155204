"""Checks that the records are the ones that the hash chain was made from."""

import json
from collections.abc import Iterator
from typing import Any

from sqlalchemy import select

from calibration.ledger import blobs, hashing, tables
from calibration.ledger.batches import View


def digests(view: View) -> dict[str, int]:
    """The number of the batch that each link's digest belongs to."""
    rows = view.connection.execute(select(tables.batch.c.digest, tables.batch.c.id))
    return dict(rows.all())


def breaks(view: View) -> Iterator[str]:
    """Names every record that was edited, removed or slipped in."""
    previous, expected_id = hashing.GENESIS, 1
    covered: dict[str, list[range]] = {table.name: [] for table in tables.CHAINED}
    for link in view.connection.execute(select(tables.batch).order_by(tables.batch.c.id)).all():
        if link.id != expected_id:
            yield f"batch {expected_id} was removed"
        elif link.previous != previous:
            yield f"batch {link.id} does not follow batch {link.id - 1}: one of them was rewritten"
        previous, expected_id = link.digest, link.id + 1
        if hashing.link_digest(*link[:5]) != link.digest:
            yield f"batch {link.id} was edited"
            continue
        marks = link.marks
        for part in json.loads(link.contents):
            ids = range(part["first"], part["first"] + part["count"])
            covered[part["table"]].append(ids)
            yield from _changed(view, part, ids, marks, link.id)
            marks = marks[len(ids) * hashing.MARK_BYTES :]
    for table in tables.CHAINED:
        chained = {record_id for ids in covered[table.name] for record_id in ids}
        for record_id in view.connection.scalars(select(table.c.id)):
            if record_id not in chained:
                yield f"{table.name} {record_id} is in no batch of the chain"
    for record_id, digest in view.rows(tables.blob, "id", "digest"):
        try:
            blobs.load(view, digest)
        except LookupError:
            yield f"blob {record_id} was edited: it is no longer the evidence {digest}"


def _changed(
    view: View, part: dict[str, Any], ids: range, marks: bytes, batch_id: int
) -> Iterator[str]:
    table = tables.metadata.tables[part["table"]]
    columns = [table.c[name] for name in part["columns"]]
    query = select(*columns).where(table.c.id.between(ids[0], ids[-1])).order_by(table.c.id)
    rows = view.connection.execute(query).all()
    lines = hashing.record_lines([tuple(row) for row in rows])
    if hashing.lines_digest(lines) == part["digest"]:
        return
    found = {row.id: line for row, line in zip(rows, lines, strict=True)}
    named = False
    for index, record_id in enumerate(ids):
        mark = marks[index * hashing.MARK_BYTES : (index + 1) * hashing.MARK_BYTES]
        if record_id not in found:
            yield f"{table.name} {record_id} was removed from batch {batch_id}"
        elif hashing.line_marks([found[record_id]]) != mark:
            yield f"{table.name} {record_id} was edited; it reads {found[record_id][:200].decode()}"
        else:
            continue
        named = True
    if not named:
        yield f"one of {table.name} {ids[0]} to {ids[-1]} was edited, in batch {batch_id}"
