"""The final result of a Yes/No market on Polymarket."""

from collections.abc import Sequence
from datetime import UTC, datetime
from decimal import Decimal
from typing import Annotated

from pydantic import BaseModel, Field, Json

from fact_sources.base import Access, Keys, NotPublishedError, RefusedError, Request
from fact_sources.fields import Number, spelt
from fact_sources.web import WebSource, load_json
from settlement_rules.observations import Observation, Series

_FINAL_PRICES = ([0, 1], [Decimal("0.5"), Decimal("0.5")])


class PolymarketKeys(Keys):
    market: Annotated[str, spelt(r"[1-9]\d{0,19}", like="1460332: the market's id, not its slug")]


class _Market(BaseModel):
    id: str
    closed: bool
    outcomes: Json[list[str]]
    prices: Json[list[Number]] | None = Field(None, alias="outcomePrices")
    status: str | None = Field(None, alias="umaResolutionStatus")
    closed_time: str | None = Field(None, alias="closedTime")
    resolved_time: str | None = Field(None, alias="umaEndDate")


class PolymarketSource(WebSource[PolymarketKeys]):
    keys = PolymarketKeys
    attests = True
    name = "polymarket"
    origin = "https://gamma-api.polymarket.com"
    rate = 5

    def download(self, keys: PolymarketKeys, request: Request, access: Access) -> list[bytes]:
        status, body = self.service(access).get(f"/markets/{keys.market}", accept=(404, 422))
        if status != 200:
            raise RefusedError(f"polymarket does not know the market {keys.market}")
        return [body]

    def read(self, keys: PolymarketKeys, request: Request, replies: Sequence[bytes]) -> Series:
        (body,) = replies
        market = _Market.model_validate(load_json(body))
        self.check_subject(asked=keys.market, served=market.id)
        if market.status in ("proposed", "disputed"):
            raise NotPublishedError(f"the market's result is {market.status}, and not final")
        if not market.closed:
            raise NotPublishedError("the market is still open")
        if market.status != "resolved":
            raise RefusedError("the market is closed, but its oracle shows no final result")
        outcomes = [outcome.casefold() for outcome in market.outcomes]
        if sorted(outcomes) != ["no", "yes"]:
            raise RefusedError(
                f"the market's outcomes are {market.outcomes!r:.200}, not Yes and No"
            )
        if not market.prices or sorted(market.prices) not in _FINAL_PRICES:
            raise RefusedError("the market is resolved, but its prices name no result")
        closed = datetime.fromisoformat(market.closed_time or market.resolved_time or "")
        day = (closed.astimezone(UTC) if closed.tzinfo else closed).date()
        return Series((Observation(day, market.prices[outcomes.index("yes")]),), label="Yes price")
