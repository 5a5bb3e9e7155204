"""Makes the report from a view of the ledger, and from nothing else."""

from collections.abc import Sequence

from calibration import clock
from calibration.ledger import View
from calibration.reporting.agents import Scorer
from calibration.reporting.columns import distinct
from calibration.reporting.comparisons import choose_reference, compare_agents
from calibration.reporting.gating import Gating
from calibration.reporting.listings import Listings
from calibration.reporting.model import Report, Totals
from calibration.reporting.predictions import Scope
from calibration.reporting.slices import Slicer


def build_report(
    view: View,
    *,
    round_name: str | None = None,
    by: Sequence[str] = (),
    reference: str | None = None,
    public: bool = False,
) -> Report:
    scope = Scope(view, round_name)
    gating, listings = Gating(scope), Listings(scope, public=public)
    scorer = Scorer(scope, gating)
    entrants = scorer.entrants()
    agents = [entrant.result for entrant in entrants]
    yardstick = choose_reference(entrants, reference)
    failures = gating.failures({(one.agent, one.agent_version or "") for one in agents})
    return Report(
        as_of=clock.stamp(view.now),
        round=round_name or None,
        public=public,
        reference=yardstick.result.name if yardstick else None,
        totals=_totals(scope),
        gate_failures=listings.gate_failures(failures),
        agents=agents,
        comparisons=compare_agents(entrants, yardstick, scorer.clusters, scope.policy),
        slices=Slicer(scope, scorer, listings.hidden).slices(entrants, by),
        pending=listings.pending(),
        corrections=listings.corrections(),
        policy=scope.policy,
        ledger_batch=view.head_id,
        ledger_digest=view.head_digest,
    )


def _totals(scope: Scope) -> Totals:
    events = scope.events
    settled, void = int(events["final"].sum()), int(events["void"].sum())
    answered = distinct(scope.predictions["event"].to_numpy())
    return Totals(
        library_cases=len({case_id for case_id, _ in scope.cases}),
        answered_cases=events["case_id"].take(answered).nunique(),
        events=len(events),
        settled_events=settled,
        pending_events=len(events) - settled - void,
        void_events=void,
        predictions=len(scope.predictions),
    )
