"""What the verdicts on hard gates say of each agent."""

from collections import Counter
from collections.abc import Collection, Iterator
from itertools import combinations

import pandas as pd

from calibration.ledger.records import GateVerdict
from calibration.values import ALL_GATES

Agent = tuple[str, str]
"""A name and a version, which may be empty."""

_STANDS_FOR_ALL = {"trial": "", "variant": "", "gate": ALL_GATES}


def unassessed(owed: pd.DataFrame, verdicts: pd.DataFrame) -> Counter[Agent]:
    """How many of the verdicts that each agent owes are missing.

    Both tables have columns named as `GateVerdict`'s fields. A verdict must agree on each column
    of `owed`, except that a blank trial or variant, or the gate "*", stands for all.
    """
    loose = [column for column in _STANDS_FOR_ALL if column in owed]
    for count in reversed(range(len(loose) + 1)):
        for ignored in combinations(loose, count):
            general = verdicts
            for column in ignored:
                general = general[general[column] == _STANDS_FOR_ALL[column]]
            if len(owed) and len(general):
                keys = [column for column in owed.columns if column not in ignored]
                given = pd.MultiIndex.from_frame(general[keys])
                owed = owed[~pd.MultiIndex.from_frame(owed[keys]).isin(given)]
    return Counter(zip(owed["agent"].tolist(), owed["agent_version"].tolist(), strict=True))


def blamed(failure: GateVerdict, agents: Collection[Agent]) -> Iterator[Agent]:
    """Those of `agents`, which are all that have predicted, against whom a failure counts.

    Leaving the version out of a verdict must not let a versioned agent off.
    """
    named = (failure.agent, failure.agent_version)
    if named in agents:
        yield named
    elif not failure.agent_version:
        yield from (agent for agent in agents if agent[0] == failure.agent)
