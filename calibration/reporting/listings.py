"""The lists that name cases: gate failures, pending events and corrections.

What a public report must not reveal is dropped here, so that no format can show it.
"""

from collections.abc import Iterable
from typing import Any

from calibration.ledger import View, cases, events, history
from calibration.ledger.records import GateVerdict
from calibration.reporting.model import Correction, GateFailure, PendingEvent
from calibration.reporting.predictions import Scope


def held_out_cases(view: View) -> set[str]:
    """The ids that a public output hides: held out in this view, or held out today."""
    today = View(view.connection, view.now)
    views = (view,) if today.head_id == view.head_id else (view, today)
    known = (case for each in views for case in cases.versions(each).values())
    return {case.case_id for case in known if case.profile.held_out}


class Listings:
    def __init__(self, scope: Scope, *, public: bool) -> None:
        self._scope, self._public = scope, public
        self.hidden = held_out_cases(scope.view) if public else set()

    def gate_failures(self, failures: Iterable[GateVerdict]) -> list[GateFailure]:
        return [
            GateFailure(
                agent=one.agent,
                agent_version=one.agent_version or None,
                calibration_case=one.case_id in self._scope.calibration_cases,
                **self._naming(case_id=one.case_id, version=one.version, round=one.round),
                **self._private(
                    gate=one.gate,
                    run_id=one.run_id,
                    trial=one.trial,
                    variant=one.variant,
                    evidence=one.evidence,
                ),
            )
            for one in failures
        ]

    def pending(self) -> list[PendingEvent]:
        """Soonest first."""
        scope, now, found = self._scope, self._scope.view.now, []
        keys = scope.events.index[~(scope.events["final"] | scope.events["void"])]
        predictions = scope.predictions["event_key"].value_counts().reindex(keys, fill_value=0)
        counts = predictions.to_dict()
        for event in events.load(scope.view, keys=keys.tolist()):
            frozen, (cause, reason) = event.frozen, event.why(now)
            dates = {"ends_on": frozen.ends_on, "matures_at": frozen.matures_at}
            found.append(
                PendingEvent(
                    status=event.status(now),
                    cause=cause or "settled_early",
                    predictions=counts[event.key],
                    **self._naming(**event.names(), **dates),
                    **self._private(question=frozen.question, reason=reason),
                )
            )
        return sorted(found, key=lambda one: (one.ends_on is None, one.ends_on))

    def corrections(self) -> list[Correction]:
        in_scope, found = self._scope.events, []
        for one in history.corrections(self._scope.view):
            names: dict[str, Any] = {"case_id": one.case_id, "version": one.version}
            if one.event_key in in_scope.index:
                names |= {key: in_scope.at[one.event_key, key] for key in ("event_id", "round")}
            elif one.event_key is not None:
                continue
            found.append(
                Correction(
                    recorded_at=one.recorded_at,
                    action=one.action,
                    by=one.signature.author,
                    approved_by=one.signature.approver,
                    **self._naming(**names),
                    **self._private(detail=one.detail, reason=one.signature.reason),
                )
            )
        return found

    def _naming(self, **fields: Any) -> dict[str, Any]:
        """Fields that single out a case."""
        return {} if fields["case_id"] in self.hidden else _given(fields)

    def _private(self, **fields: Any) -> dict[str, Any]:
        """Fields that hold, or may quote, a case's text, terms or evidence."""
        return {} if self._public else _given(fields)


def _given(fields: dict[str, Any]) -> dict[str, Any]:
    return {name: value for name, value in fields.items() if value}
