"""Seeded libraries, facts and predictions of any size."""

import json
from datetime import date, timedelta
from pathlib import Path

import numpy as np

SERIES = 100
AGENTS = 10
FIRST_DAY = date(2020, 1, 1)
_DAYS = 1100


def write_library(folder: Path, events: int, *, still_open: bool = False) -> Path:
    """ "Higher in 30 days?" on random walks: ten events to a case, each on its own series."""
    random = np.random.default_rng(0)
    (folder / "facts").mkdir(parents=True)
    for series in range(SERIES):
        walk = 100 * np.exp(random.normal(0, 0.01, _DAYS).cumsum())
        rows = (f"{FIRST_DAY + timedelta(day)},{value:.2f}\n" for day, value in enumerate(walk))
        (folder / "facts" / f"{series}.csv").write_text("date,value\n" + "".join(rows))
    with (folder / "cases.jsonl").open("w") as file:
        for number in range(events // 10):
            terms = [
                {
                    "id": f"e{index}",
                    "maturity_window": "P100Y" if still_open else "P30D",
                    "fact_source": {"type": "file", "path": f"facts/{series % SERIES}.csv"},
                    "rule": {"type": "change", "op": ">", "value": 0},
                }
                for index, series in enumerate(range(number * 10, number * 10 + 10))
            ]
            environment = {"as_of": str(_as_of(number))}
            case = {"id": f"C{number}", "initial_environment": environment}
            file.write(json.dumps(case | {"calibration_event": terms}) + "\n")
    return folder


def write_predictions(file: Path, events: int) -> Path:
    """Every agent on every event."""
    random = np.random.default_rng(1)
    with file.open("w") as table:
        table.write("case_id,event_id,agent,probability,made_at\n")
        for event in range(events):
            case, index = divmod(event, 10)
            for agent, probability in enumerate(random.random(AGENTS)):
                table.write(f"C{case},e{index},agent-{agent},{probability:.3f},{_as_of(case)}\n")
    return file


def _as_of(case: int) -> date:
    return FIRST_DAY + timedelta(case // 10)
