"""Hands output over safely: a file whole, and JSON that cannot drive a terminal."""

import re
from contextlib import suppress
from pathlib import Path
from uuid import uuid4

from calibration.errors import InputError

_SQLITE_HEADER = b"SQLite format 3"
# What JSON may leave unescaped, though it can drive a terminal or reverse the text's direction.
_CONTROLS = re.compile("[\x7f-\x9f\u202a-\u202e\u2066-\u2069]")


def inert_json(text: str) -> str:
    return _CONTROLS.sub(lambda found: f"\\u{ord(found[0]):04x}", text)


def write_whole(path: Path, data: bytes) -> None:
    """A reader sees the old file or the new one, never half of one."""
    partial = path.parent / f".{uuid4().hex}.partial"
    try:
        if path.exists() and not path.is_file():
            raise InputError(f"{path}: it is a folder or a device; give a file's name")
        if path.exists() and _is_ledger(path):
            raise InputError(f"{path}: it is a database, such as a ledger; choose another name")
        path.parent.mkdir(parents=True, exist_ok=True)
        partial.write_bytes(data)
        partial.replace(path)
    except OSError as error:
        with suppress(OSError):
            partial.unlink()
        raise InputError(f"{path}: cannot be written ({error.strerror}); choose another") from None


def _is_ledger(path: Path) -> bool:
    with path.open("rb") as file:
        return file.read(len(_SQLITE_HEADER)) == _SQLITE_HEADER
