import math

import numpy as np
import pytest
from sklearn import metrics

from calibration import scoring


def test_yes_no_losses_agree_with_scikit_learn():
    random = np.random.default_rng(0)
    forecasts, outcomes = random.random(50), random.random(50) < 0.4
    brier, log = scoring.brier_loss(forecasts, outcomes), scoring.log_loss(forecasts, outcomes)
    assert brier.mean() == pytest.approx(metrics.brier_score_loss(outcomes, forecasts))
    assert log.mean() == pytest.approx(metrics.log_loss(outcomes, forecasts))


@pytest.mark.filterwarnings("error")
def test_log_loss_of_a_certain_forecast_is_zero_or_infinite():
    assert scoring.log_loss([0, 1, 0, 1], [0, 1, 1, 0]).tolist() == [0, 0, math.inf, math.inf]


def test_multiclass_brier_agrees_with_scikit_learn():
    forecasts, outcomes = np.random.default_rng(0).dirichlet([1] * 4, 20), np.arange(20) % 4
    expected = metrics.brier_score_loss(outcomes, forecasts, scale_by_half=True)
    assert scoring.multiclass_brier_loss(forecasts, outcomes).mean() == pytest.approx(expected)


@pytest.mark.parametrize("loss", [scoring.multiclass_brier_loss, scoring.ranked_probability_loss])
def test_bucket_losses_share_the_scale_of_brier(loss):
    assert loss([[0.3, 0.7], [0.3, 0.7]], [1, 0]) == pytest.approx([0.09, 0.49])
    assert loss([[1, 0.001, 0]], [2]) == [1]


def test_ranked_probability_rewards_a_near_miss():
    losses = scoring.ranked_probability_loss([[0, 1, 0], [1, 0, 0], [0.2, 0.5, 0.3]], [2, 2, 1])
    assert losses == pytest.approx([0.5, 1, 0.065])


def test_pinball_agrees_with_scikit_learn():
    quantiles, outcomes = np.random.default_rng(0).normal(size=(2, 30))
    expected = metrics.mean_pinball_loss(outcomes, quantiles, alpha=0.9)
    assert scoring.pinball_loss(quantiles, outcomes, levels=0.9).mean() == pytest.approx(expected)


def test_pinball_takes_a_level_per_quantile():
    assert scoring.pinball_loss([1, 5], [3, 3], levels=[0.1, 0.8]) == pytest.approx([0.2, 0.4])


def test_an_interval_covers_its_ends():
    assert scoring.covered([1] * 4, [2] * 4, [0, 1, 2, 3]).tolist() == [0, 1, 1, 0]


@pytest.mark.parametrize(
    ("score", "reference", "expected"),
    [(0.125, 0.25, 0.5), (0.5, 0.25, -1), (0.1, 0, None), (0.1, math.inf, None)],
)
def test_skill(score, reference, expected):
    assert scoring.skill(score, reference) == expected


@pytest.mark.parametrize(
    ("function", "arguments", "message"),
    [
        (scoring.brier_loss, ([70], [1]), "between 0 and 1"),
        (scoring.brier_loss, ([math.nan], [1]), "between 0 and 1"),
        (scoring.brier_loss, ([0.5], [None]), "0 or 1"),
        (scoring.brier_loss, ([0.5, 0.5], [1]), "one length"),
        (scoring.brier_loss, ([], []), "non-empty"),
        (scoring.multiclass_brier_loss, ([0.5, 0.5], [0]), "two or more buckets"),
        (scoring.ranked_probability_loss, ([[0.5, 0.5]], [-1]), "from 0 to 1"),
        (scoring.covered, ([2], [1], [1]), "must not exceed"),
        (scoring.covered, ([1], [2], [math.nan]), "finite"),
    ],
)
def test_bad_arrays_are_refused(function, arguments, message):
    with pytest.raises(ValueError, match=message):
        function(*arguments)
