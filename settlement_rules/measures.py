"""Applies each rule to the values read, and says in one line what it found."""

from bisect import bisect_right
from decimal import ROUND_HALF_UP, Decimal
from itertools import accumulate

from settlement_rules import rules
from settlement_rules.decisions import Outcome, Settled, UndecidedError, review, wait
from settlement_rules.reading import Point, Reading, shown


def threshold(rule: rules.Threshold, reading: Reading) -> Settled:
    end = reading.end()
    return _settled(*_compare(rule, end.value, end.text), (reading, end))


def change(rule: rules.Change, reading: Reading) -> Settled:
    end = reading.end()
    if rule.baseline == "as_of":
        base = reading.at_as_of(released_with=end.day)
    elif rule.baseline == "previous":
        base = reading.before(end)
    else:
        base = Point(end.day, rule.baseline, shown(rule.baseline))
    percent = rule.unit == "percent"
    moved, unit = (_percent(base, end), "%") if percent else (end.value - base.value, "")
    text = f"{base.text} to {end.text}: change {shown(moved)}{unit}"
    return _settled(*_compare(rule, moved, text, unit), (reading, end))


def touch(rule: rules.Touch, reading: Reading) -> Settled:
    """Each value counts as first released, so that a revision cannot undo a touch."""
    doubt = None
    points = []
    for day in reading.days_so_far():
        try:
            point = reading.point(day, released_with=day)
        except UndecidedError as undecided:
            doubt = doubt or undecided
            continue
        touched, text = _compare(rule, point.value, point.text)
        if touched:
            return _settled(True, text, (reading, point))
        points.append(point)
    terms = reading.terms
    if reading.today <= terms.end:
        raise wait("window_open", f"not touched so far; the window ends on {terms.end}")
    reading.coverage.over(terms.start, terms.end)
    if doubt:
        raise doubt
    nearest = min(points, key=lambda point: abs(point.value - rule.value))
    text = (
        f"none of {len(points)} values from {terms.start} to {terms.end} is "
        f"{rule.op} {shown(rule.value)}; the nearest is {nearest.text}"
    )
    return _settled(False, text, (reading, points[-1]))


def aggregate(rule: rules.Aggregate, reading: Reading) -> Settled:
    path = reading.path()
    values = [point.value for point in path]
    total = sum(values, Decimal(0))
    statistics = {"mean": total / len(values), "min": min(values), "max": max(values), "sum": total}
    found = statistics[rule.of]
    text = f"{len(path)} values, {path[0].text} to {path[-1].text}: {rule.of} {shown(found)}"
    return _settled(*_compare(rule, found, text), (reading, path[-1]))


def drawdown(rule: rules.Drawdown, reading: Reading) -> Settled:
    path = reading.path()
    path.insert(0, reading.at_as_of(released_with=path[-1].day))
    peaks = accumulate(path, _higher)
    peak, trough = min(zip(peaks, path, strict=True), key=lambda pair: _percent(*pair))
    fall = abs(_percent(peak, trough))
    text = f"{peak.text} to {trough.text}: deepest fall {shown(fall)}%"
    return _settled(*_compare(rule, fall, text, "%"), (reading, path[-1]))


def outperform(rule: rules.Outperform, reading: Reading, benchmark: Reading) -> Settled:
    ends, returns, texts = [], [], []
    for side in (reading, benchmark):
        end = side.end()
        base = side.at_as_of(released_with=end.day)
        ends.append((side, end))
        returns.append(_percent(base, end))
        texts.append(f"{base.text} to {end.text}, {shown(returns[-1])}%")
    lead = returns[0] - returns[1]
    text = f"{texts[0]}; benchmark {texts[1]}: lead {shown(lead)}"
    return _settled(*_compare(rule, lead, text), *ends)


def buckets(rule: rules.Buckets, reading: Reading) -> Settled:
    end = reading.end()
    found, text = _rounded(rule, end.value, end.text)
    index = bisect_right(rule.edges, found)
    bounds = [f">= {shown(edge)}" for edge in rule.edges[:index][-1:]]
    bounds += [f"< {shown(edge)}" for edge in rule.edges[index:][:1]]
    label = rule.labels[index]
    return _settled(label, f"{text} is {' and '.join(bounds)}: {label}", (reading, end))


def value(rule: rules.Value, reading: Reading) -> Settled:
    end = reading.end()
    return _settled(*_rounded(rule, end.value, end.text), (reading, end))


def _higher(peak: Point, point: Point) -> Point:
    return point if point.value > peak.value else peak


def _percent(base: Point, end: Point) -> Decimal:
    if base.value <= 0:
        raise review("unusable_baseline", f"a percent change from {base.text} has no meaning")
    return (end.value - base.value) * 100 / base.value


def _rounded(rule: rules.NumericRule, number: Decimal, text: str) -> tuple[Decimal, str]:
    if rule.round is None:
        return number, text
    number = number.quantize(Decimal(1).scaleb(-rule.round), ROUND_HALF_UP)
    return number, f"{text}, rounded to {shown(number)},"


def _compare(
    rule: rules.Comparison, number: Decimal, text: str, unit: str = ""
) -> tuple[bool, str]:
    number, text = _rounded(rule, number, text)
    holds = rules.OPERATORS[rule.op](number, rule.value)
    return holds, f"{text} is {'' if holds else 'not '}{rule.op} {shown(rule.value)}{unit}"


def _settled(outcome: Outcome, text: str, *deciding: tuple[Reading, Point]) -> Settled:
    return Settled(
        outcome,
        text.removesuffix(","),
        known_on=max(reading.timeline.known_on(point.day) for reading, point in deciding),
        decided_by=tuple(f"{reading.source.name} {point.day}" for reading, point in deciding),
    )
