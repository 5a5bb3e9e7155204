"""A case of the library. Only `id` is required, and unknown fields are kept."""

from collections import Counter
from datetime import date
from typing import Annotated, Any, Literal, Self

from pydantic import BaseModel, BeforeValidator, ConfigDict, Field, model_validator

from calibration.library.events import Event
from calibration.library.fields import Day, Lower, Name
from calibration.library.freezing import freeze, needs_as_of
from calibration.library.gates import declared_gates, names_in
from calibration.values import CaseProfile, FrozenEvent
from settlement_rules.periods import DAY

ReviewStatus = Annotated[Literal["pending", "approved", "changes_requested", "rejected"], Lower]

_JUDGED_BY = ("assertions", "pass_criteria", "tool_contracts")


def _listed(value: Any) -> Any:
    return value if isinstance(value, list) else [value] if value else []


class _Open(BaseModel):
    model_config = ConfigDict(extra="allow", coerce_numbers_to_str=True)

    @model_validator(mode="before")
    @classmethod
    def _null_is_absent(cls, fields: Any) -> Any:
        if not isinstance(fields, dict):
            return fields
        return {key: value for key, value in fields.items() if value is not None}


class Review(_Open):
    status: ReviewStatus = Field("pending", description="The domain review.")
    compliance: ReviewStatus = Field("pending", description="The compliance review.")


class Lifecycle(_Open):
    status: Annotated[Literal["active", "deprecated", "retired"], Lower] = "active"
    review: Review = Review()
    change_reason: str = Field("", description="Why the case last changed.")


class Environment(_Open):
    as_of: Day | None = Field(None, description="The last day whose data the agent may see.")


class Case(_Open):
    id: Name
    label: Any = ""
    axes: dict[str, Any] = {}
    initial_environment: Environment = Environment()
    lifecycle: Lifecycle = Lifecycle()
    held_out: bool = False
    calibration_event: Annotated[
        list[Event], BeforeValidator(_listed, json_schema_input_type=list[Event] | Event | str)
    ] = []

    @model_validator(mode="after")
    def _events_can_be_told_apart(self) -> Self:
        for event_id, count in Counter(event.id for event in self.calibration_event).items():
            if count > 1:
                raise ValueError(f"calibration_event: {count} have the id {event_id!r}; name each")
        return self

    @property
    def as_of(self) -> date | None:
        return self.initial_environment.as_of

    def field(self, name: str) -> Any:
        """A field whose inner form is the library's own business."""
        return (self.model_extra or {}).get(name)

    def profile(self) -> CaseProfile:
        return CaseProfile(
            label=" / ".join(names_in(self.label)),
            status=self.lifecycle.status,
            review=self.lifecycle.review.status,
            compliance=self.lifecycle.review.compliance,
            held_out=self.held_out,
            axes={axis: names_in(values) for axis, values in self.axes.items()},
            dimensions=names_in(self.field("scored_dimensions")),
            gates=declared_gates(self.model_extra or {}),
            needs_authorisation=bool(self.field("authz_gated_actions")),
        )

    def substance(self) -> dict[str, Any]:
        """The parts whose change makes a new version, free of spelling and order."""
        return {
            "as_of": self.as_of,
            "calibration_event": {
                event.id: [getattr(event, name) for name in Event.model_fields]
                for event in self.calibration_event
            },
            "gates": set(declared_gates(self.model_extra or {})),
            **{name: self.field(name) or None for name in _JUDGED_BY},
        }

    def freeze(self, event: Event, today: date) -> FrozenEvent | None:
        """The event outside any round; None where only a round can give it an `as_of`."""
        if self.as_of:
            return freeze(event, self.as_of)
        if not needs_as_of(event):
            asked_on = min(today, event.fixed_end - DAY) if event.fixed_end else today
            return freeze(event, asked_on)
        if event.is_relative:
            return None
        raise ValueError("rule: it measures from as_of; add initial_environment.as_of")
