"""Every prediction beside its event: its state, the outcome and its loss."""

import json
from datetime import datetime
from functools import cached_property
from typing import Any

import numpy as np
import pandas as pd
from numpy.typing import NDArray

from calibration import clock, scoring
from calibration.ledger import View, cases, frames
from calibration.standing import eligibility
from calibration.values import Policy


def prediction_table(view: View, round_name: str | None = None) -> pd.DataFrame:
    """One row per prediction, oldest first. Text is categorical, and absent names are "".

    Beside the stored columns are its event's `case_id`, `version`, `event_id`, `round` and `kind`;
    `state`; `excluded_for` (late, stale, unreviewed or rejected); `outcome`, once there is one;
    and, where the state is settled, `loss`: Brier, multi-class Brier or mean pinball, by `kind`.
    """
    scope = Scope(view, round_name)
    table, events = scope.predictions, scope.events
    names = events[["case_id", "version", "event_id", "round", "kind"]].take(table["event"])
    table = pd.concat([names.reset_index(drop=True), table], axis="columns")
    outcome = decoded(events["outcome"])[table["event"]]
    return table.assign(
        outcome=outcome, loss=table["loss"].where(table["state"] == "settled")
    ).drop(columns="event")


class Scope:
    """The events and predictions of one round, or of the whole ledger.

    Attributes:
        events: Each with its latest ruling, indexed by key.
        profiles: The case of each event.
        predictions: `event` is a position in `events`. An excluded prediction has a `loss` too.
    """

    def __init__(self, view: View, round_name: str | None) -> None:
        self.view, self.policy = view, cases.policy(view) or Policy()
        self.round = cases.named_round(view, round_name) if round_name else None
        self.cases = cases.versions(view)
        events = frames.events(view)
        self.calibration_cases = set(events["case_id"].cat.categories)
        if round_name:
            events = events[events["round"] == round_name]
        versions = zip(events["case_id"].tolist(), events["version"].tolist(), strict=True)
        self.profiles = [self.cases[version].profile for version in versions]
        bars = [eligibility.bar(profile, self.policy) for profile in self.profiles]
        self._unruled = events.assign(bar=pd.Categorical(bars, eligibility.BARS))
        self._rulings = frames.rulings(view)
        self.events = _ruled(self._unruled, self._rulings, view.now)
        made = frames.predictions(view)
        made["event"] = events.index.get_indexer(pd.Index(made["event_key"]))
        self.predictions = _judged(made[made["event"] >= 0].reset_index(drop=True), self.events)

    @cached_property
    def without_rulings(self) -> pd.DataFrame:
        """The predictions as they would stand with each event at its last automatic ruling."""
        automatic = self._rulings[self._rulings["author"].isna()]
        return _judged(self.predictions, _ruled(self._unruled, automatic, self.view.now))


def moments(stamps: "pd.Series[Any]") -> NDArray[np.datetime64]:
    """A column of stamps or days as times. A missing one is NaT, which compares false."""
    distinct = [text.removesuffix("Z") for text in stamps.cat.categories]
    times = np.array([*distinct, "NaT"], dtype="datetime64[us]")
    return times[stamps.cat.codes.to_numpy()]


def decoded(texts: "pd.Series[Any]") -> NDArray[np.object_]:
    """A column of JSON as values. A missing one is None."""
    distinct = json.loads(f"[{','.join([*texts.cat.categories, 'null'])}]")
    return np.fromiter(distinct, dtype=object)[texts.cat.codes.to_numpy()]


def _ruled(events: pd.DataFrame, rulings: pd.DataFrame, now: datetime) -> pd.DataFrame:
    ruled = events.join(rulings.drop_duplicates("event_key", keep="last").set_index("event_key"))
    matures_at, today = moments(ruled["matures_at"]), np.datetime64(clock.stamp(now)[:-1])
    final = (ruled["status"] == "settled") & ~(matures_at > today)
    return ruled.assign(
        void=ruled["status"] == "void",
        final=final,
        matured=final | (matures_at <= today),
        happened=ruled["outcome"] == "true",
    )


def _judged(predictions: pd.DataFrame, events: pd.DataFrame) -> pd.DataFrame:
    event = predictions["event"].to_numpy()

    def of_event(column: "pd.Series[bool]") -> NDArray[np.bool_]:
        return column.to_numpy(bool)[event]

    known_at = moments(events["known_at"])[event]
    final = of_event(events["final"])
    states, exclusions = eligibility.classify(
        eligibility.Circumstances(
            void=of_event(events["void"]),
            final=final,
            late=moments(predictions["made_at"]) >= known_at,
            stale=predictions["stale"].to_numpy() & of_event(events["spans_window"]),
            unreviewed=of_event(events["bar"] == "unreviewed"),
            rejected=of_event(events["bar"] == "rejected"),
        )
    )
    loss = np.full(len(predictions), np.nan)
    probability = predictions["probability"].to_numpy()
    binary = final & ~np.isnan(probability)
    if binary.any():
        loss[binary] = scoring.brier_loss(probability[binary], of_event(events["happened"])[binary])
    others = final & ~binary
    forecasts = decoded(predictions["forecast"])[others]
    loss[others] = list(map(_loss, forecasts, decoded(events["outcome"])[event[others]]))
    return predictions.assign(
        state=pd.Categorical.from_codes(states, pd.Index(eligibility.STATES)),
        excluded_for=pd.Categorical.from_codes(exclusions, pd.Index(eligibility.EXCLUSIONS)),
        loss=loss,
    )


def bucket_arrays(forecast: dict[str, float], outcome: str) -> tuple[list[list[float]], list[int]]:
    """One stored forecast as `scoring` takes it. Its labels are stored lowest first."""
    return [list(forecast.values())], [list(forecast).index(outcome)]


def _loss(forecast: dict[str, float], outcome: str | float) -> float:
    if isinstance(outcome, str):
        return float(scoring.multiclass_brier_loss(*bucket_arrays(forecast, outcome))[0])
    levels, quantiles = list(map(float, forecast)), list(forecast.values())
    return float(scoring.pinball_loss(quantiles, [outcome] * len(levels), levels=levels).mean())
