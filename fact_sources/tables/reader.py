"""From a file, its bytes or mappings to a `Table`."""

import re
from collections.abc import Iterable, Iterator, Mapping, Sequence
from contextlib import contextmanager
from pathlib import Path
from typing import Any

from fact_sources.tables.cells import Grid
from fact_sources.tables.delimited import decode, delimited_grid
from fact_sources.tables.headers import Column
from fact_sources.tables.limits import MAX_BYTES, MEGABYTE, TableError
from fact_sources.tables.objects import json_grid, object_grid
from fact_sources.tables.table import Table

_FENCE = re.compile(r"\A```\w*|```\s*\Z")
_ZIP_SIGNATURE = b"PK\x03\x04"
_OLD_OFFICE_SIGNATURE = b"\xd0\xcf\x11\xe0"


def read_table(
    source: Path | Iterable[Mapping[str, Any]],
    columns: Sequence[Column],
    *,
    ignore: Sequence[str] = (),
) -> Table:
    """Read a file, or one mapping a row. Columns named in `ignore` draw no note."""
    if isinstance(source, Path):
        name = str(source)
        return parse_table(read_bytes(source, name=name), columns, name=name, ignore=ignore)
    with _naming("input"):
        grid = object_grid(enumerate(source, start=1), unit="row")
        return Table(grid, columns, name="input", ignore=ignore)


def parse_table(
    data: bytes, columns: Sequence[Column], *, name: str, ignore: Sequence[str] = ()
) -> Table:
    """Read the bytes of a file, which messages call `name`."""
    with _naming(name):
        return Table(_grid(data, columns, name=name), columns, name=name, ignore=ignore)


def read_bytes(path: Path, *, name: str) -> bytes:
    """Read a file within the limit of size. Messages call it `name`, and never show its path."""
    with _naming(name):
        try:
            if path.stat().st_size <= MAX_BYTES:
                with path.open("rb") as file:
                    data = file.read(MAX_BYTES + 1)  # A pipe does not state its size.
                if len(data) <= MAX_BYTES:
                    return data
        except OSError as error:
            raise TableError(f"cannot be read ({error.strerror}); check the path") from None
        raise TableError(f"is larger than the limit of {MAX_BYTES // MEGABYTE} MB; split it")


@contextmanager
def _naming(name: str) -> Iterator[None]:
    try:
        yield
    except TableError as error:
        raise TableError(f"{name}: {error}") from error.__cause__


def _grid(data: bytes, columns: Sequence[Column], *, name: str) -> Grid:
    if data.startswith(_ZIP_SIGNATURE):
        from fact_sources.tables.workbook import workbook_grid  # openpyxl is slow to import.

        return workbook_grid(data, columns)
    if data.startswith(_OLD_OFFICE_SIGNATURE):
        raise TableError("is an old .xls workbook or has a password; save it as plain .xlsx")
    text = decode(data)
    if text.startswith("```"):  # Pasted from a chat. The lines stay, to keep their numbers.
        text = _FENCE.sub("", text)
    first = text.lstrip()[:1]
    if not first:
        raise TableError("is empty; add a header and rows")
    suffix = Path(name).suffix.lower()
    lines = suffix in (".jsonl", ".ndjson")
    if lines or suffix == ".json" or (first in "[{" and suffix not in (".csv", ".tsv")):
        return json_grid(text, columns, lines=lines)
    return delimited_grid(text, columns)
