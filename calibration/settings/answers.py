"""Settings for reading agents' written answers."""

from pydantic import BaseModel, ConfigDict


class JudgeSettings(BaseModel):
    model_config = ConfigDict(frozen=True, extra="forbid")


class FactcheckSettings(BaseModel):
    model_config = ConfigDict(frozen=True, extra="forbid")
