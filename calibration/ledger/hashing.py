"""How records become digests. Every ledger ever written depends on this staying as it is."""

import json
import struct
import zlib
from collections.abc import Iterable, Sequence
from hashlib import sha256
from typing import Any

GENESIS = "0" * 64
MARK_BYTES = 4

# `default` only keeps a tampered cell, such as bytes in place of text, from stopping `verify`.
_encode = json.JSONEncoder(separators=(",", ":"), check_circular=False, default=repr).encode


def digest_of(content: bytes) -> str:
    return sha256(content).hexdigest()


def record_lines(rows: Iterable[Sequence[Any]]) -> list[bytes]:
    """Each record as one JSON array, in ASCII."""
    return [_encode(row).encode() for row in rows]


def lines_digest(lines: Sequence[bytes]) -> str:
    return digest_of(b"\n".join(lines))


def line_marks(lines: Sequence[bytes]) -> bytes:
    return struct.pack(f">{len(lines)}I", *map(zlib.crc32, lines))


def link_digest(batch_id: int, kind: str, recorded_at: str, previous: str, contents: str) -> str:
    return digest_of(_encode([batch_id, kind, recorded_at, previous, contents]).encode())
