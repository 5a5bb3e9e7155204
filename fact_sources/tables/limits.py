"""How much the reader takes, and the error with which it refuses a whole table."""

MEGABYTE = 1_000_000
MAX_BYTES = 500 * MEGABYTE
MAX_UNPACKED_BYTES = 1_000 * MEGABYTE
MAX_EXPANSION = 200
"""Unpacked size of a workbook over its packed size. Real ones reach about 20."""
MAX_ROWS = 2_000_000
MAX_COLUMNS = 16_384
MAX_CELLS = 50_000_000
MAX_NESTING = 20
HEADER_ROWS = 100
"""The header is looked for in this many rows from the top."""


class TableError(ValueError):
    """A table cannot be read at all. The message gives the cause and the mend."""


def check_size(*, rows: int = 0, columns: int = 0) -> None:
    if rows > MAX_ROWS:
        limit = f"{MAX_ROWS:,} rows"
    elif columns > MAX_COLUMNS:
        limit = f"{MAX_COLUMNS:,} columns"
    elif rows * columns > MAX_CELLS:
        limit = f"{MAX_CELLS:,} cells"
    else:
        return
    raise TableError(f"has more than the limit of {limit}; split it")
