"""From a sheet of answers to the rows of a predictions file."""

from collections.abc import Sequence
from dataclasses import dataclass
from functools import lru_cache
from typing import Any

from calibration.answers.cases import Cases
from calibration.answers.direction import Question
from calibration.answers.judge import MODEL_LABELLED, Judge, NotJudgedError, Progress
from calibration.answers.reading import Reading, read_probability
from calibration.answers.sheet import RUN_FIELDS, Answer, is_quoted
from calibration.answers.tasks import Forecast
from calibration.library.events import Event
from calibration.spreadsheets import Sheet
from settlement_rules.rules import forecast_kind

_CARRIED_OVER = ("case_id", "event_id", *RUN_FIELDS, "made_at")


@dataclass(frozen=True)
class Extracted:
    answer: Answer
    reading: Reading

    def fields(self) -> dict[str, Any]:
        answer = self.answer
        names = {"row": answer.row, "case_id": answer.case_id or None, "agent": answer.agent}
        return names | self.reading._asdict()


def extract(
    answers: Sequence[Answer], cases: Cases, *, judge: Judge | None, progress: Progress
) -> list[Extracted]:
    def read(answer: Answer) -> Extracted:
        return Extracted(answer, _read(answer, cases.events(answer), judge))

    return judge.each(read, answers, progress) if judge else list(map(read, answers))


def predictions_sheet(extracted: Sequence[Extracted]) -> Sheet:
    """Only the answers that gave a probability, so that `register` takes the file whole."""
    columns = [
        name
        for name in _CARRIED_OVER
        if name in ("case_id", "agent") or any(getattr(one.answer, name) for one in extracted)
    ]
    return [*columns, *Reading._fields], [
        [*(getattr(one.answer, name) for name in columns), *one.reading]
        for one in extracted
        if one.reading.probability is not None
    ]


_question = lru_cache(maxsize=1024)(Question)


def _read(answer: Answer, events: list[Event], judge: Judge | None) -> Reading:
    if len(events) > 1:
        return Reading(None, "", "its case has several events; say which in a column event_id")
    rule = events[0].rule if events else None
    if rule and forecast_kind(rule) != "binary":
        return Reading(None, "", "its event takes a distribution, not one probability")
    words = (events[0].question if events else "") or answer.query
    reading = read_probability(answer.text, Question(words, rule) if rule else _question(words))
    if reading.probability is not None or not (judge and answer.text):
        return reading

    terms = rule and rule.model_dump(mode="json", exclude_none=True)
    try:
        reply = judge.ask(Forecast, {"question": words, "rule": terms, "answer": answer.text})
    except NotJudgedError as error:
        return reading._replace(reason=f"{reading.reason}; not judged: {error}")
    if reply.probability is None:
        return reading._replace(reason=f"{reading.reason}; the judge found none either")
    if not (reply.quote and is_quoted(reply.quote, answer.text)):
        return reading._replace(reason=f"{reading.reason}; the judge's quote is not in the answer")
    return Reading(reply.probability, reply.quote, f"{MODEL_LABELLED}: {reply.reason}")
