"""Checked conversion of callers' arrays, so that nothing misshapen is silently broadcast."""

import numpy as np
from numpy.typing import ArrayLike, NDArray

Floats = NDArray[np.float64]
Integers = NDArray[np.int64]

# Integers that span at most this many times their number are faster to count than to sort.
DENSE = 4


def as_finite(values: ArrayLike, name: str) -> Floats:
    array = np.asarray(values, dtype=np.float64)
    if not np.isfinite(array).all():
        raise ValueError(f"{name} must be finite numbers")
    return array


def as_probabilities(values: ArrayLike) -> Floats:
    array = np.asarray(values, dtype=np.float64)
    if not ((array >= 0) & (array <= 1)).all():
        raise ValueError("probabilities must lie between 0 and 1")
    return array


def as_binary(forecasts: ArrayLike, outcomes: ArrayLike) -> tuple[Floats, Floats]:
    """Probabilities of "yes", and outcomes as 0 or 1."""
    probabilities = as_probabilities(forecasts)
    happened = np.asarray(outcomes, dtype=np.float64)
    require_aligned(forecasts=probabilities, outcomes=happened)
    if not ((happened == 0) | (happened == 1)).all():
        raise ValueError("outcomes must be 0 or 1")
    return probabilities, happened


def require_aligned(**arrays: NDArray[np.generic]) -> None:
    first, *others = arrays.values()
    if first.ndim != 1 or not first.size or any(other.shape != first.shape for other in others):
        shapes = ", ".join(f"{name} {array.shape}" for name, array in arrays.items())
        raise ValueError(f"expected flat, non-empty arrays of one length, got {shapes}")


def renumber(labels: ArrayLike) -> Integers:
    """Replace labels of any sortable type by 0, 1, 2, … in their sorted order."""
    array = np.asarray(labels)
    if array.dtype.kind == "i" and array.size:
        offsets = array.astype(np.int64) - array.min()
        if 0 <= offsets.min() <= offsets.max() < DENSE * array.size:
            numbers: Integers = (np.bincount(offsets) > 0).cumsum()[offsets] - 1
            return numbers
    return np.unique(array, return_inverse=True)[1]


def sums_by(groups: Integers, values: Floats) -> Floats:
    """The total of `values` in each of the groups 0, 1, 2, …"""
    return np.asarray(np.bincount(groups, weights=values), dtype=np.float64)


def range_by(groups: Integers, values: Floats) -> tuple[Floats, Floats]:
    """The least and the greatest of `values` in each of the groups 0, 1, 2, …"""
    least = np.full(groups.max() + 1, np.inf)
    greatest = -least
    np.minimum.at(least, groups, values)
    np.maximum.at(greatest, groups, values)
    return least, greatest
