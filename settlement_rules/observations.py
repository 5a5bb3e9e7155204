"""What a source says about a series: the values that rules are applied to."""

from dataclasses import dataclass
from datetime import date
from decimal import Decimal
from fractions import Fraction
from typing import NamedTuple


class Observation(NamedTuple):
    """One value. A revision is another observation of the same day, published later."""

    day: date
    """The trading day, or any day of the period for monthly and slower series."""
    value: Decimal
    """Prices are as traded on that day, with no split or dividend applied."""
    published: date | None = None


class CorporateAction(NamedTuple):
    """Something that moves a share's price on its ex-date without moving its worth."""

    day: date
    split: Fraction | None = Fraction(1)
    """New shares per old share; None where the source shows an action but not its terms."""
    dividend: Decimal = Decimal(0)
    """Cash per old share."""


@dataclass(frozen=True, eq=False)
class Series:
    """Everything that a source served for one series, in any order."""

    observations: tuple[Observation, ...]
    label: str = "value"
    """What the numbers are, as it reads in an explanation: "close", "DGS10"."""
    actions: tuple[CorporateAction, ...] = ()
    can_split: bool = False
    """Whether these are prices of a share or a fund."""
    lists_dividends: bool = False
    """Whether `actions` holds every dividend, so that a total return can be computed."""
    missing: frozenset[date] = frozenset()
    """Days that may have been open and have no value: a null bar, a suspension."""
    guesses_published: bool = False
    """Whether `published` is only the earliest likely day, which cannot say what was known when."""
