"""A fact that only a person can attest."""

from collections.abc import Sequence

from fact_sources.base import Access, Keys, NotPublishedError, Request, Source
from settlement_rules.observations import Series

_REASON = "a person has to attest the outcome, with `fineval calibrate resolve`"


class ManualKeys(Keys):
    description: str = ""


class ManualSource(Source[ManualKeys]):
    keys = ManualKeys
    attests = True

    def fetch(self, keys: ManualKeys, request: Request, access: Access) -> list[bytes]:
        raise NotPublishedError(_REASON)

    def parse(self, keys: ManualKeys, request: Request, replies: Sequence[bytes]) -> Series:
        raise NotPublishedError(_REASON)
