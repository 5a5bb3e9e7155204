"""How an event names the series that decides it."""

import json
from collections.abc import Iterator
from datetime import date
from functools import cached_property
from typing import Annotated, Any, Literal

from pydantic import BaseModel, ConfigDict, GetPydanticSchema, model_validator
from pydantic_core import core_schema

from settlement_rules.periods import Frequency

# Pydantic does not know freezegun's stand-in for `date`, which it meets if this is first imported
# while a caller's tests have the clock frozen.
IsoDate = Annotated[date, GetPydanticSchema(lambda *_: core_schema.date_schema())]
Vintage = Literal["first", "latest"] | IsoDate


class FactSource(BaseModel):
    """The keys that every source shares. The source named by `type` checks the others."""

    model_config = ConfigDict(frozen=True, extra="allow")

    type: str
    frequency: Frequency = "daily"
    vintage: Vintage = "first"
    adjust: Literal["splits", "total_return"] = "splits"
    fallback: "FactSource | None" = None
    confirm: "FactSource | None" = None

    @model_validator(mode="before")
    @classmethod
    def _second_sources_measure_the_same(cls, fields: Any) -> Any:
        if not isinstance(fields, dict):
            return fields
        shared = {key: fields[key] for key in ("frequency", "vintage", "adjust") if key in fields}
        return fields | {
            role: shared | fields[role]
            for role in ("fallback", "confirm")
            if isinstance(fields.get(role), dict)
        }

    @property
    def own_keys(self) -> dict[str, Any]:
        """The keys that belong to this type of source, such as `symbol` or `path`."""
        return self.model_extra or {}

    @cached_property
    def name(self) -> str:
        """The series, spelt the same way by every event that uses it."""
        keys = json.dumps(self.own_keys, sort_keys=True, ensure_ascii=False, default=str)
        return f"{self.type} {keys}"

    def with_seconds(self) -> Iterator["FactSource"]:
        """This source, then every fallback and confirmation below it."""
        yield self
        for second in (self.fallback, self.confirm):
            if second:
                yield from second.with_seconds()
