"""Settings of the standing service."""

from pydantic import BaseModel, ConfigDict


class ServiceSettings(BaseModel):
    model_config = ConfigDict(frozen=True, extra="forbid")
