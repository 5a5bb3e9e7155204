"""Finds an answer's one probability without a model, or says why a person must look."""

import re
from decimal import Decimal
from itertools import islice
from typing import NamedTuple

from calibration.answers import guards
from calibration.answers.direction import (
    OPPOSITE,
    OTHER_EVENT,
    PREDICTS,
    Question,
    Sense,
    event_named,
    stances,
)
from calibration.answers.prose import Prose, any_of, clauses
from calibration.answers.statements import NOUN, Statement, figures, find_statements

_MOST_STATEMENTS = 50
_LONGEST_HEADING = 40
_EVEN = Decimal("0.5")
_NOT_PLAIN = "no plain statement ties the figure to a probability"
_VAGUE = any_of(
    en=r"(?:un)?likely probabl[ey] possibl[ey] toss-up coin_(?:flip|toss) 50[-/]50 fifty-fifty",
    zh="可能 有望 五五开 或将",
)
_LABEL = re.compile(
    r"[ {\[|>-]*(?:final |overall |最终|综合|预测)?(?:probability|概率) ?[:=|] ?约?"
)
_SAYS_NO = re.compile(
    r"(?:^|(?:answer|verdict|prediction|forecast|outcome|conclusion|结论|答案|回答|预测|判断)"
    r" ?(?:[:是为]|is) ?)"
    r"(?:no|false|否|不会|不能)(?:[^\w ]|$| [^\w ])",
    re.MULTILINE,
)


class Reading(NamedTuple):
    probability: float | None
    quote: str
    reason: str


def read_probability(answer: str, question: Question) -> Reading:
    # A reasoning model's drafts come before its answer. One that was cut off has only drafts.
    prose = Prose(answer.rpartition("</think>")[2].partition("<think>")[0])
    found = list(islice(find_statements(prose), _MOST_STATEMENTS + 1))
    if not found:
        if word := NOUN.search(prose.text) or _VAGUE.search(prose.text):
            return Reading(None, prose.quote(word.start()), "words or odds, but no plain figure")
        return Reading(None, "", "no probability is stated")
    if len(found) > _MOST_STATEMENTS:
        return Reading(None, prose.quote(found[0].at), guards.SEVERAL)

    objections = {one: _objection(one, prose, question) for one in _without_event_figures(found)}
    plain = [one for one, objection in objections.items() if not objection]
    if not plain:
        first = min(objections, key=lambda one: objections[one] == _NOT_PLAIN)
        return Reading(None, prose.quote(first.at), objections[first])
    chosen = plain[-1]
    harmless = _harmless_beside(plain)
    for one, objection in objections.items():
        repeats = one.value == chosen.value and objection in ("", _NOT_PLAIN)
        if not repeats and (objection not in harmless or _LABEL.fullmatch(one.before)):
            return Reading(None, prose.quote(one.at), guards.SEVERAL)
    return Reading(float(chosen.value), prose.quote(chosen.at), "stated")


def _without_event_figures(found: list[Statement]) -> list[Statement]:
    """In "a 60% chance of a 5% gain", the 5% is no rival."""
    stated = [one for one in found if one.form == "stated"]
    return [
        one
        for one in found
        if one.form != "loose" or not any(_share_a_clause(one, other) for other in stated)
    ]


def _share_a_clause(one: Statement, other: Statement) -> bool:
    return one.value in figures(other.clause) and other.value in figures(one.clause)


def _harmless_beside(plain: list[Statement]) -> set[str]:
    """The clearer an answer marks its own forecast, the more it may discuss other figures."""
    if any(_LABEL.fullmatch(one.before) for one in plain):
        return {guards.RISK_MEASURE, guards.BORROWED, guards.CONDITIONAL}
    if any(map(guards.is_own, plain)):
        return {guards.RISK_MEASURE, guards.BORROWED}
    return {guards.RISK_MEASURE}


def _objection(statement: Statement, prose: Prose, question: Question) -> str:
    previous, _ = prose.neighbours(statement.at)
    is_heading = len(previous) <= _LONGEST_HEADING and not previous.endswith((".", "。", "!"))
    if objection := guards.objection(statement, heading=previous if is_heading else ""):
        return objection
    if statement.value > 1 or statement.after.rstrip().endswith("?"):
        return _NOT_PLAIN
    if statement.form == "loose":
        return _NOT_PLAIN
    if statement.form == "unlabelled" and not (
        question.wants_probability and len(figures(prose.text)) == 1
    ):
        return _NOT_PLAIN
    if objection := question.objection(statement.clause):
        return objection
    sense = Sense.of(statement.clause)
    if sense.way or sense.topics or event_named(statement.clause):
        return ""
    return _objection_from_context(statement, prose, question)


def _objection_from_context(statement: Statement, prose: Prose, question: Question) -> str:
    """A statement that names no event is about whatever was said around it."""
    previous, following = prose.neighbours(statement.at)
    lead = "".join(clauses(statement.before.replace(", with", ","))[-2:-1])
    if PREDICTS.search(lead) and question.may_differ_from(lead):
        return OTHER_EVENT
    around = f"{statement.before} {statement.after}"
    if statement.value >= _EVEN:
        # After "No", 80% may be how sure the agent is of no. 20% can only be the chance of yes.
        if _SAYS_NO.search(prose.text):
            return OPPOSITE
        around = f"{previous}，{around}，{following}"
    doubts = [words for words in stances(around) if question.opposes(words)]
    if statement.value < _EVEN:
        doubts = [words for words in doubts if not Sense.of(words).negated]
    return OPPOSITE if doubts else ""
