"""Lengths of time, in ISO 8601 or in plain English or Chinese."""

import re
import unicodedata

from dateutil.relativedelta import relativedelta

_ISO = re.compile(r"p(?=\d)(?:(\d{1,3})y)?(?:(\d{1,4})m)?(?:(\d{1,4})w)?(?:(\d{1,5})d)?")
_UNITS = {
    relativedelta(days=1): "day days 天 日 自然日",
    relativedelta(weeks=1): "week weeks 周 星期",
    relativedelta(months=1): "month months 个月",
    relativedelta(months=3): "quarter quarters 个季度",
    relativedelta(years=1): "year years 年",
}
_UNIT_NAMED = {name: unit for unit, names in _UNITS.items() for name in names.split()}
# "三月" and "三季度" name a month and a quarter, so those units count only after 个.
_PLAIN = re.compile(
    r"(?:within |in |next |the next |未来|今后)?"
    r"(?P<count>\d{1,3}|\d{4}(?= ?(?:day|天))|[a-z]+(?=[ -])|[一二两三四五六七八九十]{1,3})[ -]?"
    rf"个??(?P<unit>{'|'.join(_UNIT_NAMED)})(?:内|以内|之内|后|之后)?"
)
_HALF_YEAR = re.compile(r"(?:未来|今后)?半年(?:内|以内|之内|后|之后)?|half a year")
_ENGLISH = "one two three four five six seven eight nine ten eleven twelve"
_DIGITS = {digit: value for value, digit in enumerate("一二三四五六七八九", start=1)}
_COUNTS = {
    **{word: value for value, word in enumerate(_ENGLISH.split(), start=1)},
    **{"a": 1, "两": 2},
    **_DIGITS,
    **{
        f"{tens}十{ones}": 10 * _DIGITS.get(tens, 1) + _DIGITS.get(ones, 0)
        for tens in ("", *_DIGITS)
        for ones in ("", *_DIGITS)
    },
}


def read_span(text: str) -> relativedelta | None:
    """ "P3M", "3 months", "三个月" or "90天" as a span; None for anything less plain."""
    text = unicodedata.normalize("NFKC", text).strip().lower()
    if iso := _ISO.fullmatch(text):
        years, months, weeks, days = (int(part or 0) for part in iso.groups())
        return relativedelta(years=years, months=months, weeks=weeks, days=days)
    if _HALF_YEAR.fullmatch(text):
        return relativedelta(months=6)
    if plain := _PLAIN.fullmatch(text):
        count = int(plain["count"]) if plain["count"].isdigit() else _COUNTS.get(plain["count"])
        return None if count is None else _UNIT_NAMED[plain["unit"]] * count
    return None
