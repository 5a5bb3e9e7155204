"""resolve, void and amend."""

from collections.abc import Iterator
from contextlib import contextmanager
from datetime import date
from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Any, Literal

from typer import Option, Typer

from calibration.commands import options, output
from calibration.errors import InputError

if TYPE_CHECKING:
    from calibration.corrections import Exhibit
    from calibration.ledger import Batch
    from calibration.ledger.records import EventRecord, Signature

app = Typer()

By = Annotated[str, Option("--by", help="Who does this.")]
Reason = Annotated[str, Option("--reason", help="Why.")]
ApprovedBy = Annotated[str | None, Option("--approved-by", help="A second person who agrees.")]
Evidence = Annotated[
    list[str] | None, Option(help="A file, which is stored, or a link; repeatable.")
]
KnownOn = Annotated[
    str | None, Option(help="The day the fact could be known; predictions from then on are late.")
]


@app.command()
def resolve(
    event: options.EventName,
    outcome: Annotated[str, Option(help="yes or no, a bucket's label, or a number.")],
    reason: Reason,
    by: By,
    evidence: Evidence = None,
    approved_by: ApprovedBy = None,
    known_on: KnownOn = None,
    version: options.Version = None,
    round_name: options.Round = None,
    db: options.Db = None,
    as_json: options.Json = False,
) -> None:
    """Attest an event's outcome, with evidence.

    \b
    Example: fineval calibrate resolve LPR-001 --outcome yes --evidence notice.pdf \\
                 --reason "cut announced" --by risk-desk
    """
    from calibration import corrections, lookup

    exhibits, day = _exhibits(evidence), _day(known_on)
    with _signed_batch(db, "resolve", by, reason, approved_by) as (batch, signed):
        found = lookup.find_event(batch, event, version=version, round_name=round_name)
        corrections.resolve(batch, found, outcome, signed, exhibits=exhibits, known_on=day)
        result = _now_reads(batch, found)
    _print(result, as_json=as_json)


@app.command()
def void(
    event: options.EventName,
    reason: Reason,
    by: By,
    approved_by: ApprovedBy = None,
    version: options.Version = None,
    round_name: options.Round = None,
    db: options.Db = None,
    as_json: options.Json = False,
) -> None:
    """Annul an event. Its predictions are counted, and never scored.

    Example: fineval calibrate void OIL-001 --reason "series discontinued" --by risk-desk
    """
    from calibration import corrections, lookup

    with _signed_batch(db, "void", by, reason, approved_by) as (batch, signed):
        found = lookup.find_event(batch, event, version=version, round_name=round_name)
        corrections.void(batch, found, signed)
        result = _now_reads(batch, found)
    _print(result, as_json=as_json)


@app.command()
def amend(
    event: options.EventName,
    reason: Reason,
    by: By,
    outcome: Annotated[str | None, Option(help="The right outcome.")] = None,
    source: Annotated[
        str | None,
        Option(
            "--source",
            "--fact-source",
            help="A new source, or its changed keys: JSON, YAML or a file.",
        ),
    ] = None,
    instead_of: Annotated[
        str | None, Option(help="Keys of the source to replace, where it is not the main one.")
    ] = None,
    terms: Annotated[
        str | None, Option(help="A prose event's fact_source and rule: JSON, YAML or a file.")
    ] = None,
    verdict: Annotated[
        Literal["pass", "fail"] | None, Option(help="The right gate verdict.")
    ] = None,
    agent: Annotated[str, Option(help="With --verdict: name, or name@version.")] = "",
    gate: Annotated[str, Option(help="With --verdict: the gate; * is the hard_gate column.")] = "*",
    run_id: Annotated[str | None, Option(help="With --verdict: the run.")] = None,
    evidence: Evidence = None,
    approved_by: ApprovedBy = None,
    known_on: KnownOn = None,
    version: options.Version = None,
    round_name: options.Round = None,
    db: options.Db = None,
    as_json: options.Json = False,
) -> None:
    """Correct an outcome, a source or a gate verdict.

    It also gives a prose event its terms. The old record stays in the history.

    \b
    Example: fineval calibrate amend LPR-001 --outcome no --reason "misread" --by risk-desk
             fineval calibrate amend FB-001 --source "symbol: META" --reason renamed --by risk-desk
    """
    from calibration import amendments, corrections, lookup

    if sum(given is not None for given in (outcome, source, terms, verdict)) != 1:
        raise InputError("amend: give exactly one of --outcome, --source, --terms and --verdict")
    if (evidence or known_on) and outcome is None:
        raise InputError("amend: --evidence and --known-on go with --outcome; else use --reason")
    with _signed_batch(db, "amend", by, reason, approved_by) as (batch, signed):
        if verdict:
            which = corrections.VerdictsOf(event, agent, gate, run_id, round_name)
            count = corrections.amend_verdicts(batch, which, signed, passed=verdict == "pass")
            result = {
                "case_id": event,
                "agent": agent,
                "gate": gate,
                "verdict": verdict,
                "amended": count,
            }
        else:
            found = lookup.find_event(batch, event, version=version, round_name=round_name)
            if outcome is not None:
                exhibits, day = _exhibits(evidence), _day(known_on)
                corrections.amend_outcome(
                    batch, found, outcome, signed, exhibits=exhibits, known_on=day
                )
            elif source is not None:
                old = _mapping("--instead-of", instead_of) if instead_of else None
                amendments.replace_source(
                    batch, found, _mapping("--source", source), signed, instead_of=old
                )
            else:
                amendments.give_terms(batch, found, _mapping("--terms", terms or ""), signed)
            result = _now_reads(batch, found)
    _print(result, as_json=as_json)


@contextmanager
def _signed_batch(
    db: str | None, kind: str, by: str, reason: str, approved_by: str | None
) -> Iterator[tuple["Batch", "Signature"]]:
    from calibration import corrections, workspace

    with workspace.opened(db, absent="refuse") as (ledger, settings):
        signed = corrections.sign(settings, by=by, reason=reason, approved_by=approved_by)
        with ledger.write(kind) as batch:
            yield batch, signed


def _exhibits(given: list[str] | None) -> list["Exhibit"]:
    from calibration.corrections import MAX_EXHIBIT_BYTES, Exhibit

    exhibits = []
    for text in given or []:
        if "://" in text:
            exhibits.append(Exhibit(text))
            continue
        try:
            with Path(text).open("rb") as file:
                exhibits.append(Exhibit(Path(text).name, file.read(MAX_EXHIBIT_BYTES + 1)))
        except OSError as error:
            raise InputError(
                f"--evidence: {text}: {error.strerror}; give a file or a link"
            ) from None
    return exhibits


def _day(text: str | None) -> date | None:
    return options.moment("--known-on", text).date() if text else None


def _mapping(option: str, text: str) -> dict[str, Any]:
    from calibration.library.documents import SUFFIXES, parse_documents, read_documents

    is_file = text.lower().endswith(SUFFIXES) and ": " not in text
    match read_documents(Path(text)) if is_file else parse_documents(text, option, is_json=False):
        case [dict(mapping)]:
            return mapping
    raise InputError(f'{option}: give keys and values, such as "symbol: META", or a file of them')


def _now_reads(batch: "Batch", event: "EventRecord") -> dict[str, Any]:
    from calibration import lookup
    from calibration.ledger import events

    return lookup.summary(events.load(batch, keys=[event.key])[0], batch.now)


def _print(result: dict[str, Any], *, as_json: bool) -> None:
    from calibration.commands.events import name_of, status_of

    if as_json:
        output.print_json(result)
    elif "verdict" in result:
        output.say("{case_id}: {agent} now has a {verdict} on the gate {gate}".format_map(result))
    else:
        output.say(f"{name_of(result)} is now {status_of(result)}")
