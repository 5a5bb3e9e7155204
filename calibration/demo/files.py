"""Writes the demo's library, facts and predictions, as files that a newcomer can copy."""

import csv
from datetime import date
from itertools import cycle
from pathlib import Path
from typing import Any

import yaml
from matplotlib.cbook import get_sample_data

from calibration.demo.forecasters import FORECASTERS, MONTHS_AHEAD
from calibration.spreadsheets import csv_bytes
from settlement_rules.periods import DAY, period_end

_SERIES = {"SP500": "^GSPC", "IBM": "IBM", "XEROX": "XRX"}
"""Our name for each series, and its column in matplotlib's Stocks.csv."""
_YEARS = range(2006, 2022)
_PERCENTS = (0, 10, -10, 5, -5)

Prices = dict[date, float]


def write_files(folder: Path, today: date) -> None:
    """`history.csv` is on past quarters and is backfilled; `predictions.csv` is on open events."""
    (folder / "library" / "facts").mkdir(parents=True)
    history, live, open_cases = [], [], []
    percents = cycle(_PERCENTS)
    for name, prices in _month_end_prices().items():
        facts = csv_bytes(("date", "close"), prices.items())
        (folder / "library" / "facts" / f"{name.lower()}.csv").write_bytes(facts)
        past_cases = []
        for as_of in (day for day in prices if day.year in _YEARS and day.month % 3 == 0):
            end = period_end(as_of + DAY, "quarterly")
            case = _case(f"{name}-{end.year}Q{end.month // 3}", name, as_of, end, next(percents))
            past_cases.append(case)
            history += [(*row, as_of) for row in _predictions(case, prices, as_of)]
        _write_cases(folder / "library" / f"{name.lower()}.yaml", past_cases)
        open_cases.append(_case(f"{name}-NEXT", name, today, f"P{MONTHS_AHEAD}M", 0))
        live += _predictions(open_cases[-1], prices, today)
    _write_cases(folder / "library" / "open.yaml", open_cases)
    columns = ("case_id", "agent", "probability")
    (folder / "history.csv").write_bytes(csv_bytes((*columns, "made_at"), history))
    (folder / "predictions.csv").write_bytes(csv_bytes(columns, live))


def _month_end_prices() -> dict[str, Prices]:
    """The file dates each month's close by its first day, and stops inside its last month."""
    with Path(str(get_sample_data("Stocks.csv", asfileobj=False))).open(encoding="utf-8") as file:
        rows = list(csv.DictReader(line for line in file if not line.startswith("#")))
    months = [row for row in rows if row["Date"].endswith("-01") and row["^GSPC"]][:-1]
    return {
        name: {
            period_end(date.fromisoformat(row["Date"]), "monthly"): round(float(row[column]), 2)
            for row in months
        }
        for name, column in _SERIES.items()
    }


def _case(case_id: str, name: str, as_of: date, end: date | str, percent: int) -> dict[str, Any]:
    source = {"type": "file", "path": f"facts/{name.lower()}.csv", "column": "close"}
    return {
        "id": case_id,
        "axes": {"business_type": "investment_research", "series": name},
        "initial_environment": {"as_of": str(as_of)},
        "lifecycle": {"status": "active", "review": {"status": "approved"}},
        "calibration_event": {
            "question": f"Does {name} return more than {percent}% over the next three months?",
            "maturity_window": {"end": str(end)},
            "fact_source": source | {"frequency": "monthly"},
            "rule": {"type": "change", "op": ">", "value": percent},
        },
    }


def _predictions(case: dict[str, Any], prices: Prices, as_of: date) -> list[tuple[str, str, float]]:
    known = [price for day, price in prices.items() if day <= as_of]
    percent = case["calibration_event"]["rule"]["value"]
    return [
        (case["id"], agent, round(min(max(forecast(known, percent), 0.01), 0.99), 2))
        for agent, forecast in FORECASTERS.items()
    ]


def _write_cases(file: Path, cases: list[dict[str, Any]]) -> None:
    file.write_text(yaml.safe_dump(cases, sort_keys=False), encoding="utf-8")
