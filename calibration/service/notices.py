"""Tells the operator's webhook of each condition once, whichever worker sees it first."""

import html
import json
from collections import Counter
from datetime import timedelta
from typing import Any

import httpx
import structlog

from calibration import clock
from calibration.ledger import Ledger, View, state
from calibration.service.attention import Condition, Surveyor
from fact_sources.deadline import run_within

_TOPIC = "notices"
_TIMEOUT_SECONDS = 15
_TURN = timedelta(minutes=2)
"""How long other workers leave the webhook to one that is sending, and may have died."""
_LINES_IN_TEXT = 20
_CONDITIONS_IN_MESSAGE = 200

log = structlog.get_logger(__name__)


def notify(ledger: Ledger, surveyor: Surveyor, url: str) -> None:
    with ledger.read() as view:
        if _told(view) == {condition.key for condition in surveyor.survey(view).conditions}:
            return
    # The lock makes one worker the sender. It is let go before the call.
    with ledger.write("notices") as batch:
        if state.recall(batch.connection, _TOPIC).get("sending_until", "") > clock.stamp(batch.now):
            return
        conditions = surveyor.survey(batch).conditions
        # What has passed is forgotten, so that it is news if it comes back.
        told = _told(batch) & {condition.key for condition in conditions}
        state.remember(batch.connection, _TOPIC, "told", json.dumps(list(told)))
        if not (news := [condition for condition in conditions if condition.key not in told]):
            return
        state.remember(batch.connection, _TOPIC, "sending_until", clock.stamp(batch.now + _TURN))
    if failure := _deliver(url, _message(news)):
        log.warning("webhook_failed", error=failure, conditions=len(news))
    else:
        log.info("webhook_sent", conditions=len(news))
        told |= {condition.key for condition in news}
    with ledger.scratch() as connection:
        state.remember(connection, _TOPIC, "told", json.dumps(list(told)))
        state.forget(connection, _TOPIC, "sending_until")


def _told(view: View) -> set[str]:
    return set(json.loads(state.recall(view.connection, _TOPIC).get("told", "[]")))


def _message(news: list[Condition]) -> dict[str, Any]:
    counts = Counter(condition.kind for condition in news)
    headline = ", ".join(f"{number:,} {kind}" for kind, number in counts.items())
    lines = [f"fineval calibrate needs attention: {headline}", *map(str, news[:_LINES_IN_TEXT])]
    if len(news) > _LINES_IN_TEXT:
        lines.append("See them all with: fineval calibrate status --json")
    return {
        "text": html.escape("\n".join(lines), quote=False),  # Chat services read <…> as markup.
        "counts": counts,
        "conditions": [condition._asdict() for condition in news[:_CONDITIONS_IN_MESSAGE]],
    }


def _deliver(url: str, message: dict[str, Any]) -> str | None:
    """Why it failed, if it did. An httpx error's own text may hold the address, a secret."""

    def post() -> str | None:
        with httpx.stream("POST", url, json=message, timeout=_TIMEOUT_SECONDS) as reply:
            return None if reply.is_success else f"HTTP {reply.status_code}"

    try:
        return run_within(_TIMEOUT_SECONDS, post, thread_name="fineval-webhook")
    except (httpx.HTTPError, TimeoutError) as error:
        return type(error).__name__
