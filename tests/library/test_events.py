import json

import pytest

from tests.desk import case
from tests.library.shelf import entry, faults, prose, read

ABOVE = {"type": "threshold", "op": ">", "value": 100}
RISES = {"type": "change", "op": ">", "value": 0}
FILE = {"type": "file", "path": "a.csv"}


def frozen(written):
    return entry(written).events["main"]


def test_defaults_are_written_out():
    event = frozen(case(event={"maturity_window": {"end": "P1M", "calendar": "xshg"}}))
    assert (event.ends_on, event.timezone) == ("2025-04-03", "Asia/Shanghai")
    moments = [one[:16] for one in (event.closes_at, event.matures_at, event.overdue_at)]
    assert moments == ["2025-04-02T16:00", "2025-04-03T16:00", "2025-04-10T16:00"]
    terms = json.loads(event.terms)
    assert (terms["start"], terms["fact_source"]["column"]) == ("2025-03-04", "value")


@pytest.mark.parametrize(("frequency", "day"), [("weekly", "04-05"), ("quarterly", "07-13")])
def test_grace_follows_the_frequency(frequency, day):
    event = frozen(case(event={"fact_source": FILE | {"frequency": frequency}}))
    assert event.overdue_at.startswith(f"2025-{day}")


def test_a_source_gives_the_same_terms_on_the_rule_or_beside_it():
    beside = frozen(case(event={"fact_source": FILE}))
    assert (
        frozen(case(event={"fact_source": None, "rule": ABOVE | {"fact_source": FILE}})) == beside
    )


def test_a_reference_probability_may_be_a_percentage():
    assert frozen(case(event={"reference_probability": "7％"})).reference_probability == 0.07


@pytest.mark.parametrize(
    ("event", "fault"),
    [
        ({"rule": ABOVE | {"rond": 1}}, ".rule.rond: unknown key"),
        ({"fact_source": FILE | {"colum": "a"}}, ".fact_source.colum: unknown key"),
        ({"fact_source": {"type": "yaho"}}, ".fact_source.type: unknown source type"),
        ({"fact_source": {"type": "yaho"}, "rule": None}, ".fact_source.type: unknown source"),
        ({"fact_source": FILE | {"path": "../a"}}, ".fact_source.path: must lie inside"),
        ({"fact_source": FILE | {"confirm": {"type": "fred"}}}, ".fact_source.confirm.series: mis"),
        (
            {"rule": {"type": "all", "of": [ABOVE | {"fact_source": {"type": "ecb"}}]}},
            ".rule.of[0].fact_source.series: missing",
        ),
        ({"maturity_window": {"end": "P1M", "zone": "UTC"}}, ".maturity_window.zone: unknown key"),
        ({"maturity_window": {"end": "P1M", "zone": ""}}, None),
        ({"maturity_window": {"end": "P1M", "timezone": "CST+8"}}, ".maturity_window.timezone"),
        ({"maturity_window": {"end": "P1M", "calendar": "MOON"}}, ".maturity_window.calendar"),
        ({"maturity_window": "soon"}, ".maturity_window: 'soon' is not a date"),
        ({"maturity_window": "2025-03-03"}, ".maturity_window: it ends on 2025-03-03, not after"),
        ({"maturity_window": {"start": "P2M", "end": "P1M"}}, ".maturity_window: it starts on"),
        ({"maturity_window": None}, ": a rule needs a maturity_window"),
        ({"closes_at": "2025-03-20"}, ".closes_at: it is after the window's end"),
        ({"closes_at": "2025-03-02"}, ".closes_at: it is before as_of"),
        ({"fact_source": None}, ": a rule needs a fact_source"),
        ({"rule": "above 100"}, ": a file source needs a rule in keys"),
        ({"rule": {"type": "outcome"}}, ": fact_source: a file source serves a rule on numbers"),
        ({"reference_probability": True}, ".reference_probability"),
        ({"reference_probability": 70}, ".reference_probability"),
        ({"id": "a/b"}, ".id: it may not hold /"),
    ],
)
def test_faults_name_the_field(event, fault):
    expected = [f"calibration_event{fault}"] if fault else []
    found = faults(case(event=event))
    assert len(found) == len(expected) and all(map(str.startswith, found, expected)), found


@pytest.mark.parametrize(
    "written", [None, {}, [], "", "N/A", False, {"question": None}, {"enabled": False, "rule": 1}]
)
def test_a_blank_or_disabled_event_is_no_event(written):
    assert entry(prose(written)).events == {}


@pytest.mark.parametrize(
    ("written", "ends_on", "words"),
    [
        ("沪深300 是否上涨", None, ""),
        ({"maturity_window": "三个月", "fact_source": "公告"}, "2025-06-03", "fact_source: 公告"),
        ({"maturity_window": "after the election"}, None, "maturity_window: after the election"),
        ({"maturity_window": {"days": 9}}, None, 'maturity_window: {"days": 9}'),
        ({"maturity_window": {"end": None, "timezone": "UTC"}}, None, ""),
        ({"fact_source": {"type": "notice"}}, None, 'fact_source: {"type": "notice"}'),
        ({"enabled": True, "claim": "up", "words": [1]}, None, "claim: up; words: [1]"),
        ({"rule": "it rises", "question": {"en": "Up?"}}, None, "rule: it rises"),
    ],
)
def test_prose_is_frozen_as_words_for_a_person_to_settle(written, ends_on, words):
    event = frozen(prose(written))
    assert (event.ends_on, event.source_note, event.series) == (ends_on, words, None)


def test_without_as_of():
    assert frozen(case(as_of=None)).as_of == "2025-03-03"
    relative = read(case(as_of=None, end="P1M"))
    assert (relative.faults, relative.entries[0].events) == ([], {})
    assert "serves only rounds" in relative.notes[0]
    touch = {"rule": ABOVE | {"type": "touch"}}
    from_a_span = touch | {"maturity_window": {"start": "P1D", "end": "2025-04-01"}}
    for event in ({"rule": RISES}, touch, from_a_span):
        assert "add initial_environment.as_of" in faults(case(as_of=None, event=event))[0]
