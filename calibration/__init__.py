"""fineval calibrate: register predictions, settle them when the facts mature, and score them.

import calibration

calibration.register("predictions.csv", cases="library")
calibration.settle()
print(calibration.scores())
"""

from importlib import import_module
from typing import TYPE_CHECKING, Any

from calibration.errors import InputError, LedgerError

if TYPE_CHECKING:
    from calibration.api import (
        Ledger,
        Receipt,
        Report,
        Settings,
        Swept,
        Synced,
        Verified,
        events,
        gates,
        register,
        report,
        scores,
        settle,
        sync,
        verify,
    )

__all__ = [
    "InputError",
    "Ledger",
    "LedgerError",
    "Receipt",
    "Report",
    "Settings",
    "Swept",
    "Synced",
    "Verified",
    "events",
    "gates",
    "register",
    "report",
    "scores",
    "settle",
    "sync",
    "verify",
]


def __getattr__(name: str) -> Any:
    """Loads the API on first use, so that `--help` does not wait for a database library."""
    if name not in __all__:
        raise AttributeError(f"module {__name__!r} has no attribute {name!r}")
    return getattr(import_module("calibration.api"), name)
