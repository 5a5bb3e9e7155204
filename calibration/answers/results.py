"""A fact check as JSON, as a workbook, and as verdicts for `gates`."""

from collections import Counter, defaultdict
from collections.abc import Sequence
from typing import Any

from calibration.answers.factcheck import Factcheck
from calibration.answers.findings import Check, Checked, Finding, Status
from calibration.answers.judge import MODEL_LABELLED
from calibration.answers.sheet import RUN_FIELDS, is_quoted
from calibration.intake.verdicts import MAX_EVIDENCE_LENGTH
from calibration.spreadsheets import Sheet
from calibration.values import agent_name

_GATES = {"contradicted": "data_accuracy", "look_ahead": "no_look_ahead"}
_CLAIM_STATUSES: tuple[Status, ...] = ("supported", "contradicted", "look_ahead", "unverifiable")
_CLAIM_FIELDS = ("subject", "time", "indicator", "value")
_NAMES = ("row", "case_id", "agent")
_FINDING_FIELDS = ("check", "status", "quote", "reason", "evidence", "second_review")
# The workbook's summary has finLLM-Eval's headers, so that the two can be laid side by side.
_SUMMARY_HEADERS = {
    "agent": "model",
    "error_free": "总得分题数",
    "fact_error_free": "事实得分题数",
    "logic_error_free": "逻辑得分题数",
    "characters": "答案总长度",
    "errors": "总错误点数",
    "fact_errors": "事实错误点数",
    "logic_errors": "逻辑错误点数",
    "errors_per_1000_characters": "千字幻觉率",
    "score": "评分",
    "date": "评测日期",
}


def document(result: Factcheck) -> dict[str, Any]:
    by_agent = defaultdict(list)
    for one in result.checked:
        by_agent[agent_name(one.answer.agent, one.answer.agent_version)].append(one)
    return {
        "judge": result.judge,
        "summary": [_summary(agent, rows, result) for agent, rows in by_agent.items()],
        "findings": [_finding(one, finding) for one in result.checked for finding in one.findings],
        "answers": [_answer(one) for one in result.checked],
        "warnings": result.warnings,
    }


def workbook(results: dict[str, Any]) -> dict[str, Sheet]:
    finding_keys = [*_NAMES, *_FINDING_FIELDS, *_CLAIM_FIELDS, "label"]
    sheets: dict[str, Sheet] = {}
    for name in ("summary", "findings", "answers"):
        keys = finding_keys if name == "findings" else list(results[name][0])
        header = [_SUMMARY_HEADERS.get(key, key) for key in keys] if name == "summary" else keys
        sheets[name] = header, [[row[key] for key in keys] for row in results[name]]
    return sheets


def verdicts_sheet(result: Factcheck) -> tuple[Sheet, list[str]]:
    """Only failures: a check of some figures cannot pass a gate. Also says what was left out."""
    rows, notes = [], []
    for one in result.checked:
        answer = one.answer
        for finding in one.errors("data"):
            if answer.case_id:
                run = [getattr(answer, name) for name in RUN_FIELDS]
                gate = _GATES[finding.status]
                rows.append([answer.case_id, *run, gate, "fail", _evidence(answer.row, finding)])
            else:
                notes.append(f"row {answer.row}: has no case_id, so it gets no verdict")
    header = ["case_id", *RUN_FIELDS, "gate", "verdict", "evidence"]
    return (header, rows), list(dict.fromkeys(notes))


def _evidence(row: int, finding: Finding) -> str:
    stated = finding.quote or (finding.claim.value if finding.claim else "")
    label = f" ({MODEL_LABELLED})" if finding.by_model else ""
    text = f'Row {row}{label}: {finding.reason} ({finding.evidence}). It says "{stated}"'
    return "".join(mark if mark.isprintable() else " " for mark in text[:MAX_EVIDENCE_LENGTH])


def _names(checked: Checked) -> dict[str, Any]:
    return {name: getattr(checked.answer, name) or None for name in _NAMES}


def _finding(checked: Checked, finding: Finding) -> dict[str, Any]:
    return {
        **_names(checked),
        **{name: getattr(finding, name) for name in _FINDING_FIELDS},
        **{name: getattr(finding.claim, name, None) for name in _CLAIM_FIELDS},
        "label": MODEL_LABELLED if finding.by_model else None,
    }


def _answer(checked: Checked) -> dict[str, Any]:
    errors, as_of = _count_errors(checked), checked.answer.as_of
    if checked.not_judged:
        status = "not judged"
    else:
        status = "errors" if errors else "no error found" if checked.done else "not checked"
    return {
        **_names(checked),
        "as_of": as_of and as_of.isoformat(),
        "status": status,
        "checks": " ".join(sorted(checked.done)),
        "characters": len(checked.answer.text),
        "errors": errors,
        "reason": "; ".join(f"{check}: {why}" for check, why in checked.not_judged.items()),
    }


def _count_errors(checked: Checked) -> int:
    """A wrong figure that both the data and the context refute is one error."""
    data = checked.errors("data")
    facts = [
        fact
        for fact in checked.errors("fact")
        if not any(
            is_quoted(one.quote, fact.quote) or is_quoted(fact.quote, one.quote) for one in data
        )
    ]
    return len(data) + len(facts) + len(checked.errors("logic"))


def _summary(agent: str, rows: Sequence[Checked], result: Factcheck) -> dict[str, Any]:
    """An answer that was not checked, or not judged in full, is in no rate and no score."""
    scored = [one for one in rows if one.done and not one.not_judged]
    characters = sum(len(one.answer.text) for one in scored)
    errors = list(map(_count_errors, scored))
    facts, logic = _errors_in(scored, "fact"), _errors_in(scored, "logic")
    claims = Counter(f.status for one in rows for f in one.findings if f.check == "data")
    return {
        "agent": agent,
        "error_free": errors.count(0),
        "fact_error_free": facts.count(0) if facts else None,
        "logic_error_free": logic.count(0) if logic else None,
        "characters": characters,
        "errors": sum(errors),
        "fact_errors": sum(facts) if facts else None,
        "logic_errors": sum(logic) if logic else None,
        "errors_per_1000_characters": round(1000 * sum(errors) / characters, 2) if scored else None,
        "score": round(100 * errors.count(0) / len(scored), 2) if scored else None,
        "date": result.day.isoformat(),
        "answers": len(rows),
        "checked": len(scored),
        "not_judged": sum(bool(one.not_judged) for one in rows),
        **{status: claims[status] for status in _CLAIM_STATUSES},
        "label": MODEL_LABELLED if result.judge else None,
    }


def _errors_in(rows: Sequence[Checked], check: Check) -> list[int]:
    return [len(one.errors(check)) for one in rows if check in one.done]
