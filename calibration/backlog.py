"""What the results ask of the case library's maintainers."""

from collections import defaultdict
from collections.abc import Iterator
from typing import Any

import numpy as np
import pandas as pd

from calibration.ledger import View, cases, events, queue
from calibration.ledger.records import CaseRecord, EventRecord
from calibration.reporting.predictions import Scope
from calibration.reporting.samples import Clusters
from calibration.values import agent_name

Item = dict[str, Any]

_PLACES = 9  # So that 0.7 - 0.5 reaches a threshold of 0.2.


def backlog(
    view: View, *, round_name: str | None = None, confidence: float, spread: float
) -> dict[str, list[Item]]:
    """Only cases that are still active are listed, except where a source is dead."""
    scope = Scope(view, round_name)
    active = {
        name: one for name, one in cases.current(view).items() if one.profile.status == "active"
    }
    known = {one.key: one for one in events.load(view) if one.key in scope.events.index}
    listed = (scope.events["kind"] == "binary") & scope.events["case_id"].isin(active)
    binary = scope.predictions[listed.to_numpy()[scope.predictions["event"]]]
    scored = binary[binary["state"] == "settled"]
    return {
        "confident_misses": _confident_misses(scored, known, confidence),
        "thin_slices": sorted(_thin_slices(scope, active), key=lambda one: one["clusters"]),
        "unstable_repeats": _unstable_repeats(binary[binary["state"] != "void"], known, spread),
        "dead_sources": _dead_sources(view, known),
        "held_out_now_public": [
            one.names() | {"outcome": one.outcome}
            for one in known.values()
            if one.ruling.status == "settled"
            and one.case_id in active
            and active[one.case_id].profile.held_out
        ],
    }


def _ranges(predictions: pd.DataFrame) -> list[Any]:
    """The lowest and highest of each agent's forecasts of each event."""
    repeats = predictions.groupby(["event_key", "agent", "agent_version"], observed=True)
    return list(repeats["probability"].agg(["min", "max", "size"]).reset_index().itertuples())


def _about(row: Any, known: dict[int, EventRecord]) -> Item:
    return known[row.event_key].names() | {"agent": agent_name(row.agent, row.agent_version)}


def _confident_misses(
    scored: pd.DataFrame, known: dict[int, EventRecord], confidence: float
) -> list[Item]:
    """Each agent's worst forecast of an event, if it gave the wrong side `confidence` or more."""
    found = []
    missed = scored[(scored["loss"] ** 0.5).round(_PLACES) >= confidence]
    for row in _ranges(missed):
        outcome = known[row.event_key].outcome
        found.append(
            _about(row, known)
            | {"probability": row.min if outcome else row.max, "outcome": outcome}
        )
    return sorted(found, key=lambda one: -abs(one["probability"] - one["outcome"]))


def _unstable_repeats(
    predictions: pd.DataFrame, known: dict[int, EventRecord], spread: float
) -> list[Item]:
    wide = [
        row
        for row in _ranges(predictions)
        if row.size > 1 and round(row.max - row.min, _PLACES) >= spread
    ]
    return [
        _about(row, known) | {"repeats": row.size, "lowest": row.min, "highest": row.max}
        for row in sorted(wide, key=lambda row: row.min - row.max)
    ]


def _thin_slices(scope: Scope, active: dict[str, CaseRecord]) -> Iterator[Item]:
    """Slices that stay too small for a formal claim even once every event has settled."""
    members = defaultdict[tuple[str, str], list[int]](list)
    usable = (~scope.events["void"] & scope.events["bar"].isna()).tolist()
    for position, case_id in enumerate(scope.events["case_id"].tolist()):
        if case_id in active:
            profile = scope.profiles[position]
            for by, values in ({"dimension": profile.dimensions} | profile.axes).items():
                for value in values:
                    members[by, value] += [position] if usable[position] else []
    clusters, wanted = Clusters(scope.events), scope.policy.min_clusters
    for (by, value), positions in sorted(members.items()):
        count = clusters.among(np.array(positions)).clusters if positions else 0
        if count < wanted:
            yield {
                "by": by,
                "value": value,
                "events": len(positions),
                "clusters": count,
                "wanted": wanted,
            }


def _dead_sources(view: View, known: dict[int, EventRecord]) -> list[Item]:
    """`refused` will never work until a person acts; `failing` failed at its last try."""
    failures, found = queue.failures(view), []
    for event in known.values():
        if event.ruling.cause == "source_refused":
            found.append(event.names() | {"state": "refused", "reason": event.ruling.reason})
        elif event.key in failures:
            found.append(event.names() | {"state": "failing", "reason": failures[event.key]})
    return found
