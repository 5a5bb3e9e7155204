"""Admits an operator's verdicts on hard gates."""

from collections.abc import Sequence

from calibration.intake.records import VerdictRow
from calibration.ledger import Batch, cases, predictions
from calibration.ledger.records import GateVerdict
from calibration.registration.receipt import Receipt
from calibration.registration.targets import Targets
from calibration.values import ALL_GATES, agent_name


def register_verdicts(batch: Batch, rows: Sequence[VerdictRow], round_name: str) -> Receipt:
    """Adds the good rows, and lists the others as skipped."""
    case_ids = {row.case_id for row in rows}
    targets, versions = Targets(batch, case_ids, round_name), cases.versions(batch, case_ids)
    answered, agents = _versions_answered(batch, targets), predictions.agents(batch)
    receipt, verdicts, warnings = Receipt(), [], []
    for row in rows:
        try:
            version = targets.case(row.case_id).version
        except ValueError as error:
            receipt.skipped.append(f"{row.place}: {error}")
            continue
        # A verdict often comes days after the run, and is about the version that the run saw.
        version = answered.get((row.case_id, row.agent, row.agent_version, row.run_id), version)
        verdicts.append(GateVerdict(row.case_id, version, round_name, *row[2:]))
        if (row.agent, row.agent_version) not in agents:
            name = agent_name(row.agent, row.agent_version)
            warnings.append(f"the agent {name} matches no prediction; check its name and version")
        declared = versions[row.case_id, version].profile.gates
        if row.passed and row.gate not in (ALL_GATES, *declared):
            warnings.append(
                f"{row.case_id} declares no gate {row.gate!r}, so that pass covers none"
            )
    receipt.registered = add_unseen(batch, verdicts)
    receipt.duplicates = len(verdicts) - receipt.registered
    receipt.warnings = list(dict.fromkeys(warnings))
    return receipt


def add_unseen(batch: Batch, verdicts: Sequence[GateVerdict]) -> int:
    """Loading an old file again does not bring back a verdict that was amended."""
    case_ids = {verdict.case_id for verdict in verdicts}
    seen = set(predictions.verdicts(batch, case_ids, replaced_too=True).values())
    new = [verdict for verdict in dict.fromkeys(verdicts) if verdict not in seen]
    predictions.add_verdicts(batch, new)
    return len(new)


def _versions_answered(batch: Batch, targets: Targets) -> dict[tuple[str, str, str, str], int]:
    events = {event.key: event for each in targets.events.values() for event in each}
    found = {}
    for one in sorted(predictions.on_events(batch, events), key=lambda one: one.event_key):
        event = events[one.event_key]
        found[event.case_id, one.agent, one.agent_version, one.run_id] = event.version
    return found
