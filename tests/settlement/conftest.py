import pytest
from freezegun import freeze_time

from tests.loopback import Loopback


@pytest.fixture(autouse=True)
def clock():
    with freeze_time("2025-03-17 12:00") as frozen:
        yield frozen


@pytest.fixture
def server(monkeypatch):
    """One loopback server that stands for every service."""
    with Loopback() as server:
        for name in (
            "fred",
            "yahoo",
            "tencent",
            "eastmoney",
            "coinbase",
            "ecb",
            "sec",
            "polymarket",
        ):
            monkeypatch.setenv(f"FINEVAL_SOURCES__{name.upper()}__BASE_URL", server.url)
        yield server
