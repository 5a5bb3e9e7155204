"""Unadjusted daily bars of A-shares from Tencent, with the terms of their dividends."""

import re
from collections.abc import Iterable, Sequence
from contextlib import suppress
from datetime import date
from decimal import Decimal
from fractions import Fraction
from typing import Any

from pydantic import TypeAdapter

from fact_sources import ashares
from fact_sources.ashares import MARKET_INDEX, AShareKeys, Bar
from fact_sources.base import Access, Request, UnavailableError
from fact_sources.http import Service
from fact_sources.web import WebSource, load_json, spans
from settlement_rules.observations import CorporateAction, Series

MAX_ROWS = 640
_BAR = TypeAdapter(Bar)
_ROWS = TypeAdapter(list[list[Any]])
_COLUMNS = len(Bar._fields)
# "10送2股转3股派1.5元": for 10 shares, 2 bonus shares, 3 from reserves and 1.5 yuan.
_TERM = r"(送|转增|转|派)(\d+(?:\.\d+)?)[股元]?"
_TERMS = re.compile(rf"10股?(?:{_TERM}[,，\s]*(?:10股?(?=\D))?)+")
_PER_SHARES = 10


class TencentSource(WebSource[AShareKeys]):
    keys = AShareKeys
    name = "tencent"
    origin = "https://web.ifzq.gtimg.cn"
    rate = 2

    def download(self, keys: AShareKeys, request: Request, access: Access) -> list[bytes]:
        service = self.service(access)
        replies = self._download_pages(service, keys.symbol, request)
        if ashares.may_be_suspended(keys.symbol, _bars(_rows(replies, keys.symbol)), request):
            with suppress(UnavailableError), self.expecting_data():
                replies += self._download_pages(service, MARKET_INDEX, request)
        return replies

    def _download_pages(self, service: Service, symbol: str, request: Request) -> list[bytes]:
        replies = []
        for first, last in spans(request.start, ashares.today(request.now), days=MAX_ROWS):
            param = f"{symbol},day,{first},{last},{MAX_ROWS},bfq"
            body = service.get("/appstock/app/fqkline/get", {"param": param}).body
            self.check_subject(asked=symbol, served=_symbol(body))
            _bars(_rows([body], symbol))  # Only pages that can be read are kept.
            replies.append(body)
        return replies

    def read(self, keys: AShareKeys, request: Request, replies: Sequence[bytes]) -> Series:
        self.check_subject(asked=keys.symbol, served=_symbol(replies[0]))
        rows = _rows(replies, keys.symbol)
        bars = _bars(rows)
        actions = [
            _action(bar.day, note)
            for bar, row in zip(bars, rows, strict=True)
            for note in row[_COLUMNS:]
            if note and isinstance(note, dict)
        ]
        return ashares.build_series(
            keys,
            request,
            bars,
            actions=actions,
            market=_bars(_rows(replies, MARKET_INDEX)),
            lists_dividends=ashares.is_share(keys.symbol),
        )


def _symbol(body: bytes) -> object:
    (symbol,) = load_json(body)["data"]
    return symbol


def _rows(replies: Iterable[bytes], symbol: str) -> list[list[Any]]:
    pages = (load_json(body)["data"] for body in replies)
    return [
        row
        for page in pages
        if symbol in page
        for row in _ROWS.validate_python(page[symbol]["day"])
    ]


def _bars(rows: list[list[Any]]) -> list[Bar]:
    return [_BAR.validate_python(row[:_COLUMNS]) for row in rows]


def _action(day: date, note: dict[str, Any]) -> CorporateAction:
    terms = str(note.get("FHcontent"))
    if not _TERMS.fullmatch(terms):
        return CorporateAction(day, split=None)
    amounts = [(kind, Decimal(amount) / _PER_SHARES) for kind, amount in re.findall(_TERM, terms)]
    return CorporateAction(
        day,
        split=1 + Fraction(sum(amount for kind, amount in amounts if kind != "派")),
        dividend=sum((amount for kind, amount in amounts if kind == "派"), Decimal(0)),
    )
