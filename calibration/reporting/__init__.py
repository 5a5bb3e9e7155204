"""One report model, and a renderer for each format."""

import re
from importlib import import_module
from typing import TYPE_CHECKING, Literal, get_args

from calibration.errors import InputError

if TYPE_CHECKING:
    from calibration.reporting.model import Report

Format = Literal["table", "md", "html", "json", "xlsx"]
Language = Literal["en", "zh"]

# What JSON may leave unescaped, though it can drive a terminal or reverse the text's direction.
_CONTROLS = re.compile("[\x7f-\x9f\u202a-\u202e\u2066-\u2069]")


def render(report: "Report", format: Format, *, lang: Language = "en") -> bytes:
    """The report as a file's bytes; text is UTF-8. JSON is the same in every language."""
    for name, value, choices in (("format", format, Format), ("lang", lang, Language)):
        if value not in get_args(choices):
            raise InputError(f"{name}: {value!r} is unknown; use {', '.join(get_args(choices))}")
    if format == "json":
        from pydantic_core import to_json

        text = to_json(report, indent=2, inf_nan_mode="strings").decode() + "\n"
        return _CONTROLS.sub(lambda found: f"\\u{ord(found[0]):04x}", text).encode()
    from calibration.reporting.formats.outline import outline

    written: bytes = import_module(f"{__name__}.formats.{format}").write(outline(report, lang))
    return written
