import math

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from calibration import scoring


def test_every_event_weighs_one():
    assert scoring.repeat_weights(["b", "a", "b"]).tolist() == [0.5, 1, 0.5]


@given(st.lists(st.integers(-5, 5) | st.integers(-(2**63), 2**63 - 1), min_size=1))
def test_event_means_follow_the_sorted_labels(labels):
    events, values = np.array(labels), np.arange(len(labels))
    expected = [values[events == event].mean() for event in np.unique(events)]
    assert scoring.event_means(values, events) == pytest.approx(expected)


def test_an_infinite_loss_stays_with_its_event():
    assert scoring.event_means([math.inf, 1, 2], [0, 0, 1]).tolist() == [math.inf, 2]


def test_stability_looks_only_at_repeated_events():
    result = scoring.stability([0.4, 0.8, 0.5, 0.5, 0.5, 0.9], [0, 0, 1, 1, 1, 2])
    assert (result.events, result.flip_rate) == (2, 0.5)
    assert (result.spread, result.widest) == pytest.approx((0.2, 0.4))


def test_stability_is_unknown_without_repeats():
    assert scoring.stability([0.4, 0.8], [0, 1]) is None
