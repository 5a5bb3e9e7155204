import math
from dataclasses import astuple

import numpy as np
import pandas as pd
import pytest
from hypothesis import given
from hypothesis import strategies as st
from model_diagnostics.scoring import SquaredError, decompose
from sklearn.isotonic import IsotonicRegression

from calibration import scoring


def calibrated(size, *, decimals=12, seed=0):
    random = np.random.default_rng(seed)
    forecasts = random.random(size).round(decimals)
    return forecasts, (random.random(size) < forecasts).astype(float)


@pytest.mark.shared
@pytest.mark.parametrize(
    ("name", "published"),
    [
        ("NOAA", (0.144, 0.006, 0.073, 0.211, 0.449)),
        ("SIDC", (0.172, 0.014, 0.053, 0.211, 0.515)),
        ("ASSA", (0.184, 0.007, 0.035, 0.211, math.inf)),
        ("MCSTAT", (0.193, 0.034, 0.052, 0.211, 0.587)),
    ],
)
def test_the_published_solar_flare_table(shared, name, published):
    table = pd.read_csv(shared / "data/scores/solar_flares.csv")
    parts = astuple(scoring.decompose(table[name], table["outcome"]))
    log_score = scoring.log_loss(table[name], table["outcome"]).mean()
    assert (*parts, log_score) == pytest.approx(published, abs=0.0005)


@pytest.mark.parametrize("decimals", [1, 12], ids=["ties", "continuous"])
@pytest.mark.parametrize("weights", [None, np.arange(200) % 7 + 0.5], ids=["equal", "weighted"])
def test_agrees_with_model_diagnostics(decimals, weights):
    forecasts, outcomes = calibrated(200, decimals=decimals)
    theirs = decompose(outcomes, forecasts, weights, scoring_function=SquaredError())
    expected = theirs.select("score", "miscalibration", "discrimination", "uncertainty").row(0)
    ours = scoring.decompose(forecasts, outcomes, weights=weights)
    assert astuple(ours) == pytest.approx(expected)


@pytest.mark.parametrize("outcome", [0, 1])
def test_one_outcome_leaves_only_miscalibration(outcome):
    forecasts, outcomes = np.array([0.2, 0.9, 0.9, 1]), np.full(4, outcome)
    fitted = IsotonicRegression().fit_transform(forecasts, outcomes)
    brier = np.mean((forecasts - fitted) ** 2)
    assert astuple(scoring.decompose(forecasts, outcomes)) == pytest.approx((brier, brier, 0, 0))


FORECAST = st.sampled_from([-0.0, 0.0, 0.3, 1.0]) | st.floats(0, 1)


@given(st.lists(st.tuples(st.booleans(), st.lists(FORECAST, min_size=1, max_size=4)), min_size=1))
def test_the_parts_add_up_with_each_event_counted_once(cases):
    rows = [(p, yes, event) for event, (yes, repeats) in enumerate(cases) for p in repeats]
    forecasts, outcomes, events = np.array(rows).T
    parts = scoring.decompose(forecasts, outcomes, events=events)
    by_event = [np.mean([(p - yes) ** 2 for p in repeats]) for yes, repeats in cases]
    assert parts.brier == pytest.approx(np.mean(by_event))
    assert parts.mcb - parts.dsc + parts.unc == pytest.approx(parts.brier)
    unweighted = scoring.decompose(forecasts, outcomes)
    equal = scoring.decompose(forecasts, outcomes, weights=np.ones(len(rows)))
    assert astuple(unweighted) == pytest.approx(astuple(equal))


@pytest.mark.parametrize("decimals", [1, 12])
def test_the_curve_agrees_with_scikit_learn(decimals):
    forecasts, outcomes = calibrated(200, decimals=decimals)
    events = np.sqrt(np.arange(200) * 50).astype(int)
    weights = scoring.repeat_weights(events)
    expected = IsotonicRegression().fit(forecasts, outcomes, weights).predict(forecasts)
    curve = scoring.calibration_curve(forecasts, outcomes, events=events)
    assert np.interp(forecasts, curve.forecasts, curve.frequencies) == pytest.approx(expected)


def test_the_band_of_one_forecast_is_binomial():
    curve = scoring.calibration_curve([0.5] * 100, [1] * 100, resamples=4000)
    assert (*curve.band_lower, *curve.band_upper) == pytest.approx((0.4, 0.6), abs=0.011)


@pytest.mark.parametrize("size", [100, 5000])
def test_the_band_holds_calibrated_curves(size):
    inside = []
    for seed in range(30):
        curve = scoring.calibration_curve(*calibrated(size, seed=seed), resamples=200)
        heights = np.interp(curve.band_forecasts, curve.forecasts, curve.frequencies)
        inside.append(np.mean((curve.band_lower <= heights + 1e-9) & (heights <= curve.band_upper)))
    assert 0.9 < np.mean(inside) < 0.99


def test_a_forecast_repeated_eight_times_is_one_sample():
    forecasts, outcomes = calibrated(30)
    events = np.arange(30).repeat(8)
    once = scoring.calibration_curve(forecasts, outcomes)
    repeated = scoring.calibration_curve(forecasts[events], outcomes[events], events=events)
    assert repeated.band_upper == pytest.approx(once.band_upper)
    assert scoring.chance_mcb(forecasts[events], events=events) == scoring.chance_mcb(forecasts)


@pytest.mark.parametrize(("size", "repeats"), [(30, 1), (5000, 1), (60, 4)])
def test_chance_mcb_is_what_calibrated_agents_show(size, repeats):
    events = np.arange(size).repeat(repeats)
    shown = []
    for seed in range(200):
        chances, outcomes = calibrated(size, seed=seed)
        forecasts = (chances[events] + np.linspace(-0.01, 0.01, events.size)).clip(0, 1)
        shown.append(scoring.decompose(forecasts, outcomes[events], events=events).mcb)
    chance = scoring.chance_mcb(forecasts, events=events)
    assert astuple(chance) == pytest.approx((np.mean(shown), np.quantile(shown, 0.95)), rel=0.2)


def test_resampling_is_seeded():
    forecasts, _ = calibrated(30)
    assert scoring.chance_mcb(forecasts) == scoring.chance_mcb(forecasts)
    assert scoring.chance_mcb(forecasts) != scoring.chance_mcb(forecasts, seed=1)


@pytest.mark.parametrize(
    ("function", "options", "message"),
    [
        (scoring.decompose, {"weights": [1, 0]}, "positive"),
        (scoring.decompose, {"events": [1]}, "one length"),
        (scoring.calibration_curve, {"resamples": 0}, "at least 1"),
    ],
)
def test_bad_options_are_refused(function, options, message):
    with pytest.raises(ValueError, match=message):
        function([0.1, 0.2], [0, 1], **options)
