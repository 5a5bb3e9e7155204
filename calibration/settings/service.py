"""Settings of the standing service."""

from pathlib import Path
from typing import Literal

from pydantic import BaseModel, ConfigDict, Field, HttpUrl, Secret

_A_DAY = 86_400


class ServiceSettings(BaseModel):
    model_config = ConfigDict(frozen=True, extra="forbid", hide_input_in_errors=True)

    http: bool = True
    host: str = Field(default="127.0.0.1", min_length=1)
    port: int = Field(default=8750, ge=0, le=65535)
    max_body_bytes: int = Field(default=16 * 2**20, ge=1)
    interval: float = Field(default=60, ge=0.1, le=_A_DAY)
    """The longest pause between two sweeps, in seconds."""
    stalled_after: float = Field(default=900, gt=0, le=_A_DAY)
    """Seconds beyond `interval` without any progress, after which /healthz fails."""
    cases: Path | None = None
    overlay: Path | None = None
    report: Path | None = None
    lang: Literal["en", "zh"] = "en"
    webhook_url: Secret[HttpUrl] | None = None
    calendar_warning_days: int = Field(default=60, ge=0, le=3650)
