"""The speed of CORP beside model-diagnostics and `scores`, on the same arrays, in CPU time.

python benchmarks/scoring_speed.py
"""

import time
import timeit
from collections.abc import Callable

import numpy as np
from model_diagnostics.scoring import SquaredError, decompose
from numpy.typing import NDArray
from scores.processing import isotonic_fit

from calibration import scoring

Floats = NDArray[np.float64]
Measurement = tuple[str, str, float, float, str]

RESAMPLES = 200


def measure() -> list[tuple[str, str, float, float, str]]:
    """Rows of (work, beside, our seconds, their seconds, target)."""
    return [
        _decomposition(rounded=False, target="2.5× faster"),
        _decomposition(rounded=True, target="6× faster"),
        _curve(rounded=False, target="8× faster"),
        _curve(rounded=True, target="100× faster"),
    ]


def _decomposition(*, rounded: bool, target: str) -> Measurement:
    forecasts, outcomes, description = _sample(1_000_000, rounded=rounded)
    ours = _seconds(lambda: scoring.decompose(forecasts, outcomes))
    theirs = _seconds(lambda: decompose(outcomes, forecasts, scoring_function=SquaredError()))
    return f"CORP decomposition, {description}", "model-diagnostics", ours, theirs, target


def _curve(*, rounded: bool, target: str) -> Measurement:
    forecasts, outcomes, description = _sample(100_000, rounded=rounded)
    ours = _seconds(lambda: scoring.calibration_curve(forecasts, outcomes, resamples=RESAMPLES))
    theirs = _seconds(lambda: isotonic_fit(forecasts, outcomes, bootstraps=RESAMPLES), runs=1)
    return f"Curve with {RESAMPLES} resamples, {description}", "scores", ours, theirs, target


def _sample(size: int, *, rounded: bool) -> tuple[Floats, Floats, str]:
    random = np.random.default_rng(0)
    forecasts = random.random(size)
    outcomes = (random.random(size) < forecasts).astype(np.float64)
    if rounded:
        return forecasts.round(2), outcomes, f"{size:,} forecasts rounded to 0.01"
    return forecasts, outcomes, f"{size:,} continuous forecasts"


def _seconds(work: Callable[[], object], *, runs: int = 3) -> float:
    return min(timeit.repeat(work, timer=time.process_time, number=1, repeat=runs))


if __name__ == "__main__":
    print("| Work | Beside | Ours | Theirs | Result | Target |\n|---|---|---|---|---|---|")
    for work, beside, ours, theirs, target in measure():
        times = f"{ours:.3f} s | {theirs:.3f} s | {theirs / ours:.1f}× faster"
        print(f"| {work} | {beside} | {times} | {target} |")
