"""What an agent's token may hand in, and what it may be told."""

import re
from collections.abc import Collection, Sequence
from typing import Any

from calibration.intake import PredictionRow
from calibration.ledger import View, cases
from calibration.service.replies import RefusalError

_PLACE_AND_FIELD = re.compile(r"(\D*\d+)\W*\w*")  # "input, row 7: made_at"


def held_out(view: View, case_ids: Collection[str]) -> set[str]:
    current = cases.current(view, [case_id for case_id in case_ids if case_id.isprintable()])
    return {case.case_id for case in current.values() if case.profile.held_out}


def check_rows(agent: str, rows: Sequence[PredictionRow]) -> None:
    """The rows are checked once parsed, so that no spelling of a header slips by."""
    faults = []
    for row in rows:
        if row.agent != agent:
            faults.append(f"{row.place}: agent: this token registers only as {agent}")
        if row.hard_gate is not None:
            faults.append(f"{row.place}: hard_gate: only an operator gives verdicts; remove it")
    if faults:
        raise RefusalError(403, *faults)


def discreet(view: View, rows: Sequence[PredictionRow], faults: Sequence[str]) -> list[str]:
    """A refusal can quote a deadline or the buckets' labels. A held-out case's names the field."""
    hidden = held_out(view, {row.case_id for row in rows})
    places = {row.place for row in rows if row.case_id in hidden}
    told = []
    for fault in faults:
        opening = _PLACE_AND_FIELD.match(fault)
        if opening and opening[1] in places:
            fault = f"{opening[0]}: refused; the case is held out, so ask an operator why"
        told.append(fault)
    return told


def own_part(agent: str, details: dict[str, Any]) -> dict[str, Any]:
    own = [one for one in details["predictions"] if one["agent"] == agent]
    return details | {"predictions": own}
