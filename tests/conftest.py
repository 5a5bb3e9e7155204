import os
from pathlib import Path

import pandas  # noqa: F401  Importing it first inside freeze_time crashes the interpreter.
import pytest
from hypothesis import settings

SHARED = Path(__file__).resolve().parents[2] / "shared"

settings.register_profile("seeded", derandomize=True, deadline=None, database=None)
settings.load_profile("seeded")


def pytest_runtest_setup(item):
    if item.get_closest_marker("shared") and not SHARED.is_dir():
        pytest.skip("the folder ../shared is absent")


@pytest.fixture
def shared():
    return SHARED


@pytest.fixture(autouse=True)
def own_folder_and_settings(tmp_path, monkeypatch):
    """No test sees the developer's ledger, fineval.toml or FINEVAL_ variables."""
    monkeypatch.chdir(tmp_path)
    for name in [name for name in os.environ if name.startswith("FINEVAL_")]:
        monkeypatch.delenv(name)
