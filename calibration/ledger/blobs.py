"""Raw evidence, stored once by digest; and the fetches kept while windows are open."""

import zlib
from collections.abc import Collection, Iterable

from sqlalchemy import delete, select

from calibration.ledger import tables
from calibration.ledger.batches import Batch, View
from calibration.ledger.engines import upsert
from calibration.ledger.hashing import digest_of


def store(batch: Batch, contents: Iterable[bytes]) -> None:
    new = {digest_of(content): content for content in set(contents)}
    for (digest,) in batch.rows(tables.blob, "digest", having=("digest", list(new))):
        del new[digest]
    rows = [(digest, zlib.compress(new[digest])) for digest in sorted(new)]
    batch.append_rows(tables.blob, ("digest", "content"), rows)


def load(view: View, digest: str) -> bytes:
    """Raises LookupError where it is missing, or is not what its digest says."""
    for (stored,) in view.rows(tables.blob, "content", having=("digest", [digest])):
        try:
            content = zlib.decompress(stored)
        except (zlib.error, TypeError):
            break
        if digest_of(content) == digest:
            return content
    raise LookupError(f"the evidence {digest} is missing or was edited")


def kept(view: View, series: str) -> list[bytes]:
    """The series' kept fetches, less any that the chain does not vouch for."""
    query = select(tables.kept.c.content).where(tables.kept.c.series == series)
    stored = {digest_of(_receipt(series, one)): one for one in view.connection.scalars(query)}
    vouched = view.rows(tables.blob, "digest", having=("digest", stored))
    return [zlib.decompress(stored[digest]) for (digest,) in vouched]


def keep(batch: Batch, series: str, content: bytes, *, drop: Collection[bytes]) -> None:
    """Most kept fetches are soon dropped, so only a receipt for each goes into the chain."""
    dropped = tables.kept.c.digest.in_([digest_of(old) for old in drop])
    batch.connection.execute(delete(tables.kept).where(tables.kept.c.series == series, dropped))
    stored = zlib.compress(content)
    row = {"series": series, "digest": digest_of(content), "content": stored}
    batch.connection.execute(upsert(batch.connection, tables.kept), row)
    store(batch, [_receipt(series, stored)])


def _receipt(series: str, stored: bytes) -> bytes:
    return f"kept {digest_of(stored)} of {series}".encode()
