"""When an unsettled event is tried again."""

from datetime import datetime, timedelta

from calibration import clock
from calibration.ledger.queue import ALWAYS, Turn
from calibration.settlement.attempt import Job, Result

WATCH_EVERY = timedelta(days=1)
FIRST_RETRY = timedelta(minutes=15)
_DOUBLINGS_TO_A_DAY = 7


def next_turn(job: Job, result: Result, attempts: int, now: datetime) -> Turn:
    """Open windows are watched daily. A retry waits twice as long each time, up to a day."""
    matured, matures_at = job.event.has_matured(now), job.event.frozen.matures_at or ""
    if matured or result.failure:
        pause = min(FIRST_RETRY * 2 ** min(attempts, _DOUBLINGS_TO_A_DAY), WATCH_EVERY)
        attempts += 1
    else:
        pause, attempts = WATCH_EVERY, 0
    due_at = clock.stamp(now + pause)
    worth_trying = matured or result.failure or job.terms.may_settle_early
    return Turn(
        job.event.key,
        due_at=due_at if matured else min(due_at, matures_at),
        ready_at=ALWAYS if worth_trying else matures_at,
        attempts=attempts,
        failure=result.failure,
    )
