import math

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from scipy import stats

from calibration import scoring


def interval(losses, **options):
    return scoring.mean_interval(losses, scoring.Dependence(range(len(losses))), **options)


@given(st.lists(st.floats(0, 1), min_size=scoring.MIN_CLUSTERS), st.booleans())
def test_it_holds_the_mean_has_width_and_stays_in_range(losses, with_worst):
    worst = np.maximum(losses, (1 - np.sqrt(losses)) ** 2) if with_worst else None
    lower, upper = interval(losses, worst=worst)
    assert 0 <= lower <= np.mean(losses) <= upper <= 1
    assert upper > lower


@pytest.mark.parametrize("rate", [0.01, 0.03, 0.05, 0.1, 0.2])
def test_it_covers_at_thirty_rare_events(rate):
    coverage = 0
    for yes in range(31):
        losses = scoring.brier_loss([rate] * 30, np.arange(30) < yes)
        lower, upper = interval(losses, worst=[(1 - rate) ** 2] * 30)
        coverage += stats.binom.pmf(yes, 30, rate) * (lower <= rate * (1 - rate) <= upper)
    assert coverage >= 0.93


def test_a_large_sample_gives_the_t_interval():
    losses = np.random.default_rng(0).random(20_000) ** 2
    expected = stats.ttest_1samp(losses, 0).confidence_interval()
    assert interval(losses) == pytest.approx(expected, abs=1e-4)


def test_copies_within_a_cluster_add_nothing():
    losses, clusters = np.linspace(0, 0.5, 12), np.arange(12).repeat(30)
    copied = scoring.mean_interval(losses[clusters], scoring.Dependence(clusters))
    assert copied == pytest.approx(interval(losses))


def test_knowing_the_worst_losses_narrows_only_the_upper_side():
    losses = [0.16, 0.36] * 5
    plain, informed = interval(losses), interval(losses, worst=[0.36] * 10)
    assert informed.lower == plain.lower
    assert 0.26 < informed.upper < plain.upper


def test_an_unbounded_loss_scales_with_its_unit():
    losses = np.arange(10.0) ** 2
    expected = np.array(interval(losses, maximum=math.inf)) * 100
    assert interval(losses * 100, maximum=math.inf) == pytest.approx(expected)


@pytest.mark.parametrize("losses", [[2] * 6, [1, 2, 3, 4, math.inf]])
def test_unbounded_losses_that_are_equal_or_infinite_have_none(losses):
    assert interval(losses, maximum=math.inf) is None


def test_a_loss_out_of_range_is_refused():
    with pytest.raises(ValueError, match="between 0 and 1"):
        interval([2] * 6)
