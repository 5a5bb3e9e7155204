"""What every source behind an HTTP service does alike."""

import csv
import io
import json
from abc import abstractmethod
from collections.abc import Iterator, Mapping, Sequence
from contextlib import contextmanager
from datetime import date, timedelta
from decimal import Decimal
from typing import Any, ClassVar

from fact_sources.base import Access, K, RefusedError, Request, Source, UnavailableError
from fact_sources.fields import read_settings
from fact_sources.http import HttpSettings, Service
from settlement_rules.observations import Series
from settlement_rules.periods import DAY

MIDNIGHT_MARGIN = timedelta(minutes=10)
"""How long after its day has ended a round-the-clock bar may still be taking in trades."""


class WebSource(Source[K]):
    """Turns any reply that `download` or `read` trips over into "try again"."""

    settings: ClassVar[type[HttpSettings]] = HttpSettings
    name: ClassVar[str]
    origin: ClassVar[str]
    rate: ClassVar[float]
    """Requests a second, unless the operator says otherwise."""

    @abstractmethod
    def download(self, keys: K, request: Request, access: Access) -> list[bytes]: ...

    @abstractmethod
    def read(self, keys: K, request: Request, replies: Sequence[bytes]) -> Series: ...

    def fetch(self, keys: K, request: Request, access: Access) -> list[bytes]:
        with self.expecting_data():
            return self.download(keys, request, access)

    def parse(self, keys: K, request: Request, replies: Sequence[bytes]) -> Series:
        with self.expecting_data():
            return self.read(keys, request, replies)

    def missing_settings(self, settings: Mapping[str, Any]) -> str | None:
        try:
            read_settings(self.settings, settings, source=self.name)
        except RefusedError as error:
            return str(error)
        return None

    def service(self, access: Access, *, origin: str | None = None) -> Service:
        settings = read_settings(self.settings, access.settings, source=self.name)
        return access.http.service(
            self.name, settings, origin=origin or self.origin, rate=self.rate
        )

    def check_subject(self, *, asked: object, served: object) -> None:
        if asked != served:
            raise UnavailableError(f"{self.name} was asked for {asked} and answered for another")

    @contextmanager
    def expecting_data(self) -> Iterator[None]:
        try:
            yield
        except (
            ArithmeticError,
            LookupError,
            RecursionError,
            TypeError,
            ValueError,
            csv.Error,
        ) as error:
            raise UnavailableError(
                f"{self.name} sent something that is not its data, such as a web page or a "
                "cut-off reply"
            ) from error


def load_json(body: bytes) -> Any:
    return json.loads(body, parse_float=Decimal)


def load_csv(body: bytes) -> tuple[list[str], list[dict[str, str]]]:
    """The header and the rows."""
    if not body.endswith(b"\n"):
        raise ValueError("the last line is cut off, perhaps in the middle of a number")
    header, *rows = csv.reader(io.StringIO(body.decode("utf-8-sig"), newline=""), strict=True)
    return header, [dict(zip(header, row, strict=True)) for row in rows if row]


def each_day(first: date, last: date) -> list[date]:
    return [first + DAY * offset for offset in range((last - first).days + 1)]


def spans(first: date, last: date, *, days: int) -> list[tuple[date, date]]:
    """Cut a period into pieces of at most so many days, both ends included."""
    starts = each_day(min(first, last), last)[::days]
    return [(start, min(start + DAY * (days - 1), last)) for start in starts]
