"""The columns that predictions and verdicts share: who answered which case, and pass or fail."""

import re
from collections.abc import Iterable, Mapping, Sequence
from pathlib import Path
from typing import Any

from calibration.errors import InputError
from calibration.spreadsheets import unescaped
from fact_sources.tables import Column, Table, TableError, Typed, narrow, read_table, shown

Rows = Path | Iterable[Mapping[str, Any]]

MAX_ID_LENGTH = 200

CASE_ID = Column(
    "case_id",
    aliases=("题号", "题目编号", "题目ID", "案例编号", "案例ID", "用例编号", "用例ID"),
    fallbacks=("case", "案例", "用例"),
    required=True,
)
AGENT = Column(
    "agent",
    aliases=("model", "模型", "智能体"),
    fallbacks=("agent_name", "agent_id", "model_name", "模型名称", "智能体名称"),
    required=True,
)
RUN = (
    Column(
        "agent_version",
        aliases=("model_version", "模型版本", "智能体版本"),
        fallbacks=("版本", "版本号"),
    ),
    Column("run_id", aliases=("运行编号", "运行ID"), fallbacks=("run", "运行", "批次")),
    Column("trial", aliases=("trial_id", "试验", "试次", "试验编号"), fallbacks=("repeat", "重复")),
    Column("variant", aliases=("variant_id", "变体")),
)

_VERDICTS = {
    **dict.fromkeys(("pass", "passed", "通过", "已通过", "合格", "通過"), True),
    **dict.fromkeys(("fail", "failed", "不通过", "未通过", "失败", "不合格"), False),
    **dict.fromkeys(("不通過", "未通過", "失敗"), False),
}
# Controls, lone surrogates, line separators, and the marks that reorder what a terminal shows.
_UNSAFE = re.compile("[\x00-\x1f\x7f-\x9f\ud800-\udfff\u2028-\u202e\u2066-\u2069\ufffe\uffff]")
_WHOLE_FLOAT = re.compile(r"(\d+)[.,]0")


def open_table(source: Rows, columns: Sequence[Column], *, ignore: Sequence[str] = ()) -> Table:
    """Read a table, refusing as input one that cannot be read at all."""
    try:
        return read_table(source, columns, ignore=ignore)
    except TableError as error:
        raise InputError(str(error)) from None


def safe_text(text: str, *, limit: int = MAX_ID_LENGTH, allow: str = "") -> str:
    """Return text that a database and a terminal take as it is, or raise `ValueError`."""
    if len(text) > limit:
        raise ValueError(f"{shown(text)} is longer than {limit:,} characters; shorten it")
    for character in () if text.isprintable() else _UNSAFE.findall(text):
        if character not in allow:
            raise ValueError(
                f"{shown(text)} holds the unprintable character U+{ord(character):04X}; remove it"
            )
    return text.replace("\u00a0", " ")  # A pasted no-break space must not make a second agent.


def identifier(text: str) -> str:
    """An id. One blank in a DataFrame's column turns its 1 into 1.0, which is turned back."""
    return _counter(text) if isinstance(text, Typed) else _name(text)


def _counter(text: str) -> str:
    return _name(whole[1] if (whole := _WHOLE_FLOAT.fullmatch(text)) else text)


def _name(text: str) -> str:
    return safe_text(unescaped(text))


def read_run(table: Table) -> tuple[list[str], list[str], list[str], list[str], list[str]]:
    """The columns `agent`, `agent_version`, `run_id`, `trial` and `variant`."""
    return (
        table.text("agent", identifier),
        table.text("agent_version", _name),  # Version 1.0 is not version 1.
        table.text("run_id", identifier),
        table.text("trial", _counter),
        table.text("variant", identifier),
    )


def passed(text: str) -> bool:
    # Not true, yes or 1, which may as well say that the gate was tripped.
    if (verdict := _VERDICTS.get(narrow(text).lower().rstrip(".。"))) is None:
        raise ValueError(f"{shown(text)} is not a verdict; write pass or fail")
    return verdict
