"""A case of the library. Only `id` is required, and unknown fields are kept."""

from datetime import date
from typing import Annotated, Any

from pydantic import BeforeValidator, Field, PlainValidator, TypeAdapter, model_validator

from calibration.library.events import Event, event_slots
from calibration.library.fields import Day, Name, OpenModel, Text, can_read, read_day
from calibration.library.freezing import freeze, needs_as_of
from calibration.library.gates import declared_gates, gate_details
from calibration.library.lifecycle import Lifecycle
from calibration.library.shapes import names_in, read_axes, tags_in
from calibration.values import CaseProfile, FrozenEvent
from settlement_rules.periods import DAY

_JUDGED_BY = ("assertions", "pass_criteria", "tool_contracts")
_SLOTS = TypeAdapter(list[Event | None])


def _read_events(written: Any) -> list[Event]:
    return [event for event in _SLOTS.validate_python(event_slots(written)) if event]


def _read_flag(value: Any) -> Any:
    match value:
        case {"enabled": flag} | {"value": flag} | {"is_held_out": flag} | {"held_out": flag}:
            return _read_flag(flag)
        case "是" | "否":
            return value == "是"
    return value


class Environment(OpenModel):
    shorthand = "description"

    as_of: Day | None = Field(None, description="The last day whose data the agent may see.")


class Case(OpenModel):
    id: Name
    label: Text = ""
    axes: Annotated[dict[str, list[str]], PlainValidator(read_axes)] = Field(default_factory=dict)
    initial_environment: Environment = Environment()
    lifecycle: Lifecycle = Lifecycle()
    held_out: Annotated[bool, BeforeValidator(_read_flag)] = False
    calibration_event: Annotated[
        list[Event], PlainValidator(_read_events, json_schema_input_type=list[Event] | Event | str)
    ] = Field(default_factory=list)

    @model_validator(mode="before")
    @classmethod
    def _only_events_need_a_day(cls, fields: Any) -> Any:
        match fields:
            case {"initial_environment": {"as_of": as_of}} if as_of and not (
                can_read(read_day, as_of) or any(event_slots(fields.get("calibration_event")))
            ):
                return fields | {"initial_environment": {"as_of_in_words": as_of}}
        return fields

    @property
    def as_of(self) -> date | None:
        return self.initial_environment.as_of

    @property
    def is_retired(self) -> bool:
        return self.lifecycle.status == "retired"

    def profile(self) -> CaseProfile:
        return CaseProfile(
            label=self.label,
            status=self.lifecycle.status,
            review=self.lifecycle.review.status,
            compliance=self.lifecycle.review.compliance,
            held_out=self.held_out,
            axes={axis: tuple(values) for axis, values in self.axes.items()},
            dimensions=tags_in(self.field("scored_dimensions")),
            gates=declared_gates(self.model_extra or {}),
            needs_authorisation=bool(names_in(self.field("authz_gated_actions"))),
        )

    def substance(self) -> dict[str, Any]:
        """The parts whose change makes a new version, free of spelling and order."""
        return {
            "as_of": self.as_of or self.initial_environment.field("as_of_in_words"),
            "calibration_event": {
                event.id: [getattr(event, name) for name in Event.model_fields]
                for event in self.calibration_event
            },
            "gates": gate_details(self.model_extra or {}),
            **{name: self.field(name) or None for name in _JUDGED_BY},
        }

    def freeze(self, event: Event, today: date) -> FrozenEvent | None:
        """The event outside any round; None where only a round can give it an `as_of`."""
        if self.as_of:
            if event.closes_at and event.closes_at.date() < self.as_of:
                raise ValueError(f"closes_at: it is before as_of, {self.as_of}; move it later")
            return freeze(event, self.as_of)
        if not needs_as_of(event):
            # Asked no later than the window's eve, so that waiting into it is still stale.
            fixed = (event.maturity_window.start, event.fixed_end)
            return freeze(
                event, min([today, *(day - DAY for day in fixed if isinstance(day, date))])
            )
        if event.is_relative:
            return None
        raise ValueError("rule: it measures from as_of; add initial_environment.as_of")
