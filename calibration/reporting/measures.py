"""An agent's scores on each kind of forecast. Kinds are never averaged together."""

import math
from collections import defaultdict
from dataclasses import asdict
from typing import Any, NamedTuple

import numpy as np

from calibration import scoring
from calibration.reporting import model
from calibration.reporting.columns import Objects, distinct
from calibration.reporting.predictions import bucket_losses
from calibration.reporting.samples import Clusters, Forecasts, plain
from calibration.scoring.arrays import Floats, Integers
from calibration.standing.claims import SampleSize, Standing, slice_standing
from calibration.values import Policy


def binary_measures(scored: Forecasts, *, unsettled: Forecasts, stated: Floats) -> dict[str, Any]:
    """Fields of `AgentResult`. `stated` is every event's reference probability, or NaN."""
    forecasts, happened, event = scored.probability, scored.happened, scored.event
    parts = scoring.decompose(forecasts, happened, events=event)
    chance = scoring.chance_mcb(forecasts, events=event)
    binned = scoring.binned_curve(forecasts, happened, events=event)
    stability = scoring.stability(forecasts, event)
    reference = (stated[scored.events] - scored.per_event(happened)) ** 2
    has_reference = ~np.isnan(reference)
    return {
        "mcb": parts.mcb,
        "dsc": parts.dsc,
        "unc": parts.unc,
        "chance_mcb": chance.mean,
        "chance_mcb_p95": chance.p95,
        "ece": binned.ece,
        "log_score": float(scored.per_event(scoring.log_loss(forecasts, happened)).mean()),
        "skill": scoring.skill(parts.brier, parts.unc),
        "reference_skill": scoring.skill(
            scored.losses[has_reference].sum(), reference[has_reference].sum()
        ),
        "reference_events": int(has_reference.sum()),
        "yes": scored.yes,
        "no": scored.events.size - scored.yes,
        "brier_bounds": _bounds(scored, unsettled) if unsettled else None,
        "stability": stability and model.Stability(**asdict(stability)),
        "curve": _curve(scored, binned),
    }


def _bounds(scored: Forecasts, unsettled: Forecasts) -> model.Range:
    best, worst = (
        float(np.r_[scored.losses, extreme(unsettled.if_yes, unsettled.if_no)].mean())
        for extreme in (np.minimum, np.maximum)
    )
    return best, worst


def _curve(scored: Forecasts, binned: scoring.BinnedCurve) -> model.Curve:
    corp = scoring.calibration_curve(scored.probability, scored.happened, events=scored.event)
    band = (corp.band_forecasts.tolist(), corp.band_lower.tolist(), corp.band_upper.tolist())
    bins = [dict(vars(each)) for each in binned.bins]
    return model.Curve(
        points=list(zip(corp.forecasts.tolist(), corp.frequencies.tolist(), strict=True)),
        band=list(zip(*band, strict=True)),
        bins=[model.Bin(ci=tuple(each.pop("interval")), **each) for each in bins],
    )


class OtherForecasts(NamedTuple):
    """Scored predictions of buckets, or of quantiles: an array entry each."""

    event: Integers
    forecast: Objects
    outcome: Objects
    loss: Floats

    def take(self, rows: Integers) -> "OtherForecasts":
        return OtherForecasts._make(column[rows] for column in self)

    def buckets(self, clusters: Clusters, whole: Standing, policy: Policy) -> model.BucketScores:
        ranked = bucket_losses(scoring.ranked_probability_loss, self.forecast, self.outcome)
        return model.BucketScores(
            **self._counts(clusters, whole, policy),
            **self._score("brier", self.loss, clusters),
            **self._score("rps", ranked, clusters),
        )

    def quantiles(
        self, clusters: Clusters, whole: Standing, policy: Policy
    ) -> model.QuantileScores:
        fields = self._counts(clusters, whole, policy)
        fields |= self._score("pinball", self.loss, clusters, maximum=math.inf)
        if not (fields["pinball_ci"] or fields["no_interval"]):
            fields["no_interval"] = "no_variation"
        return model.QuantileScores(**fields, coverage=self._coverage())

    def _counts(self, clusters: Clusters, whole: Standing, policy: Policy) -> dict[str, Any]:
        dependence = clusters.among(distinct(self.event))
        return {
            "predictions": self.event.size,
            "events": dependence.events,
            "clusters": dependence.clusters,
            "no_interval": dependence.shortfall,
            "standing": slice_standing(whole, SampleSize(dependence.clusters), policy),
        }

    def _score(
        self, name: str, losses: Floats, clusters: Clusters, *, maximum: float = 1.0
    ) -> dict[str, Any]:
        means = scoring.event_means(losses, self.event)
        dependence = clusters.among(distinct(self.event))
        interval = scoring.mean_interval(means, dependence, maximum=maximum)
        return {name: float(means.mean()), f"{name}_ci": plain(interval)}

    def _coverage(self) -> list[model.IntervalCoverage]:
        """A forecast's intervals pair its lowest quantile with its highest, and so on inward."""
        by_width = defaultdict(list)
        for event, forecast, outcome in zip(self.event, self.forecast, self.outcome, strict=True):
            points = [(float(level), value) for level, value in forecast.items()]
            for place in range(len(points) // 2):
                (bottom, lower), (top, upper) = points[place], points[-1 - place]
                by_width[round(top - bottom, 9)].append((event, lower, upper, outcome))
        found = []
        for stated, intervals in sorted(by_width.items()):
            events, *bounds_and_outcomes = zip(*intervals, strict=True)
            hits = scoring.event_means(scoring.covered(*bounds_and_outcomes), events)
            found.append(
                model.IntervalCoverage(stated=stated, observed=float(hits.mean()), events=hits.size)
            )
        return found
