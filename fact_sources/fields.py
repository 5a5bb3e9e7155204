"""Checked values that the sources' keys, settings and replies share."""

import re
from collections.abc import Callable, Mapping
from decimal import Decimal
from typing import Annotated, Any, Literal, TypeVar

from pydantic import BeforeValidator, Field, TypeAdapter, ValidationError

from fact_sources.base import RefusedError, SourceSettings

S = TypeVar("S", bound=SourceSettings)

Number = Annotated[Decimal, Field(gt=-(10**30), lt=10**30)]
PriceField = Literal["open", "high", "low", "close"]

read_number = TypeAdapter[Decimal](Number).validate_python


def spelt(pattern: str, *, like: str, case: Callable[[str], str] = str) -> BeforeValidator:
    """Hold a key to a pattern, so that a case cannot steer the host, path or query."""

    def check(typed: object) -> str:
        text = case(str(typed).strip()) if type(typed) in (str, int) else ""
        if not re.fullmatch(pattern, text, re.ASCII):
            raise ValueError(f"write it like {like}")
        return text

    return BeforeValidator(check)


def read_settings(model: type[S], settings: Mapping[str, Any], *, source: str) -> S:
    """Check the operator's settings. A blank one, as an empty variable gives, counts as unset."""
    try:
        return model.model_validate({key: value for key, value in settings.items() if value != ""})
    except ValidationError as error:
        faults = "; ".join(
            f"sources.{source}.{'.'.join(map(str, fault['loc']))}: {fault['msg']}"
            for fault in error.errors()
        )
    # Raised out here, since the error that was caught holds the settings, keys and all.
    raise RefusedError(f"mend the setting {faults}")
