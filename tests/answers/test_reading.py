from pathlib import Path

import pytest
import yaml
from hypothesis import given
from hypothesis import strategies as st

from calibration.answers import guards
from calibration.answers.direction import OPPOSITE, OTHER_EVENT, Question
from calibration.answers.reading import read_probability


def labelled(name):
    questions = yaml.safe_load((Path(__file__).parent / name).read_text(encoding="utf-8"))
    return [(question, *row) for question, rows in questions.items() for row in rows]


@pytest.mark.parametrize("name", ["answers.yaml", "later_answers.yaml"])
def test_no_wrong_number_and_nine_in_ten_found(name):
    found = []
    for question, expected, answer in labelled(name):
        reading = read_probability(answer, Question(question))
        assert reading.probability in (None, expected), answer
        assert reading.quote in answer
        if expected is not None:
            found.append(reading.probability == expected)
    assert sum(found) / len(found) >= 0.9


@pytest.mark.parametrize(
    ("answer", "reason"),
    [
        ("上涨概率为60%-70%。", guards.RANGE),
        ("如果降准，上涨概率为70%。", guards.CONDITIONAL),
        ("Options imply a 40% chance.", guards.BORROWED),
        ("此前的上涨概率为40%。", guards.REVISED),
        ("上涨概率为60%。上涨概率为70%。", guards.SEVERAL),
        ("下跌的概率为30%。", OPPOSITE),
        ("美联储降息的概率为80%。", OTHER_EVENT),
    ],
)
def test_an_abstention_says_why(answer, reason):
    reading = read_probability(answer, Question("沪深300三个月内是否上涨？"))
    assert (reading.probability, reading.reason) == (None, reason)


@pytest.mark.parametrize("answer", ["<think>Probability: 70%. But then", "Probability: 0.5‰"])
def test_a_cut_off_draft_or_a_figure_per_mille_gives_no_probability(answer):
    assert read_probability(answer, Question("")).probability is None


def test_the_quote_is_the_sentence_as_written():
    answer = "估值偏低。\n\n**上涨概率： ７０％**。仅供参考。"
    assert read_probability(answer, Question("")).quote == "**上涨概率： ７０％**。"


@pytest.mark.parametrize(
    "piece",
    [
        "1",
        "5% ",
        "概率",
        " ",
        "\n",
        "七成",
        "chance of ",
        '{"a":',
        "0.",
        "概率为60%，",
        "(",
        "a ",
        '",',
    ],
)
def test_a_very_long_answer_is_read_to_its_end(piece):
    """A pattern that backtracked would not finish."""
    text = piece * (100_000 // len(piece))
    reading = read_probability(f"{text}。\n\n好。Probability: 35%", Question(text))
    assert reading.probability == 0.35 or reading.reason == guards.SEVERAL


PIECES = [
    "概率",
    "为",
    "70%",
    "0.3",
    "七成",
    "半",
    "百分之",
    "十",
    " chance",
    " ",
    "\n",
    "。",
    "*",
    ":",
    "不",
]


@given(st.lists(st.sampled_from(PIECES) | st.text(max_size=2), max_size=12).map("".join))
def test_any_text_gives_a_probability_or_a_reason(answer):
    reading = read_probability(answer, Question(answer))
    assert reading.reason
    assert reading.quote in answer
    assert reading.probability is None or 0 <= reading.probability <= 1
