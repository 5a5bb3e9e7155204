"""Sources lose history, so each sweep keeps what it fetched until a later fetch covers it."""

from collections import Counter
from threading import Lock

from calibration.ledger import Ledger, blobs
from calibration.settlement.evidence import Basis, filled, finished
from calibration.settlement.fetching import Fetcher, series_key
from calibration.settlement.snapshots import Snapshot
from settlement_rules import FactSource, Review, Wait


class Keeper:
    def __init__(self, ledger: Ledger, fetcher: Fetcher) -> None:
        self._ledger, self._fetcher = ledger, fetcher
        self._bases: dict[str, Basis] = {}
        self._lock = Lock()

    def basis(self, source: FactSource, folder: str) -> Basis | Wait | Review:
        fresh = self._fetcher.fetch(source, folder)
        if not isinstance(fresh, Snapshot):
            return fresh
        key = series_key(source, folder)
        with self._lock:
            if key not in self._bases:
                self._bases[key] = self._keep(key, fresh)
        return self._bases[key]

    def _keep(self, key: str, fresh: Snapshot) -> Basis:
        with self._ledger.read() as view:
            stored = {Snapshot.unpack(content): content for content in blobs.kept(view, key)}
        needed = _not_covered(sorted(stored, key=lambda one: one.request.now), fresh)
        if not any(_says_the_same(snapshot, fresh) for snapshot in stored):
            drop = [content for snapshot, content in stored.items() if snapshot not in needed]
            with self._ledger.write("keep") as batch:
                blobs.keep(batch, key, fresh.packed, drop=drop)
        series, used = fresh.series, []
        for snapshot in reversed(needed):
            if (fuller := filled(series, snapshot)) is not series:
                series = fuller
                used.append(snapshot)
        return Basis(fresh, tuple(used))


def _says_the_same(earlier: Snapshot, fresh: Snapshot) -> bool:
    return earlier.replies == fresh.replies and finished(earlier) == finished(fresh)


def _not_covered(oldest_first: list[Snapshot], fresh: Snapshot) -> list[Snapshot]:
    """The earlier fetches that alone hold some day."""
    days = {one: {row.day for row in finished(one)} for one in (*oldest_first, fresh)}
    holders = Counter(day for held in days.values() for day in held)
    needed = []
    for snapshot in oldest_first:
        if any(holders[day] == 1 for day in days[snapshot]):
            needed.append(snapshot)
        else:
            holders.subtract(days[snapshot])
    return needed
