"""Brier scores on parts of each agent's work."""

from collections.abc import Iterator, Sequence

import numpy as np
import pandas as pd

from calibration.errors import InputError
from calibration.reporting.agents import Entrant, Scorer
from calibration.reporting.columns import codes, days, groups
from calibration.reporting.model import Slice
from calibration.reporting.predictions import Scope
from calibration.scoring.arrays import Integers
from calibration.standing.claims import slice_standing
from calibration.standing.eligibility import BARS, Flags

Parts = Iterator[tuple[str | None, Integers]]
"""Each value, with the rows of the predictions that have it."""

_OF_PREDICTION = {"run": "run_id", "trial": "trial", "variant": "variant"}
_BUILT_IN = ("dimension", "horizon", "round", *_OF_PREDICTION)
_HORIZON_DAYS = {"week": 7, "month": 31, "quarter": 92, "year": 366, "longer": np.inf}


class Slicer:
    """`hidden` are the cases whose names, of any sort, must not show."""

    def __init__(self, scope: Scope, scorer: Scorer, hidden: set[str]) -> None:
        self._scope, self._scorer, self._hidden = scope, scorer, hidden
        self._event = scope.predictions["event"].to_numpy()
        self._scored = (scope.predictions["state"] == "settled").to_numpy()
        self._is_hidden = scope.events["case_id"].isin(hidden).to_numpy()[self._event]

    def slices(self, entrants: Sequence[Entrant], by: Sequence[str]) -> list[Slice]:
        cuts = [("case_set", self._sets()), ("case_risk", self._risks())]
        cuts += [("case_review", self._barred())]
        cuts += [(name, self._asked_for(name)) for name in dict.fromkeys(by)]
        owner = np.empty(self._event.size, dtype=np.int64)
        for place, entrant in enumerate(entrants):
            owner[entrant.rows] = place
        clusters, policy, found = self._scorer.clusters, self._scope.policy, []
        for name, parts in cuts:
            for value, rows in parts:
                for place, own in groups(owner[rows]):
                    if not (scored := self._scorer.forecasts.take(rows[own])):
                        continue
                    whole = entrants[place].result
                    standing = slice_standing(whole.standing, scored.size(clusters), policy)
                    barred = name == "case_review" and standing == "formal"
                    found.append(
                        Slice(
                            by=name,
                            value=value,
                            agent=whole.agent,
                            agent_version=whole.agent_version,
                            standing="observed" if barred else standing,
                            **vars(scored.brier(clusters)),
                        )
                    )
        return found

    def _sets(self) -> Parts:
        regression = self._scope.predictions["regression"].to_numpy()
        held_out = self._scope.events["held_out"].to_numpy()[self._event] & ~regression
        if (self._scored & (held_out | regression)).any():
            usual = ~held_out & ~regression
            yield from self._parts({"held_out": held_out, "open": usual, "regression": regression})

    def _risks(self) -> Parts:
        high = self._scope.events["high_risk"].to_numpy()[self._event]
        if (self._scored & high).any():
            yield from self._parts({"high": high, "routine": ~high})

    def _barred(self) -> Parts:
        table = self._scope.predictions
        for bar in BARS:
            yield bar, np.flatnonzero((table["excluded_for"] == bar) & table["loss"].notna())

    def _asked_for(self, name: str) -> Parts:
        """An axis of the library comes before a built-in slice of the same name."""
        scope = self._scope
        if any(name in case.profile.axes for case in scope.cases.values()):
            return self._by_event([case.axes.get(name, ()) for case in scope.profiles])
        if name == "dimension":
            return self._by_event([case.dimensions for case in scope.profiles])
        if name == "round":
            return self._by_event([(each,) for each in scope.events["round"]])
        if name == "horizon":
            return self._horizons()
        if name in _OF_PREDICTION:
            return self._named(scope.predictions[_OF_PREDICTION[name]])
        shown = [case for case in scope.cases.values() if case.case_id not in self._hidden]
        known = sorted({axis for case in shown for axis in case.profile.axes}.union(_BUILT_IN))
        raise InputError(f"--by: no case has the axis {name!r}; use one of {', '.join(known)}")

    def _horizons(self) -> Parts:
        events = self._scope.events
        length = days(events["ends_on"]) - days(events["as_of"])
        # An unknown length is NaN, which sorts after every limit.
        place = np.searchsorted(list(_HORIZON_DAYS.values()), length)[self._event]
        names = enumerate([*_HORIZON_DAYS, ""])
        shown = {name: (place == at) & ~self._is_hidden for at, name in names}
        return self._parts({None: self._is_hidden} | shown)

    def _by_event(self, values: Sequence[tuple[str, ...]]) -> Parts:
        """A case with several values is in the slice of each."""
        of_event = pd.Series([each or ("",) for each in values], dtype=object).explode()
        named = of_event.astype("category").rename("value")
        return self._named(self._scope.predictions[["event"]].join(named, on="event")["value"])

    def _named(self, values: "pd.Series[str]") -> Parts:
        """`values` is indexed by the prediction's row. Hidden cases are pooled, under no name."""
        yield from self._parts({None: self._is_hidden})
        shown = values[(self._scored & ~self._is_hidden)[values.index]]
        rows, names = shown.index.to_numpy(), shown.cat.categories
        parts = {names[code]: rows[own] for code, own in groups(codes(shown))}
        yield from sorted(parts.items(), key=lambda part: (not part[0], part[0]))

    def _parts(self, masks: dict[str | None, Flags]) -> Parts:
        return ((value, np.flatnonzero(mask & self._scored)) for value, mask in masks.items())
