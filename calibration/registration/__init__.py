"""Registers predictions and hard-gate verdicts under the service's clock."""

from calibration.registration.forecasts import Admission, register_predictions
from calibration.registration.receipt import Receipt
from calibration.registration.verdicts import register_verdicts

__all__ = ["Admission", "Receipt", "register_predictions", "register_verdicts"]
