"""Everything that decides an event, with no default left to resolve."""

from collections.abc import Iterator
from typing import Literal

from pydantic import BaseModel, ConfigDict

from settlement_rules.rules import (
    Aggregate,
    Attested,
    Drawdown,
    Outperform,
    Rule,
    Touch,
    leaves,
)
from settlement_rules.sources import FactSource, IsoDate

Roll = Literal["previous", "next", "none"]


class Terms(BaseModel):
    model_config = ConfigDict(frozen=True, extra="forbid")

    as_of: IsoDate
    start: IsoDate
    end: IsoDate
    calendar: str | None = None
    roll: Roll = "previous"
    fact_source: FactSource
    rule: Rule

    def sources(self) -> Iterator[FactSource]:
        """The sources that the rule reads first, without their fallbacks and confirmations."""
        for rule, source in leaves(self.rule, self.fact_source):
            yield source
            if isinstance(rule, Outperform):
                yield rule.benchmark

    @property
    def spans_window(self) -> bool:
        """Whether every day of the window counts, so that waiting reveals part of the answer."""
        return self._asks(Touch, Aggregate, Drawdown)

    @property
    def may_settle_early(self) -> bool:
        return self._asks(Touch, Attested)

    @property
    def is_attested(self) -> bool:
        return self._asks(Attested)

    def _asks(self, *kinds: type) -> bool:
        return any(isinstance(rule, kinds) for rule, _ in leaves(self.rule, self.fact_source))
