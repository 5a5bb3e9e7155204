"""Small values that the service remembers outside the chain, by topic and name."""

from sqlalchemy import Connection, delete, select

from calibration.ledger.engines import upsert
from calibration.ledger.tables import state


def recall(connection: Connection, topic: str) -> dict[str, str]:
    query = select(state.c.name, state.c.value).where(state.c.topic == topic)
    return dict(connection.execute(query).all())


def remember(connection: Connection, topic: str, name: str, value: str) -> None:
    connection.execute(upsert(connection, state), {"topic": topic, "name": name, "value": value})


def forget(connection: Connection, topic: str, name: str) -> None:
    connection.execute(delete(state).where(state.c.topic == topic, state.c.name == name))
