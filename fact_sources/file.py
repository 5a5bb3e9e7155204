"""A table in the case library's folder."""

import os
from collections.abc import Sequence
from pathlib import Path, PureWindowsPath

from pydantic import Field, field_validator

from fact_sources.base import Access, Keys, RefusedError, Request, Source, UnavailableError
from fact_sources.tables import Column, Table, TableError, listed, parse_table, read_bytes, shown
from settlement_rules.observations import Observation, Series

_DATE = Column(
    "date",
    aliases=("observation_date", "trade_date", "time_period", "日期", "交易日期", "交易日"),
    fallbacks=(
        *("day", "period", "month", "quarter", "year", "time", "datetime", "timestamp"),
        *("时间", "月份", "季度", "年份", "报告期"),
    ),
    required=True,
)
_PUBLISHED = Column(
    "published",
    aliases=(
        *("published_at", "published_on", "published_date", "publication_date", "release_date"),
        *("发布日期", "公布日期", "发布日", "发布时间", "公布时间", "公告日期"),
    ),
    fallbacks=("released",),
)
_CLOSE = ("close", "收盘", "收盘价", "收盘点位")
_OTHER_NAMES = {
    "value": ("obs_value", "数值", "值", *_CLOSE),
    "close": _CLOSE,
    "open": ("开盘", "开盘价"),
    "high": ("最高", "最高价"),
    "low": ("最低", "最低价"),
    "volume": ("成交量",),
}
_FAULTS_SHOWN = 3


class FileKeys(Keys):
    path: str = Field(min_length=1)
    column: str = Field(default="value", min_length=1)

    @field_validator("path")
    @classmethod
    def _stays_inside_the_library(cls, path: str) -> str:
        # A Windows path knows both kinds of slash, so a library is judged alike on any system.
        spelt = PureWindowsPath(path)
        if spelt.anchor or ".." in spelt.parts or not path.isprintable():
            raise ValueError("must lie inside the library's folder, such as facts/brent.csv")
        return path


class FileSource(Source[FileKeys]):
    keys = FileKeys
    local = True
    varies_with = ("frequency",)

    def fetch(self, keys: FileKeys, request: Request, access: Access) -> list[bytes]:
        # Unlike Path.resolve, realpath does not raise on a loop of links.
        path = Path(os.path.realpath(access.library / keys.path.replace("\\", "/")))
        if not path.is_relative_to(os.path.realpath(access.library)):
            raise RefusedError(
                f"{keys.path}: is a link out of the library's folder; copy the file into it"
            )
        if not os.path.isfile(path):  # noqa: PTH113  Path.is_file raises on a closed folder.
            raise UnavailableError(f"{keys.path}: is not a file in the library's folder; add it")
        try:
            return [read_bytes(path, name=keys.path)]
        except TableError as error:
            raise UnavailableError(str(error)) from None

    def parse(self, keys: FileKeys, request: Request, replies: Sequence[bytes]) -> Series:
        value = Column(keys.column, fallbacks=_OTHER_NAMES.get(keys.column.lower(), ()))
        try:
            table = parse_table(
                replies[0], (_DATE, _PUBLISHED, value), name=keys.path, ignore=("publisher",)
            )
        except TableError as error:
            raise UnavailableError(str(error)) from None
        column = _value_column(table, keys)
        days = table.dates("date", frequency=request.frequency, spelt_like="published")
        releases = table.dates("published", spelt_like="date")
        rows = zip(days, table.numbers(column), releases, strict=True)
        if faults := table.faults:
            more = len(faults) - _FAULTS_SHOWN
            rest = [f"{more} more rows have faults"] if more > 0 else []
            raise UnavailableError(". ".join(faults[:_FAULTS_SHOWN] + rest))
        observations = tuple(
            Observation(day, number, published)
            for day, number, published in rows
            if day and number is not None
        )
        label = table.headers.get(column, column)
        return Series(observations, label=label if label.isprintable() else shown(label))


def _value_column(table: Table, keys: FileKeys) -> str:
    if keys.column in table.headers:
        return keys.column
    if keys.column == "value" and len(table.others) == 1:
        return table.others[0]
    raise UnavailableError(
        f"{keys.path}: has no column {shown(keys.column)} (besides the dates it has"
        f" {listed(table.others) or 'none'}); give the right column that name"
    )
