"""Who may call the service. The ledger keeps a digest of each token, never the token."""

import json
import secrets
from typing import NamedTuple

from calibration import clock
from calibration.errors import InputError
from calibration.intake.columns import safe_text
from calibration.ledger import Batch, View, hashing, state

_TOPIC = "token"
_PREFIX = "fineval_"  # Lets a scanner for leaked secrets recognise one.


class Holder(NamedTuple):
    name: str
    agent: str | None = None
    """The one agent that it speaks for; None for an operator."""
    created_at: str | None = None

    @property
    def role(self) -> str:
        return "operator" if self.agent is None else "agent"


def holders(view: View) -> dict[str, Holder]:
    """Each token's holder, by the token's digest."""
    stored = state.recall(view.connection, _TOPIC)
    return {digest: Holder(**json.loads(fields)) for digest, fields in stored.items()}


def digest_of(token: str) -> str:
    """A token is 256 random bits, so a salt or a slow hash would add nothing."""
    return hashing.digest_of(token.encode())


def new_holder(name: str, *, agent: str | None) -> Holder:
    agent = None if agent is None else _tidy("--agent", agent)
    return Holder(_tidy("NAME", name), agent, clock.stamp(clock.now()))


def create(batch: Batch, holder: Holder) -> str:
    if any(other.name == holder.name for other in holders(batch).values()):
        raise InputError(f"{holder.name}: a token has this name; give another, or revoke that one")
    token = _PREFIX + secrets.token_urlsafe(32)
    state.remember(batch.connection, _TOPIC, digest_of(token), json.dumps(holder._asdict()))
    return token


def revoke(batch: Batch, name: str) -> None:
    digests = {holder.name: digest for digest, holder in holders(batch).items()}
    if name not in digests:
        raise InputError("NAME: no token has this name; see their names with token list")
    state.forget(batch.connection, _TOPIC, digests[name])


def _tidy(option: str, text: str) -> str:
    if not text.strip():
        raise InputError(f"{option}: it is empty; give a name")
    try:
        return safe_text(text.strip())
    except ValueError as error:
        raise InputError(f"{option}: {error}") from None
