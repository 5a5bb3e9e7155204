import pytest
from freezegun import freeze_time

from tests.desk import case

pytestmark = pytest.mark.usefixtures("db")


def test_from_registration_to_verify(desk):
    with freeze_time("2025-03-03"):
        desk.sync(case())
        desk.facts({"2025-03-03": 99})
        desk.register([{"probability": 0.7}])
        desk.run("settle")
    with freeze_time("2025-03-16"):
        desk.facts({"2025-03-03": 99, "2025-03-14": 101})
        desk.run("settle")
        assert desk.event()["outcome"] is True
        desk.run("verify")
        desk.run("backup", "b.db")
        desk.run("restore", "b.db", "--db", "c.db")
        desk.run("verify", "--db", "c.db")
