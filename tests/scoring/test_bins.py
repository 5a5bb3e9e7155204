import numpy as np
import pytest
from scipy.stats import binomtest

from calibration import scoring


@pytest.mark.parametrize(
    ("forecast", "lower"),
    [(0, 0), (0.299, 0.2), (0.3, 0.3), (0.7 - 0.4, 0.3), (0.6, 0.6), (0.7, 0.7), (1, 0.9)],
)
def test_an_edge_belongs_to_the_bin_above(forecast, lower):
    (only,) = scoring.binned_curve([forecast], [1]).bins
    assert only.lower == lower


@pytest.mark.parametrize("yes", [0, 3, 10])
@pytest.mark.parametrize("repeats", [1, 8])
def test_a_bin_has_wilsons_interval_on_its_events(yes, repeats):
    events = np.arange(10).repeat(repeats)
    (only,) = scoring.binned_curve([0.3] * events.size, events < yes, events=events).bins
    assert (only.predictions, only.events) == (10 * repeats, 10)
    assert only.interval == pytest.approx(binomtest(yes, 10).proportion_ci(method="wilson"))


def test_an_event_is_shared_among_the_bins_of_its_repeats():
    curve = scoring.binned_curve([0.2, 0.8, 0.2], [1, 1, 0], events=["a", "a", "b"], bins=2)
    assert [each.weight for each in curve.bins] == [1.5, 0.5]
    assert [each.frequency for each in curve.bins] == pytest.approx([1 / 3, 1])
    assert curve.ece == pytest.approx(0.75 * (1 / 3 - 0.2) + 0.25 * 0.2)
