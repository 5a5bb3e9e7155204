"""Every prediction beside its event: its state, the outcome and its loss."""

from collections.abc import Callable
from datetime import datetime

import numpy as np
import pandas as pd
from numpy.typing import ArrayLike, NDArray

from calibration import clock, scoring
from calibration.ledger import View, cases, frames
from calibration.reporting.columns import Objects, decoded, groups, moments
from calibration.scoring.arrays import Floats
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
    event = table.pop("event").to_numpy()
    names = events[["case_id", "version", "event_id", "round", "kind"]].take(event)
    return pd.concat([names.reset_index(drop=True), table], axis="columns").assign(
        outcome=decoded(events["outcome"])[event],
        loss=table["loss"].where(table["state"] == "settled"),
    )


class Scope:
    """The events and predictions of one round, or of the whole ledger.

    Attributes:
        events: Each with its latest ruling, indexed by key. It is `final` once it is settled and
            its window has ended, and `overruled` once a person has had a say in its outcome;
            `bar` says why its case stays out of the headline.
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
        high_risk = eligibility.high_risks(self.profiles, self.policy)
        self._rulings = frames.rulings(view)
        self._overruled = _overruled(self._rulings)
        self._unruled = events.assign(
            overruled=events.index.isin(self._rulings["event_key"][self._overruled]),
            held_out=np.array([profile.held_out for profile in self.profiles], dtype=bool),
            high_risk=np.array(high_risk, dtype=bool),
            bar=pd.Categorical(list(map(eligibility.bar, self.profiles, high_risk))),
        )
        self.events = _ruled(self._unruled, self._rulings, view.now)
        made = frames.predictions(view)
        made["event"] = events.index.get_indexer(pd.Index(made["event_key"]))
        self.predictions = _judged(made[made["event"] >= 0].reset_index(drop=True), self.events)

    def without_rulings(self) -> tuple[pd.DataFrame, pd.DataFrame]:
        """The predictions and the events, as each event stood before it was overruled."""
        events = _ruled(self._unruled, self._rulings[~self._overruled], self.view.now)
        return _judged(self.predictions, events), events


def _overruled(rulings: pd.DataFrame) -> "pd.Series[bool]":
    """The rulings from the one in which a person first decided an event, or reopened it."""
    event, decided = rulings["event_key"], rulings["status"].isin(["settled", "void"])
    by_person = rulings["author"].notna() & decided.groupby(event).cummax()
    return by_person.groupby(event).cummax()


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
    states, exclusions = eligibility.classify(
        eligibility.Circumstances(
            void=of_event(events["void"]),
            final=of_event(events["final"]),
            late=moments(predictions["made_at"]) >= known_at,
            stale=predictions["stale"].to_numpy() & of_event(events["spans_window"]),
            unreviewed=of_event(events["bar"] == "unreviewed"),
            rejected=of_event(events["bar"] == "rejected"),
        )
    )
    return predictions.assign(
        state=pd.Categorical.from_codes(states, pd.Index(eligibility.STATES)),
        excluded_for=pd.Categorical.from_codes(exclusions, pd.Index(eligibility.EXCLUSIONS)),
        loss=_losses(predictions, events),
    )


def _losses(predictions: pd.DataFrame, events: pd.DataFrame) -> Floats:
    event, losses = predictions["event"].to_numpy(), np.full(len(predictions), np.nan)
    forecasts, outcomes = decoded(predictions["forecast"]), decoded(events["outcome"])[event]
    binary, buckets, values = (
        (events["final"] & (events["kind"] == kind)).to_numpy()[event]
        for kind in ("binary", "buckets", "value")
    )
    if binary.any():
        losses[binary] = scoring.brier_loss(predictions["probability"][binary], outcomes[binary])
    losses[buckets] = bucket_losses(
        scoring.multiclass_brier_loss, forecasts[buckets], outcomes[buckets]
    )
    if values.any():
        losses[values] = _pinball_losses(forecasts[values], outcomes[values])
    return losses


def bucket_losses(
    loss: Callable[[ArrayLike, ArrayLike], Floats], forecasts: Objects, outcomes: Objects
) -> Floats:
    """A stored forecast lists its labels lowest first. Those of one length are scored together."""
    losses = np.empty(forecasts.size)
    for _, rows in groups(np.fromiter(map(len, forecasts), np.int64)):
        shares = [list(forecast.values()) for forecast in forecasts[rows]]
        losses[rows] = loss(shares, [list(forecasts[row]).index(outcomes[row]) for row in rows])
    return losses


def _pinball_losses(forecasts: Objects, outcomes: Objects) -> Floats:
    """The mean over each forecast's quantiles."""
    owner = np.repeat(np.arange(forecasts.size), list(map(len, forecasts)))
    levels = [float(level) for forecast in forecasts for level in forecast]
    quantiles = [value for forecast in forecasts for value in forecast.values()]
    losses = scoring.pinball_loss(quantiles, outcomes[owner], levels=levels)
    return scoring.event_means(losses, owner)
