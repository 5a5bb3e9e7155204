import json

import pytest
from freezegun import freeze_time
from sqlalchemy import insert, text
from sqlalchemy.exc import DBAPIError

from calibration.ledger import Ledger, hashing, tables
from settlement_rules import rules
from tests.desk import case


def tamper(db, table, *statements):
    """As someone with the database's password would: drop the guards first."""
    with Ledger(db) as ledger, ledger.engine.connect() as connection:
        if ledger.engine.name == "sqlite":
            guards = [f"DROP TRIGGER no_{change}_{table}" for change in ("update", "delete")]
            guards.append("PRAGMA foreign_keys = OFF")
        else:
            guards = ["SET session_replication_role = replica"]
        for statement in (*guards, *statements):
            connection.execute(text(statement))
        connection.commit()


def test_the_database_itself_refuses_to_edit_or_remove_a_record(filled):
    with Ledger(filled) as ledger:
        for table in (tables.batch, *tables.CHAINED):
            for change in (table.update().values(id=table.c.id), table.delete()):
                with pytest.raises(DBAPIError, match="append-only"), ledger.scratch() as connection:
                    connection.execute(change)


def test_the_database_itself_refuses_an_impossible_probability(filled):
    with Ledger(filled) as ledger:
        with ledger.read() as view:
            row = next(view.rows(tables.prediction))._asdict() | {"id": 9, "agent": "new"}
        with (
            pytest.raises(DBAPIError, match="ck_prediction_probability"),
            ledger.scratch() as connection,
        ):
            connection.execute(insert(tables.prediction), row | {"probability": 1.7})


@pytest.mark.parametrize(
    ("table", "statement", "finding"),
    [
        (
            "prediction",
            "UPDATE prediction SET probability = 0.9 WHERE id = 2",
            "prediction 2 was edited",
        ),
        ("prediction", "DELETE FROM prediction WHERE id = 3", "prediction 3 was removed"),
        ("ruling", "UPDATE ruling SET outcome = 'false' WHERE id = 1", "ruling 1 was edited"),
        ("verdict", "UPDATE verdict SET passed = false WHERE id = 1", "verdict 1 was edited"),
        ("event", "DELETE FROM event WHERE id = 2", "event 2 was removed"),
        (
            "event_terms",
            "UPDATE event_terms SET cluster = 'x' WHERE id = 1",
            "event_terms 1 was edited",
        ),
        (
            "case_revision",
            "UPDATE case_revision SET profile = '{}' WHERE id = 2",
            "case_revision 2 was",
        ),
        ("round", "UPDATE round SET cases = '{}'", "round 1 was edited"),
        ("policy", "INSERT INTO policy VALUES (2, 1, '{}')", "policy 2 is in no batch"),
        ("blob", "UPDATE blob SET content = 'x' WHERE id = 1", "blob 1 was edited"),
        ("batch", "UPDATE batch SET recorded_at = '2020' WHERE id = 1", "batch 1 was edited"),
        ("batch", "DELETE FROM batch WHERE id = 2", "batch 2 was removed"),
    ],
)
def test_verify_names_the_record_that_was_touched(desk, filled, table, statement, finding):
    tamper(filled, table, statement)
    found = desk.json("verify", code=1)
    assert found["tampered"][0].startswith(finding)
    assert found["computed_differently"] == []


def test_only_a_checkpoint_catches_a_ledger_that_was_cut_short(desk, filled, tmp_path):
    earlier = desk.json("checkpoint")
    desk.run("void", "OIL", "--by", "risk-desk", "--reason", "withdrawn")
    kept = f"{earlier['digest']}\n{desk.run('checkpoint').stdout}"
    (tmp_path / "kept.txt").write_text(kept, encoding="utf-16")
    desk.run("verify", "--checkpoint", "kept.txt")
    tamper(filled, "ruling", "DELETE FROM ruling WHERE status = 'void'")
    tamper(filled, "batch", "DELETE FROM batch WHERE kind = 'void'")
    desk.run("verify", "--checkpoint", earlier["digest"])
    assert "cut short or rebuilt" in desk.run("verify", "--checkpoint", "kept.txt", code=1).stdout
    assert "no digest" in desk.refused("verify", "--checkpoint", "kept.text")


def test_verify_tells_changed_code_from_tampering(desk, filled, monkeypatch):
    monkeypatch.setitem(rules.OPERATORS, ">", rules.OPERATORS["<"])
    found = desk.json("verify", code=1)
    assert found["tampered"] == []
    assert "on OIL was true under rules 1" in found["computed_differently"][0]


def test_verify_needs_neither_the_library_nor_any_source(desk, filled):
    desk.library.rename("gone")
    assert desk.json("verify")["replayed"] == 1


def test_a_clock_that_was_set_back_is_pointed_out_and_hides_nothing(desk):
    with freeze_time("2025-04-01"):
        desk.sync(case())
    with freeze_time("2025-03-04"):
        desk.register([{"probability": 0.5}])
        assert desk.json("report")["agents"][0]["predictions"] == 1
    assert "batch 2 is stamped 2025-03-04" in desk.run("verify").stderr


def test_a_record_is_hashed_as_its_own_line_of_compact_json():
    rows = [(1, "a]\t[b\n", 0.1, None), (2, "沪深\u2028],[", True, 1e-07)]
    expected = [json.dumps(row, separators=(",", ":")).encode() for row in rows]
    assert hashing.record_lines(rows) == expected
