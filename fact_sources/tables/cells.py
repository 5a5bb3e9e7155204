"""Every cell is text, whatever the format. Two kinds of text carry more than their letters."""

from collections.abc import Iterable
from dataclasses import dataclass, field

_SHOWN_LENGTH = 60
_BLANK = " \t\r\n\u00a0\u2002\u2003\u2009\u202f\u3000\ufeff\u200b\u200e\u200f"
_MISSING = {"", ".", "..", "...", "-", "--", "—", "——", "–"} | {
    *("na", "n/a", "n.a.", "#n/a", "<na>", "nan", "nat", "nd", "null", "none", "无", "暂无")
}
# Narrower than NFKC, which would also turn a footnoted "10²" into "102".
_NARROW = {code: code - 0xFEE0 for code in range(0xFF01, 0xFF5F)} | str.maketrans(
    "\u3000\u00a0\u2009\u202f−–’￥", "    --'¥"
)


class Typed(str):
    """A number or date that the file stored as one, so that its spelling is beyond doubt."""

    __slots__ = ()


class Unreadable(str):
    """A cell that has no usable value. Its text says why."""

    __slots__ = ()


@dataclass
class Grid:
    """What a format makes of a file: a header, and the numbered rows below it."""

    header: list[str]
    rows: Iterable[tuple[int, list[str]]]
    unit: str = "row"
    """What the user's editor calls the things that are numbered."""
    separator: str | None = None
    faults: dict[int, str] = field(default_factory=dict)
    notes: list[str] = field(default_factory=list)


def trim(cell: str) -> str:
    """Drop the space around a cell, and the `="000300"` that keeps zeros from a spreadsheet."""
    if isinstance(cell, Typed):
        return cell
    cell = cell.strip(_BLANK)
    return cell[2:-1] if "=" in cell and cell[:2] == '="' and cell[-1] == '"' else cell


def narrow(text: str) -> str:
    """Spell full-width digits and signs, and typographers' spaces and dashes, in ASCII."""
    return (text if text.isascii() else text.translate(_NARROW)).strip()


def is_missing(text: str) -> bool:
    """Whether a cell that should hold a number, a date or a verdict says that there is none."""
    return text.lower() in _MISSING


def shown(text: str) -> str:
    """Quote a user's text for a message: short, on one line, with control characters escaped."""
    return repr(text if len(text) <= _SHOWN_LENGTH else text[:_SHOWN_LENGTH] + "…")
