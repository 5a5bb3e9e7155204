import pytest

from tests.desk import case


@pytest.fixture
def filled(desk, db):
    """A ledger with a record in every chained table."""
    desk.cases(case(), case("GAS", end="P1M", label="天然气"))
    desk.facts({"2025-03-14": 101})
    rows = [
        {"agent": name, "probability": 0.1, "made_at": "2025-03-03", "hard_gate": "pass"}
        for name in "甲乙丙"
    ]
    desk.register(rows, "--cases", desk.library, "--backfill")
    desk.run("round", "open", "Q2", "--cases", desk.library, "--as-of", "2025-04-01")
    desk.run("settle")
    return db
