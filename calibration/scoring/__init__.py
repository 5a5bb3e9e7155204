"""Arrays in, numbers out: losses, calibration, intervals and comparisons.

Two kinds of array appear. Losses and calibration take one entry per *prediction*, with `events`
to say which are repeats of one event. Intervals and comparisons take one entry per *event*, as
`event_means` gives, with a `Dependence` to say which events move together. Arrays that cannot be
scored raise `ValueError`.
"""

from calibration.scoring.bins import Bin, BinnedCurve, binned_curve
from calibration.scoring.comparisons import Comparison, Pair, compare
from calibration.scoring.corp import (
    CalibrationCurve,
    ChanceMCB,
    Decomposition,
    calibration_curve,
    chance_mcb,
    decompose,
)
from calibration.scoring.dependence import (
    MIN_CLUSTERS,
    MIN_EFFECTIVE_CLUSTERS,
    Dependence,
    cluster_labels,
)
from calibration.scoring.intervals import Interval, mean_interval
from calibration.scoring.losses import (
    brier_loss,
    covered,
    log_loss,
    multiclass_brier_loss,
    pinball_loss,
    ranked_probability_loss,
    skill,
)
from calibration.scoring.repeats import Stability, event_means, repeat_weights, stability

__all__ = [
    "MIN_CLUSTERS",
    "MIN_EFFECTIVE_CLUSTERS",
    "Bin",
    "BinnedCurve",
    "CalibrationCurve",
    "ChanceMCB",
    "Comparison",
    "Decomposition",
    "Dependence",
    "Interval",
    "Pair",
    "Stability",
    "binned_curve",
    "brier_loss",
    "calibration_curve",
    "chance_mcb",
    "cluster_labels",
    "compare",
    "covered",
    "decompose",
    "event_means",
    "log_loss",
    "mean_interval",
    "multiclass_brier_loss",
    "pinball_loss",
    "ranked_probability_loss",
    "repeat_weights",
    "skill",
    "stability",
]
