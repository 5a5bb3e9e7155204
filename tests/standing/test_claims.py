import pytest

from calibration.standing.claims import Contest, SampleSize, TrackRecord, assess, slice_standing
from calibration.values import Policy

ENOUGH = SampleSize(clusters=30, rarer_outcome=5)


@pytest.mark.parametrize(
    ("facts", "standing", "reasons"),
    [
        ({}, "formal", []),
        ({"sample": SampleSize(29, 5)}, "observed", ["small_sample"]),
        ({"sample": SampleSize(30, 4)}, "observed", ["small_sample"]),
        ({"sample": SampleSize(30)}, "formal", []),
        ({"answered": 19, "offered": 20}, "formal", []),
        ({"answered": 94, "offered": 100}, "observed", ["low_coverage"]),
        ({"unsettled": 3, "matured": 30}, "formal", []),
        ({"unsettled": 4, "matured": 39}, "observed", ["unsettled"]),
        ({"stale": True, "backfilled": True}, "observed", ["backfilled", "stale"]),
        ({"sample": None}, "pending", []),
        ({"sample": None, "gates_unassessed": True}, "pending", ["gates_unassessed"]),
        ({"sample": None, "gate_failed": True}, "gate_failed", []),
        ({"gate_failed": True, "regression": True}, "gate_failed", ["regression"]),
    ],
)
def test_standing_at_each_threshold(facts, standing, reasons):
    assert assess(TrackRecord(**{"sample": ENOUGH} | facts), Policy()) == (standing, reasons)


@pytest.mark.parametrize(
    ("whole", "sample", "expected"),
    [
        ("formal", ENOUGH, "formal"),
        ("formal", SampleSize(29, 5), "observed"),
        ("observed", ENOUGH, "observed"),
        ("gate_failed", ENOUGH, "gate_failed"),
    ],
)
def test_a_slice_never_stands_higher_than_the_whole(whole, sample, expected):
    assert slice_standing(whole, sample, Policy()) == expected


@pytest.mark.parametrize(
    ("facts", "obstacles", "standing"),
    [
        ({}, [], "formal"),
        ({"significant": False}, ["not_significant"], "formal"),
        ({"clusters": 29}, ["small_sample"], "observed"),
        ({"lead_gap_days": 7.1}, ["lead_times"], "observed"),
        ({"pending": 1}, [], "observed"),
        ({"standings": ("formal", "observed")}, [], "observed"),
    ],
)
def test_what_a_comparison_may_claim(facts, obstacles, standing):
    fair = {"standings": ("formal", "formal"), "clusters": 30, "lead_gap_days": 7, "pending": 0}
    contest = Contest(**fair | {"significant": True} | facts)
    assert (contest.obstacles(Policy()), contest.standing(Policy())) == (obstacles, standing)
