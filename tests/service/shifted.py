"""Runs `fineval` with its clock ahead by the seconds in the file `shift`, which may change."""

from datetime import datetime, timedelta
from pathlib import Path

from apscheduler.schedulers import base

from calibration import clock
from cli import app


class Shifted(datetime):
    @classmethod
    def now(cls, tz=None):
        shift = Path("shift")
        return datetime.now(tz) + timedelta(seconds=float(shift.exists() and shift.read_text()))


clock.datetime = base.datetime = Shifted
app()
