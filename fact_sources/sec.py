"""Figures that companies file with the SEC, each as every filing gave it."""

from collections import defaultdict
from collections.abc import Iterator, Mapping, Sequence
from datetime import date
from typing import Annotated, Any

from pydantic import BaseModel

from fact_sources.base import Access, Keys, RefusedError, Request, UnavailableError
from fact_sources.fields import Number, spelt
from fact_sources.web import WebSource, load_json
from settlement_rules.observations import Observation, Series
from settlement_rules.periods import DAY, Frequency, is_periodic, period_start
from settlement_rules.sources import IsoDate

# Fiscal months have 4 or 5 weeks, quarters 12 to 17, and years 52 or 53.
_DAYS_IN = {"monthly": range(27, 37), "quarterly": range(80, 121), "annual": range(350, 381)}
_ANNUAL_REPORTS = ("10-K", "20-F", "40-F")
_OVERRUN_DAYS = 7
"""How far into the next month a fiscal period that is counted in weeks can end."""
_SET_USER_AGENT = (
    "set sources.sec.user_agent (FINEVAL_SOURCES__SEC__USER_AGENT) to your firm's name and a "
    "contact email address, as the SEC requires"
)


class SecKeys(Keys):
    cik: Annotated[str, spelt(r"\d{1,10}", like="320193")]
    tag: Annotated[str, spelt(r"[A-Za-z]\w{0,255}", like="Assets")]
    unit: Annotated[str, spelt(r"[\w/-]{1,60}", like="USD or USD/shares")] = "USD"
    taxonomy: Annotated[str, spelt(r"[a-z][a-z-]{1,19}", like="us-gaap or ifrs-full")] = "us-gaap"


class _Fact(BaseModel):
    start: IsoDate | None = None
    end: IsoDate
    val: Number
    form: str
    filed: IsoDate


class _Concept(BaseModel):
    cik: int
    tag: str
    units: dict[str, list[_Fact]]


class SecSource(WebSource[SecKeys]):
    keys = SecKeys
    varies_with = ("frequency",)
    name = "sec"
    origin = "https://data.sec.gov"
    rate = 5

    def missing_settings(self, settings: Mapping[str, Any]) -> str | None:
        return super().missing_settings(settings) if settings.get("user_agent") else _SET_USER_AGENT

    def download(self, keys: SecKeys, request: Request, access: Access) -> list[bytes]:
        status, body = self.service(access).get(
            f"/api/xbrl/companyconcept/CIK{keys.cik:0>10}/{keys.taxonomy}/{keys.tag}.json",
            accept=(403, 404),
        )
        if status == 404:
            raise RefusedError(f"sec has no {keys.taxonomy} tag {keys.tag} for CIK {keys.cik}")
        if status == 403 and not access.settings.get("user_agent"):
            raise RefusedError(f"sec answered HTTP 403: {_SET_USER_AGENT}")
        if status == 403:
            raise UnavailableError(
                "sec answered HTTP 403: it blocks for about ten minutes a client that is too "
                "fast, or whose sources.sec.user_agent gives no contact address"
            )
        return [body]

    def read(self, keys: SecKeys, request: Request, replies: Sequence[bytes]) -> Series:
        (body,) = replies
        concept = _Concept.model_validate(load_json(body))
        self.check_subject(asked=(int(keys.cik), keys.tag), served=(concept.cik, concept.tag))
        if keys.unit not in concept.units:
            units = list(concept.units)
            raise RefusedError(f"sec gives {keys.tag} in {units!r:.200}, not in {keys.unit}")
        facts = concept.units[keys.unit]
        if is_periodic(request.frequency):
            observations = set(_by_period(facts, request.frequency))
        elif any(fact.start for fact in facts):
            raise RefusedError(
                f"{keys.tag} covers a period: set the source's frequency to quarterly or annual"
            )
        else:
            observations = {Observation(fact.end, fact.val, fact.filed) for fact in facts}
        return Series(tuple(sorted(observations)), label=keys.tag)


def _by_period(facts: list[_Fact], frequency: Frequency) -> Iterator[Observation]:
    if frequency == "annual":
        # Quarterly reports carry balances and trailing twelve months that are not the year's.
        year_ends = {fact.end for fact in facts if fact.form.startswith(_ANNUAL_REPORTS)}
        facts = [fact for fact in facts if fact.end in year_ends]
    periods = defaultdict(list)
    for fact in facts:
        if fact.start is None or (fact.end - fact.start).days in _DAYS_IN[frequency]:
            periods[period_start(_nominal_end(fact.end), frequency)].append(fact)
    for held in periods.values():
        if len({fact.end for fact in held}) == 1:
            yield from (Observation(_nominal_end(f.end), f.val, f.filed) for f in held)
        else:
            # Two fiscal dates in one period are rivals, and must not pass for a restatement.
            first = min(held, key=lambda fact: fact.filed)
            yield from (Observation(_nominal_end(first.end), f.val, first.filed) for f in held)


def _nominal_end(end: date) -> date:
    """The quarter that ends on 1 April is the March quarter."""
    return end.replace(day=1) - DAY if end.day <= _OVERRUN_DAYS else end
