"""Checks the chain, and replays every automatic settlement from its stored bytes."""

import re
from collections.abc import Iterator
from dataclasses import dataclass, field
from datetime import datetime
from functools import partial
from itertools import pairwise

from calibration import clock
from calibration.errors import InputError
from calibration.ledger import View, blobs, chain, events, history
from calibration.ledger.hashing import GENESIS
from calibration.settlement.attempt import outcome_json
from calibration.settlement.evidence import Evidence
from calibration.settlement.replaying import Archive
from fact_sources.base import SourceError
from settlement_rules import RULES_VERSION, Settled, Terms


@dataclass
class Verified:
    batches: int
    digest: str
    replayed: int = 0
    tampered: list[str] = field(default_factory=list)
    """Records that are not as they were written."""
    computed_differently: list[str] = field(default_factory=list)
    """Intact records from which today's code gets another outcome."""
    warnings: list[str] = field(default_factory=list)

    @property
    def ok(self) -> bool:
        return not (self.tampered or self.computed_differently)


def verify(view: View, checkpoint: str | None = None) -> Verified:
    """`checkpoint` is any text that holds digests printed by `checkpoint`."""
    result = Verified(view.head_id, view.head_digest, tampered=list(chain.breaks(view)))
    if checkpoint is not None:
        kept = re.findall(r"\b[0-9a-f]{64}\b", checkpoint.lower())
        if not kept:
            raise InputError("--checkpoint: no digest in it; give what checkpoint printed")
        known = {GENESIS, *chain.digests(view)}
        lost = [digest for digest in dict.fromkeys(kept) if digest not in known]
        result.tampered += [f"no batch has the digest {one}: cut short or rebuilt" for one in lost]
    if not result.tampered:  # Replaying edited records would only blame the code.
        _replay(view, result)
        result.warnings = list(_clock_setbacks(view))
    return result


def _clock_setbacks(view: View) -> Iterator[str]:
    """The chain proves order, not time, so a clock that was set back shows only here."""
    times = sorted(history.recorded_times(view).items())
    for (_, earlier), (batch_id, later) in pairwise(times):
        if datetime.fromisoformat(earlier) - datetime.fromisoformat(later) > clock.SKEW:
            yield f"batch {batch_id} is stamped {later}, before the {earlier} of the one it follows"


def _replay(view: View, result: Verified) -> None:
    archive = Archive(partial(blobs.load, view))
    for record_id, _, ruling, frozen in history.steps(view):
        if ruling.status != "settled" or ruling.author:
            continue
        result.replayed += 1
        try:
            evidence = Evidence.model_validate_json(ruling.evidence or "")
            again = archive.replay(Terms.model_validate_json(frozen.terms or ""), evidence)
        except (LookupError, ValueError, SourceError) as error:
            problem = f"cannot be replayed: {error}"
        else:
            if isinstance(again, Settled) and outcome_json(again.outcome) == ruling.outcome:
                continue
            problem = (
                f"was {ruling.outcome} under rules {evidence.rules_version}; "
                f"rules {RULES_VERSION} find: {again.reason}"
            )
        [event] = events.load(view, keys=[ruling.event_key])
        result.computed_differently.append(f"ruling {record_id} on {event.name} {problem}")
