"""Groups of predictions as arrays, and the clusters of their events."""

from dataclasses import dataclass, fields
from functools import cached_property
from itertools import chain
from typing import Any, Self

import numpy as np
import pandas as pd
from numpy.typing import NDArray

from calibration import scoring
from calibration.reporting.columns import codes, days, decoded, distinct
from calibration.reporting.model import Brier, Range
from calibration.scoring.arrays import Floats, Integers
from calibration.standing.claims import SampleSize


def plain(interval: scoring.Interval | None) -> Range | None:
    return interval and (float(interval.lower), float(interval.upper))


class Clusters:
    """Finds which of any set of events move together. Events outside the set join nothing."""

    def __init__(self, events: pd.DataFrame) -> None:
        own = codes(events["cluster"])
        last_day = codes(events["ends_on"])
        # Own clusters, last days and events that have neither are numbered apart.
        kinds = [3 * own, 3 * last_day + 1], 3 * np.arange(len(events)) + 2
        self._group: Integers = np.select([own >= 0, last_day >= 0], *kinds)
        names = [each or () for each in decoded(events["decided_by"])]
        links = pd.DataFrame({"event": np.repeat(np.arange(len(names)), list(map(len, names)))})
        links["name"] = pd.factorize(np.fromiter(chain.from_iterable(names), dtype=object))[0]
        links["group"] = self._group[links["event"]]
        # Nearly every observation decides events of one day only, and so adds nothing.
        bridges = links[links.groupby("name")["group"].transform("nunique") > 1]
        self._bridges = bridges[["event", "group", "name"]].to_numpy().T
        self._series = codes(events["series"])
        self._as_of = days(events["as_of"])
        self._end = np.fmax(days(events["ends_on"]), self._as_of)
        self._known: dict[bytes, scoring.Dependence] = {}

    def among(self, events: Integers) -> scoring.Dependence:
        """`events` are ascending positions."""
        if (key := events.tobytes()) not in self._known:
            self._known[key] = scoring.Dependence(
                self._labels(events),
                series=self._series[events],
                as_of=self._as_of[events],
                end=self._end[events],
            )
        return self._known[key]

    def _labels(self, events: Integers) -> Integers:
        group = self._group[events]
        _, bridged, name = self._bridges[:, np.isin(self._bridges[0], events)]
        if not name.size:
            return group
        no_name = np.full(events.size, -1)
        return scoring.cluster_labels(np.r_[group, bridged], np.r_[no_name, name])[: events.size]


@dataclass(frozen=True, eq=False)
class Forecasts:
    """Yes-or-no predictions, an array entry each. What is per event averages their repeats."""

    event: Integers
    probability: Floats
    loss: Floats
    happened: NDArray[np.bool_]
    made_on: Floats

    @classmethod
    def of(cls, predictions: pd.DataFrame, events: pd.DataFrame) -> Self:
        event = predictions["event"].to_numpy()
        return cls(
            event=event,
            probability=predictions["probability"].to_numpy(),
            loss=predictions["loss"].to_numpy(),
            happened=events["happened"].to_numpy()[event],
            made_on=days(predictions["made_at"]),
        )

    def take(self, rows: Integers) -> Self:
        """Those of `rows` that hold a probability."""
        rows = rows[~np.isnan(self.probability[rows])]
        return type(self)(*(getattr(self, column.name)[rows] for column in fields(self)))

    def __len__(self) -> int:
        return self.event.size

    @cached_property
    def events(self) -> Integers:
        return distinct(self.event)

    def per_event(self, values: NDArray[Any]) -> Floats:
        return scoring.event_means(values, self.event)

    @cached_property
    def losses(self) -> Floats:
        return self.per_event(self.loss)

    @cached_property
    def if_yes(self) -> Floats:
        return self.per_event((1 - self.probability) ** 2)

    @cached_property
    def if_no(self) -> Floats:
        return self.per_event(self.probability**2)

    @cached_property
    def mean_made_on(self) -> Floats:
        return self.per_event(self.made_on)

    @cached_property
    def yes(self) -> int:
        return distinct(self.event[self.happened]).size

    def size(self, clusters: Clusters) -> SampleSize:
        rarer = min(self.yes, self.events.size - self.yes)
        return SampleSize(clusters.among(self.events).clusters, rarer)

    def brier(self, clusters: Clusters) -> Brier:
        if not self:
            return Brier()
        dependence, worst = clusters.among(self.events), np.maximum(self.if_yes, self.if_no)
        return Brier(
            events=dependence.events,
            clusters=dependence.clusters,
            brier=float(self.losses.mean()),
            brier_ci=plain(scoring.mean_interval(self.losses, dependence, worst=worst)),
            no_interval=dependence.shortfall,
        )
