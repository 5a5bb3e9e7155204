"""One self-contained page, with no script. Plots are inline SVG, set in the browser's own fonts."""

from collections.abc import Iterator
from functools import cache
from itertools import chain
from typing import Any, NamedTuple

from jinja2 import Environment, PackageLoader, StrictUndefined, Template

from calibration.reporting.formats.document import Document, Table
from calibration.reporting.formats.words import inert

_LIMITS = {"rows_in_view": 12, "most_rows": 2_000, "charts_in_view": 6, "most_charts": 24}
_PLOTTED = ("ci", "difference_ci")


def write(document: Document) -> bytes:
    return _template().render(document=document, words=document.words, **_LIMITS).encode()


@cache
def _template() -> Template:
    environment = Environment(
        loader=PackageLoader(str(__package__)),
        autoescape=True,
        undefined=StrictUndefined,
        trim_blocks=True,
        lstrip_blocks=True,
    )
    environment.filters |= {"inert": inert, "cells": _cells}
    environment.filters["kind"] = lambda block: type(block).__name__
    return environment.get_template("page.html")


class Whisker(NamedTuple):
    """Places from 0 to 100, on a scale that all the rows of a table share."""

    zero: float
    lower: float
    point: float
    upper: float


def _cells(table: Table, most: int) -> Iterator[list[tuple[Any, ...]]]:
    """Each row's columns and values and, for an interval that is drawn, its whisker.

    An interval's column follows that of its estimate.
    """
    rows = table.rows[:most]
    intervals = {
        (number, place): (0, row[place][0], row[place - 1], row[place][1])
        for number, row in enumerate(rows)
        for place, column in enumerate(table.columns)
        if column.key in _PLOTTED and isinstance(row[place], tuple)
    }
    marks = [0, *chain.from_iterable(intervals.values())]
    least, span = min(marks), max(marks) - min(marks)
    whiskers = {
        cell: Whisker(*(round(100 * (mark - least) / span, 1) for mark in own))
        for cell, own in intervals.items()
    }
    for number, row in enumerate(rows):
        drawn = (whiskers.get((number, place)) for place in range(len(row)))
        yield list(zip(table.columns, row, drawn, strict=True))
