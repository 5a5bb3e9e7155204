"""Results go to standard output and remarks to standard error. Users' text stays text."""

import json
import re
import sys
from collections.abc import Callable, Iterable, Iterator, Sequence
from contextlib import contextmanager
from typing import Any

import typer

from calibration.writing import inert_json

NEEDS_ATTENTION = 1
REFUSED = 2

# Control characters, and those that reverse the direction of text.
_UNSAFE = re.compile("[\x00-\x1f\x7f-\x9f\u202a-\u202e\u2066-\u2069\ud800-\udfff]")


def _inert(text: str) -> str:
    return _UNSAFE.sub(lambda found: ascii(found[0])[1:-1], text)


def say(*lines: str) -> None:
    for line in lines:
        typer.echo(_inert(line))


def remark(kind: str, lines: Iterable[str]) -> None:
    for line in lines:
        typer.echo(f"{kind}: {_inert(line)}", err=True)


def print_json(result: Any) -> None:
    from pydantic_core import to_jsonable_python

    text = json.dumps(to_jsonable_python(result), indent=2, ensure_ascii=False)
    typer.echo(inert_json(text))


def print_table(header: Sequence[str], rows: Iterable[Sequence[Any]]) -> None:
    """Aligned columns with one row to a line, however narrow the terminal, so that grep works."""
    from rich.cells import cell_len

    lines = [[_inert("" if cell is None else str(cell)) for cell in row] for row in (header, *rows)]
    widths = [max(map(cell_len, column)) for column in zip(*lines, strict=True)]
    for line in lines:
        cells = (
            cell + " " * (width - cell_len(cell)) for cell, width in zip(line, widths, strict=True)
        )
        typer.echo("  ".join(cells).rstrip())


def counted(number: int, noun: str) -> str:
    return f"{number:,} {noun}{'' if number == 1 else 's'}"


def finish(*, needs_attention: bool) -> None:
    if needs_attention:
        raise typer.Exit(NEEDS_ATTENTION)


@contextmanager
def progress(doing: str) -> Iterator[Callable[[int, int], None]]:
    """A bar on a terminal and nothing elsewhere. It pulses until told what is done, of what."""
    if not sys.stderr.isatty():
        yield lambda done, total: None
        return
    from rich.console import Console
    from rich.progress import Progress

    with Progress(console=Console(stderr=True), transient=True, redirect_stdout=False) as bar:
        task = bar.add_task(doing, total=None)
        yield lambda done, total: bar.update(task, completed=done, total=total)
