"""serve, status and token."""

import signal
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from queue import SimpleQueue
from typing import TYPE_CHECKING, Annotated, Any

from typer import Argument, Option, Typer

from calibration.commands import options, output
from calibration.commands.output import counted
from calibration.errors import InputError
from calibration.reporting import Language

if TYPE_CHECKING:
    from calibration.service.tokens import Holder
    from calibration.settings import Settings

app = Typer()
token = Typer(no_args_is_help=True)

_CONDITIONS_SHOWN = 50


@app.command()
def serve(
    host: Annotated[
        str | None, Option(help="Any other address needs tokens.", show_default="127.0.0.1")
    ] = None,
    port: Annotated[int | None, Option(help="0 takes a free one.", show_default="8750")] = None,
    http: Annotated[bool | None, Option("--http/--no-http", help="Answer HTTP, or not.")] = None,
    interval: Annotated[
        float | None, Option(help="The most seconds between two sweeps.", show_default="60")
    ] = None,
    cases: Annotated[Path | None, Option(help="Sync this library whenever it changes.")] = None,
    overlay: options.Overlay = None,
    report: Annotated[
        Path | None, Option(help="Keep this report current: .html, .md, .json or .xlsx.")
    ] = None,
    lang: Annotated[Language | None, Option(help="The report's language.")] = None,
    db: options.Db = None,
) -> None:
    """Settle events as they mature, and answer HTTP.

    SIGTERM or Ctrl-C stops it.

    Example: fineval calibrate serve --cases library --report report.html
    """
    with _stop_signals() as stop:
        from calibration.service import logs, running

        flags = {"host": host, "port": port, "http": http, "interval": interval}
        files = {"cases": cases, "overlay": overlay, "report": report, "lang": lang}
        settings = _settings(db, flags | files)
        with logs.as_json():
            running.serve(settings, stop)


@app.command()
def status(db: options.Db = None, as_json: options.Json = False) -> None:
    """Show the last sweep's time, and what needs attention. Exits 1 if anything does.

    Example: fineval calibrate status
    """
    from calibration import workspace
    from calibration.clock import shown
    from calibration.service.attention import Surveyor

    with workspace.opened(db, absent="refuse") as (ledger, settings), ledger.read() as view:
        found = Surveyor(settings.service).survey(view)
    if as_json:
        output.print_json(found.as_json())
    else:
        events = ", ".join(f"{number:,} {name}" for name, number in found.events.items())
        output.say(
            f"Last sweep: {shown(found.last_sweep_at) if found.last_sweep_at else 'never'}",
            f"Next due:   {shown(found.next_due_at) if found.next_due_at else 'nothing'}",
            f"Events:     {events}; with {counted(found.predictions, 'prediction')}",
            "Needs attention:" if found.conditions else "Nothing needs attention.",
            *(f"  {condition}" for condition in found.conditions[:_CONDITIONS_SHOWN]),
        )
        if (more := len(found.conditions) - _CONDITIONS_SHOWN) > 0:
            output.say(f"  and {more:,} more, which --json lists")
    output.finish(needs_attention=bool(found.conditions))


@token.callback()
def token_() -> None:
    """Make, list and revoke tokens for HTTP. Once there is one, every route needs one.

    Example: fineval calibrate token create --agent analyst
    """


@token.command()
def create(
    name: Annotated[str | None, Argument(help="For the log, and for revoke.")] = None,
    agent: Annotated[str | None, Option(help="It registers only as this agent.")] = None,
    operator: Annotated[bool, Option("--operator", help="It may do everything.")] = False,
    db: options.Db = None,
    as_json: options.Json = False,
) -> None:
    """Print a new token. It is shown this once: the ledger keeps only its digest.

    Example: fineval calibrate token create risk-desk --operator
    """
    from calibration import workspace
    from calibration.service import tokens

    if operator == (agent is not None):
        raise InputError("token create: give either --operator, or --agent with the agent's name")
    holder = tokens.new_holder(name or agent or "operator", agent=agent)
    with workspace.opened(db, absent="create") as (ledger, _), ledger.write("token") as batch:
        secret = tokens.create(batch, holder)
    if as_json:
        output.print_json(_described(holder) | {"token": secret})
    else:
        output.say(secret)


@token.command("list")
def list_(db: options.Db = None, as_json: options.Json = False) -> None:
    """List the tokens' names and roles.

    Example: fineval calibrate token list
    """
    from calibration import workspace
    from calibration.service import tokens

    with workspace.opened(db, absent="warn") as (ledger, _), ledger.read() as view:
        rows = [_described(holder) for holder in sorted(tokens.holders(view).values())]
    if as_json:
        output.print_json(rows)
    else:
        output.print_table(
            ("name", "role", "agent", "created"), (list(row.values()) for row in rows)
        )


@token.command()
def revoke(
    name: Annotated[str, Argument(help="The token's name.")],
    db: options.Db = None,
    as_json: options.Json = False,
) -> None:
    """Revoke a token. A running service refuses it from the next request on.

    Example: fineval calibrate token revoke analyst
    """
    from calibration import workspace
    from calibration.service import tokens

    with workspace.opened(db, absent="refuse") as (ledger, _), ledger.write("token") as batch:
        tokens.revoke(batch, name)
        left = len(tokens.holders(batch))
    if not left:
        output.remark("warning", ["no token is left, so a service on loopback now needs none"])
    if as_json:
        output.print_json({"revoked": name, "left": left})
    else:
        output.say(f"Revoked {name}; {counted(left, 'token')} left.")


app.add_typer(token, name="token")


@contextmanager
def _stop_signals() -> Iterator[SimpleQueue[object]]:
    stop: SimpleQueue[object] = SimpleQueue()
    before = {
        number: signal.signal(number, lambda received, _frame: stop.put(received))
        for number in (signal.SIGTERM, signal.SIGINT)
    }
    try:
        yield stop
    finally:
        for number, handler in before.items():
            signal.signal(number, handler)


def _settings(db: str | None, flags: dict[str, Any]) -> "Settings":
    """The operator's settings, under the flags that were given."""
    from pydantic import ValidationError

    from calibration.faults import describe
    from calibration.settings import load_settings

    settings = load_settings()
    given = {name: value for name, value in flags.items() if value is not None}
    try:
        service = settings.service.model_validate(dict(settings.service) | given)
    except ValidationError as error:
        raise InputError(*(f"--{line}" for line in describe(error))) from None
    return settings.model_copy(update={"db": db or settings.db, "service": service})


def _described(holder: "Holder") -> dict[str, Any]:
    return {"name": holder.name, "role": holder.role} | holder._asdict()
