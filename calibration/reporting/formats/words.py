"""The report's wording in each language, and how it writes numbers."""

import tomllib
from collections.abc import Iterable
from functools import cache
from importlib.resources import files
from string import Formatter
from typing import Any

_NAMES_IN_A_SENTENCE = 6


@cache
def catalogue(lang: str) -> dict[str, str]:
    """Each phrase by its dotted key."""
    text = files(__package__).joinpath(f"words.{lang}.toml").read_text(encoding="utf-8")
    tables = tomllib.loads(text).items()
    return {
        f"{table}.{key}": phrase for table, phrases in tables for key, phrase in phrases.items()
    }


class _Phrases(Formatter):
    def format_field(self, value: Any, format_spec: str) -> str:
        """`{n:event|events}` gives "1 event" or "1,200 events"; `{x:percent}` is not rounded."""
        if format_spec == "percent":
            return f"{100 * value:g}%"
        one, is_count, many = format_spec.partition("|")
        if is_count:
            return f"{value:,} {one if value == 1 else many}"
        return format(value, format_spec)


class Words:
    def __init__(self, lang: str) -> None:
        self.lang, self._phrases = lang, catalogue(lang)

    def __call__(self, key: str, /, **values: Any) -> str:
        return _Phrases().format(self._phrases[key], **values) if values else self._phrases[key]

    def get(self, key: str, default: str) -> str:
        return self._phrases.get(key, default)

    def listed(self, items: Iterable[str]) -> str:
        return self("join.list").join(items)

    def sentences(self, *sentences: str) -> str:
        return self("join.sentences").join(filter(None, sentences))

    def names(self, names: list[str]) -> str:
        some, more = self.listed(names[:_NAMES_IN_A_SENTENCE]), len(names) - _NAMES_IN_A_SENTENCE
        return self("join.more", some=some, more=more) if more > 0 else some


def inert(text: str) -> str:
    """One line, with escapes for whatever could move a cursor or reverse the text's direction."""
    line = " ".join(text.split())
    if line.isprintable():
        return line
    return "".join(char if char.isprintable() else ascii(char)[1:-1] for char in line)
