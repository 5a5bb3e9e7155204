"""Runs the checks that the settings and the files at hand allow."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, replace
from datetime import date
from typing import Any

from calibration import clock
from calibration.answers import judging
from calibration.answers.datacheck import DataCheck
from calibration.answers.findings import Checked, Claim, Finding
from calibration.answers.judge import Judge, Progress
from calibration.answers.series import SeriesMap
from calibration.answers.sheet import Answer, is_quoted
from calibration.errors import InputError
from calibration.settlement.fetching import Fetcher
from fact_sources.http import Http

_GIVE_AS_OF = "give --cases, a column as_of, or --as-of"


@dataclass(frozen=True)
class Factcheck:
    checked: list[Checked]
    day: date
    judge: str | None
    warnings: list[str]
    """What kept a check from being complete."""


def factcheck(
    answers: Sequence[Answer],
    *,
    names: SeriesMap | None,
    claims: Mapping[int, list[Claim]] | None,
    judge: Judge | None,
    sources: Mapping[str, Mapping[str, Any]],
    progress: Progress,
) -> Factcheck:
    """Each answer's `as_of` is already settled. With ready-made `claims`, the judge lists none."""
    if claims is None and judge is None:
        raise InputError("factcheck: nothing to check; give --claims FILE, or configure a judge")
    if claims is not None and names is None:
        raise InputError("--claims: they need a map of names to series; give --series FILE")
    if names and not any(answer.as_of for answer in answers):
        raise InputError(f"factcheck: no answer has an as_of to check its data at; {_GIVE_AS_OF}")

    def read(answer: Answer) -> Checked:
        checked = Checked(answer)
        if not answer.text:
            return checked
        if claims is not None:
            _take_claims(checked, claims.get(answer.row, []))
        elif judge and names:
            judging.list_claims(judge, checked, names=names)
        if judge:
            judging.examine(judge, checked)
        return checked

    now = clock.now()
    with Http() as http:
        fetcher = Fetcher(http, sources, now)
        checked = judge.each(read, answers, progress) if judge else list(map(read, answers))
        failures = _look_up(checked, names, fetcher, by_model=claims is None) if names else []
    warnings = failures + [line for one in checked for line in _warnings(one)]
    return Factcheck(checked, now.date(), judge.model if judge else None, warnings)


def _take_claims(checked: Checked, claims: list[Claim]) -> None:
    for claim in claims:
        if not claim.quote or is_quoted(claim.quote, checked.answer.text):
            checked.claims.append(claim)
        else:
            checked.findings.append(
                Finding("data", "discarded", claim.quote, judging.NOT_IN_ANSWER, claim=claim)
            )
    if checked.claims:
        checked.done.add("data")


def _look_up(
    checked: list[Checked], names: SeriesMap, fetcher: Fetcher, *, by_model: bool
) -> list[str]:
    data = DataCheck(names, fetcher, [claim for one in checked for claim in one.claims])
    for one in checked:
        one.findings += [
            replace(data.check(claim, one.answer.as_of), by_model=by_model)
            for claim in dict.fromkeys(one.claims)
        ]
    return list(data.failures)


def _warnings(checked: Checked) -> list[str]:
    lines = [f"{check} not judged: {why}" for check, why in checked.not_judged.items()]
    lines += [
        f"a claim was discarded: {one.reason}"
        for one in checked.findings
        if one.status == "discarded" and not one.by_model
    ]
    if checked.claims and not checked.answer.as_of:
        lines.append(f"has no as_of, so its claims are unverifiable; {_GIVE_AS_OF}")
    return [f"row {checked.answer.row}: {line}" for line in lines]
