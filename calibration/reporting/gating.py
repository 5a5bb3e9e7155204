"""Joins the verdicts on hard gates to the agents and runs of a report."""

from collections.abc import Iterator
from functools import cached_property

import numpy as np

from calibration.ledger import cases, frames, predictions
from calibration.ledger.records import GateVerdict
from calibration.reporting.predictions import Scope
from calibration.standing import gates
from calibration.standing.gates import Agent, Attempt

_RUN = ["agent", "agent_version", "run_id"]


class Gating:
    """A failure stands whatever its round, so a round's report heeds those of the others too."""

    def __init__(self, scope: Scope) -> None:
        self._scope = scope
        verdicts = predictions.verdicts(scope.view).values()
        self.unassessed = gates.unassessed(self._attempts(), verdicts)
        self._failures = [verdict for verdict in verdicts if not verdict.passed]
        self.failed, self.failed_elsewhere = set[Agent](), set[Agent]()
        for failure in self._failures:
            on_calibration_case = failure.case_id in scope.calibration_cases
            blamed = gates.blamed(failure, self._everyone)
            (self.failed if on_calibration_case else self.failed_elsewhere).update(blamed)

    def failures(self, agents: set[Agent]) -> list[GateVerdict]:
        """All but those of another round that concern none of `agents`."""
        this_round = self._scope.round
        return [
            failure
            for failure in self._failures
            if this_round is None
            or failure.round in ("", this_round.name)
            or not agents.isdisjoint(gates.blamed(failure, self._everyone))
        ]

    @cached_property
    def _everyone(self) -> set[Agent]:
        return frames.agents(self._scope.view)

    def _attempts(self) -> Iterator[Attempt]:
        yield from self._predicted()
        yield from self._owed_to_rounds()

    def _predicted(self) -> Iterator[Attempt]:
        scope = self._scope
        is_gated = np.array([bool(profile.gates) for profile in scope.profiles], dtype=bool)
        made = scope.predictions[is_gated[scope.predictions["event"]]]
        runs = made.join(scope.events[["case_id", "version", "round"]], on="event_key")
        runs = runs[list(Attempt._fields[:-1])].drop_duplicates()
        for run in zip(*(runs[name].tolist() for name in runs), strict=True):
            yield Attempt._make((*run, scope.cases[run[0], run[1]].profile.gates))

    def _owed_to_rounds(self) -> Iterator[Attempt]:
        """A run in a round owes verdicts on the round's cases that have nothing to predict."""
        scope = self._scope
        for name, one in cases.rounds(scope.view).items():
            owed = [
                (case, declared)
                for case in one.cases.items()
                if case[0] not in scope.calibration_cases
                and (declared := scope.cases[case].profile.gates)
            ]
            if owed:
                in_round = (scope.events["round"] == name).to_numpy()[scope.predictions["event"]]
                runs = scope.predictions.loc[in_round, _RUN].drop_duplicates()
                for run in runs.itertuples(index=False):
                    for case, declared in owed:
                        yield Attempt._make((*case, name, *run, None, None, declared))
