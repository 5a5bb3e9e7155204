"""The operator's settings: `fineval.toml` in the working folder, then `FINEVAL_…` variables."""

import os
from pathlib import Path
from tomllib import TOMLDecodeError
from typing import Any

from pydantic import ValidationError
from pydantic_settings import (
    BaseSettings,
    PydanticBaseSettingsSource,
    SettingsConfigDict,
    SettingsError,
    TomlConfigSettingsSource,
)

from calibration.errors import InputError
from calibration.faults import describe
from calibration.settings.answers import FactcheckSettings, JudgeSettings
from calibration.settings.service import ServiceSettings
from calibration.values import Policy


def _settings_file() -> str:
    return os.environ.get("FINEVAL_CONFIG", "fineval.toml")


class Settings(BaseSettings):
    model_config = SettingsConfigDict(
        env_prefix="FINEVAL_", env_nested_delimiter="__", hide_input_in_errors=True
    )

    db: str = "fineval.db"
    require_second_approver: bool = False
    standing: Policy = Policy()
    sources: dict[str, dict[str, Any]] = {}
    service: ServiceSettings = ServiceSettings()
    judge: JudgeSettings = JudgeSettings()
    factcheck: FactcheckSettings = FactcheckSettings()

    @classmethod
    def settings_customise_sources(
        cls,
        settings_cls: type[BaseSettings],
        init_settings: PydanticBaseSettingsSource,
        env_settings: PydanticBaseSettingsSource,
        dotenv_settings: PydanticBaseSettingsSource,
        file_secret_settings: PydanticBaseSettingsSource,
    ) -> tuple[PydanticBaseSettingsSource, ...]:
        return init_settings, env_settings, TomlConfigSettingsSource(settings_cls, _settings_file())


def load_settings() -> Settings:
    place = f"{_settings_file()} or a FINEVAL_ variable"
    if "FINEVAL_CONFIG" in os.environ and not Path(_settings_file()).is_file():
        raise InputError(f"{_settings_file()}: no such file; correct FINEVAL_CONFIG")
    try:
        return Settings()
    except ValidationError as error:
        raise InputError(*(f"{place}: {line}" for line in describe(error))) from None
    except (TOMLDecodeError, UnicodeError, SettingsError) as error:
        raise InputError(f"{place}: {error}; write it as TOML, in UTF-8") from None
