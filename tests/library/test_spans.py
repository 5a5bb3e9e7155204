import pytest
from dateutil.relativedelta import relativedelta

from calibration.library.spans import read_span

SPELLINGS = {
    relativedelta(months=3): ["P3M", "3 months", "within three months", "三个月", "未来３个月内"],
    relativedelta(months=6): ["半年", "half a year", "两个季度"],
    relativedelta(days=90): ["90天", "九十天", "90-day", "90个自然日"],
    relativedelta(days=14): ["P2W", "两周", "两个星期"],
    relativedelta(years=1): ["a year", "一年", "十二个月"],
}


@pytest.mark.parametrize(
    ("text", "span"), [(text, span) for span, texts in SPELLINGS.items() for text in texts]
)
def test_plain_spans(text, span):
    assert read_span(text) == span


@pytest.mark.parametrize(
    "text", ["三月", "三季度", "2025年", "20个交易日", "3-6 months", "a few months", "P", "90"]
)
def test_anything_less_plain_is_no_span(text):
    assert read_span(text) is None
