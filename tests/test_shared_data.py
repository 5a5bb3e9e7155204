"""Real forecasts and known traps, through the command line."""

import csv
import json

import pytest

pytestmark = pytest.mark.shared


def rows_of(path):
    with path.open(encoding="utf-8") as file:
        return list(csv.DictReader(file))


def spelt(outcome):
    return "" if outcome is None else str(outcome).lower()


@pytest.mark.parametrize(
    ("name", "events", "still_open"), [("spf", 1001, 0), ("forecastbench", 1150, 12)]
)
def test_published_outcomes_and_scores_are_reproduced(desk, shared, name, events, still_open):
    data = shared / "data" / name
    desk.run("register", data / "predictions.csv", "--cases", data / "library", "--backfill")
    desk.run("settle")

    listed = {(row["case_id"], row["event_id"]): row for row in desk.json("list")}
    expected = {
        (row["case_id"], row["event_id"]): row["outcome"]
        for row in rows_of(data / "expected_outcomes.csv")
    }
    assert len(expected) == events
    assert {key: spelt(row["outcome"]) for key, row in listed.items()} == expected

    report = desk.json("report")
    assert [row["label"] for row in report["pending"]] == ["registered, pending"] * still_open
    agents = {agent["agent"]: agent for agent in report["agents"]}
    for agent, scores in json.loads((data / "expected_scores.json").read_text()).items():
        assert {key: agents[agent][key] for key in scores} == pytest.approx(scores, abs=1e-9)
    assert desk.json("verify")["replayed"] == events - still_open


def test_every_trap(desk, shared):
    desk.run("sync", shared / "data/traps/library")
    desk.run("settle", code=1)
    unsettled = {"pending": "waiting", "overdue": "waiting", "review": "review"}
    found = {
        row["case_id"]: unsettled.get(row["status"]) or spelt(row["outcome"])
        for row in desk.json("list")
    }
    expected = rows_of(shared / "data/traps/expected.csv")
    assert len(expected) == 32
    assert found == {row["case_id"]: row["expected"] for row in expected}
