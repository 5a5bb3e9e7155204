"""Which fetches an outcome rests on, and how they combine into one series."""

import json
from dataclasses import dataclass, replace
from datetime import date
from decimal import Decimal
from functools import lru_cache

from pydantic import BaseModel

from calibration.settlement.snapshots import Snapshot
from fact_sources.registry import find_source
from settlement_rules import CorporateAction, FactSource, Observation, Series, Sessions
from settlement_rules.periods import DAY
from settlement_rules.sources import IsoDate

# Fetches that differ by more than this on a shared day are on different bases, and do not mix.
_SAME_BASIS = Decimal("0.01")
# What a 3-for-2 split or a 1-for-2 consolidation does to a price, with a little room.
_SPLIT_FALL, _SPLIT_RISE = Decimal("0.7"), Decimal("1.9")


class Cited(BaseModel):
    """A `Basis`, by the digests of its snapshots."""

    fresh: str | None = None
    kept: tuple[str, ...] = ()
    first: str | None = None


class Evidence(BaseModel):
    """All that `verify` needs, besides the terms, to make a decision again."""

    rules_version: int
    today: IsoDate
    calendar: str | None = None
    sources: dict[str, Cited] = {}


def cited_as(source: FactSource) -> str:
    return f"{source.name} {source.frequency} {source.vintage}"


@dataclass(frozen=True)
class Basis:
    fresh: Snapshot
    kept: tuple[Snapshot, ...] = ()
    """Earlier fetches, newest first, for the days that the source no longer serves."""
    first: Snapshot | None = None
    """The first fetch after maturity. Where a source keeps no vintages, its values stand."""

    def cite(self) -> Cited:
        kept = tuple(snapshot.digest for snapshot in self.kept)
        return Cited(
            fresh=self.fresh.digest, kept=kept, first=self.first.digest if self.first else None
        )

    def snapshots(self) -> list[Snapshot]:
        return [self.fresh, *self.kept, *([self.first] if self.first else [])]


@lru_cache(maxsize=64)
def combined(basis: Basis) -> Series:
    series = basis.fresh.series
    for snapshot in basis.kept:
        series = filled(series, snapshot)
    if basis.first:
        standing = finished(basis.first)
        days = {observation.day for observation in standing}
        later = tuple(one for one in series.observations if one.day not in days)
        series = replace(series, observations=standing + later)
    return series


def finished(snapshot: Snapshot) -> tuple[Observation, ...]:
    """A service drops its unfinished bars, but a file may hold a row for today or later."""
    if not find_source(snapshot.type).local:
        return snapshot.series.observations
    today = snapshot.request.now.date()
    return tuple(one for one in snapshot.series.observations if one.day < today)


def filled(series: Series, earlier: Snapshot) -> Series:
    """`series` with the history that only `earlier` has; `series` itself if it adds nothing."""
    served = {observation.day: observation.value for observation in series.observations}
    first, last = min(served, default=date.min), max(served, default=date.min)
    gone = [one for one in finished(earlier) if one.day < last and one.day not in served]
    if not gone or _is_rebased(served, earlier):
        return series
    # A day taken out from among those still served was lost or was wrong; only a person can tell.
    doubtful = {one.day for one in gone if one.day > first}
    lost = tuple(one for one in gone if one.day < first)
    action_days = {action.day for action in series.actions}
    actions = series.actions + tuple(
        one for one in earlier.series.actions if one.day not in action_days
    )
    if lost and max(one.day for one in finished(earlier)) < first:
        # No fetch saw what lies between the two, so it is no proven gap, and may hide a split.
        eve = max(lost, key=lambda one: one.day)
        doubtful |= {eve.day + DAY * offset for offset in range(1, (first - eve.day).days)}
        explained = any(eve.day < one.day <= first and one.split != 1 for one in actions)
        like_a_split = not eve.value * _SPLIT_FALL < served[first] < eve.value * _SPLIT_RISE
        if series.can_split and like_a_split and not explained:
            actions += (CorporateAction(first, split=None),)
    return replace(
        series,
        observations=series.observations + lost,
        actions=actions,
        missing=series.missing | earlier.series.missing | doubtful,
    )


def _is_rebased(served: dict[date, Decimal], earlier: Snapshot) -> bool:
    return any(
        abs(served[one.day] - one.value) > abs(one.value) * _SAME_BASIS
        for one in finished(earlier)
        if one.day in served and not one.published
    )


@lru_cache(maxsize=64)
def dump_sessions(sessions: Sessions) -> bytes:
    days = sorted(sessions.open_days)
    fields = {"first": sessions.first, "last": sessions.last, "open_days": days}
    return json.dumps(fields, default=str).encode()


def parse_sessions(stored: bytes) -> Sessions:
    fields, day = json.loads(stored), date.fromisoformat
    return Sessions(
        day(fields["first"]), day(fields["last"]), frozenset(map(day, fields["open_days"]))
    )
