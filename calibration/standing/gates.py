"""What the verdicts on hard gates say of each agent."""

from collections import Counter, defaultdict
from collections.abc import Collection, Iterable, Iterator
from typing import NamedTuple

from calibration.ledger.records import GateVerdict
from calibration.values import ALL_GATES

Agent = tuple[str, str]
"""A name and a version, which may be empty."""


class Attempt(NamedTuple):
    """One run of an agent on a case that declares gates."""

    case_id: str
    version: int
    round: str
    agent: str
    agent_version: str
    run_id: str
    trial: str | None
    variant: str | None
    """With `trial`, None where no prediction tells: a verdict on any of them then serves."""
    gates: tuple[str, ...]


_RUN = slice(Attempt._fields.index("trial"))
"""The fields in which a verdict must equal an attempt."""


def unassessed(attempts: Iterable[Attempt], verdicts: Iterable[GateVerdict]) -> Counter[Agent]:
    """How many declared gates lack a verdict, over each agent's attempts."""
    on_run: dict[object, list[GateVerdict]] = defaultdict(list)
    for verdict in verdicts:
        on_run[verdict[_RUN]].append(verdict)
    missing = Counter[Agent]()
    for attempt in attempts:
        judged = {
            verdict.gate
            for verdict in on_run.get(attempt[_RUN], ())
            if _covers(verdict.trial, attempt.trial) and _covers(verdict.variant, attempt.variant)
        }
        if ALL_GATES not in judged:
            missing[attempt.agent, attempt.agent_version] += len(set(attempt.gates) - judged)
    return missing


def _covers(judged: str, attempted: str | None) -> bool:
    return attempted is None or judged in ("", attempted)


def blamed(failure: GateVerdict, agents: Collection[Agent]) -> Iterator[Agent]:
    """Those of `agents`, which are all that have predicted, against whom a failure counts.

    Leaving the version out of a verdict must not let a versioned agent off.
    """
    named = (failure.agent, failure.agent_version)
    if named in agents:
        yield named
    elif not failure.agent_version:
        yield from (agent for agent in agents if agent[0] == failure.agent)
