"""Exporting the store's stream, and auditing it or any other."""

import io
from collections.abc import Iterator
from contextlib import contextmanager
from typing import Any, Literal

import msgspec
from msgspec.structs import replace

from kgraph import calls
from kgraph.audit import history
from kgraph.audit.declaration import Declaration
from kgraph.audit.results import FlowAudit, FlowDiagnostic, FlowMetric, StillUsed
from kgraph.bulk import uncollected
from kgraph.clock import from_micros, optional_time
from kgraph.errors import InvalidInput
from kgraph.memoryflow import Config, MemoryFlowError, Report
from kgraph.memoryflow.config import Limits
from kgraph.memoryflow.findings import gravest_first
from kgraph.memoryflow.state import LateReference
from kgraph.memoryflow.verifier import judge
from kgraph.model import DEFAULT_NAMESPACE, Memory, Time
from kgraph.store.changes import decode
from kgraph.store.store import Store
from kgraph.store.usage import Usage

REFERENCES = 250_000
#: A posted stream is judged in the process that serves everybody else.
POSTED = Limits(size=64 << 20, lines=250_000, faults=250_000, denominator_digits=50_000)
_DIAGNOSTICS = 1_000


def flow_export(
    store: Store, *, since: Time | None = None, limit: int = REFERENCES, verify_deadline_ms: int | None = None
) -> str:
    """What the store did, as a MemoryFlow stream in JSON Lines that is VALID under P0.

    It holds ids and salted digests, and no key or value.

    Args:
        since: Leave out reads and uses before this time. Writes are always there, since P0 needs them.
        limit: How many of the latest reads and uses to include.
        verify_deadline_ms: The deadline that the stream will be audited with, if any. A verification that
            passed later than this after its write is left out, because P0 holds it to be an error.
    """
    with _translated():
        return _declare(store, Config(verify_deadline_ms=verify_deadline_ms), since, limit).take().decode()


def flow_audit(
    store: Store,
    stream: str | None = None,
    *,
    profile: str | None = None,
    uptake_horizon_ms: int | None = None,
    correction_horizon_ms: int | None = None,
    verify_deadline_ms: int | None = None,
    risk_weight_map: dict[str, Any] | None = None,
    since: Time | None = None,
    limit: int = REFERENCES,
    certificate: bool = False,
) -> FlowAudit:
    """Audit the store's own behaviour, or a MemoryFlow stream of any other system.

    Args:
        stream: The stream's text in JSON Lines, up to 64 MiB and 250,000 lines; by default the store's own.
        profile: P0 (strict; the default for the store), P1 (the default for a stream) or P2 (lenient).
        uptake_horizon_ms: How soon after its write a memory must be read or used to count as taken up.
        correction_horizon_ms: How soon a memory that failed verification should be corrected.
        verify_deadline_ms: How soon after its write a memory should pass verification.
        risk_weight_map: The weight of each risk level, such as {"0": 0, "1": 5}; by default the level itself.
        since: Leave out the store's reads and uses before this time.
        limit: How many of the store's latest reads and uses to include.
        certificate: Also return the whole certificate, which lists every event.
    """
    settings = {
        "profile": profile,
        "uptake_horizon_ms": uptake_horizon_ms,
        "correction_horizon_ms": correction_horizon_ms,
        "verify_deadline_ms": verify_deadline_ms,
        "risk_weight_map": risk_weight_map,
    }
    with _translated():
        if stream is None:
            report, still_used = _audit_store(store, settings, since, limit)
        elif since is not None or limit != REFERENCES:
            raise InvalidInput(
                "since and limit choose among the store's own events; a stream is judged whole."
            )
        else:
            report = judge(stream.encode(errors="surrogatepass"), Config.parse(settings), POSTED)
            still_used = [_still_used(late, late.reason, None) for late in report.still_used]
    parts = report._parts
    if (rest := len(parts["diagnostics"]) - _DIAGNOSTICS) > 0:
        calls.notice("truncated", f"{rest:,} more diagnostics are in the certificate.", count=rest)
    return FlowAudit(
        report.status,
        parts["profile"],
        parts["validation"]["kept_event_count"],
        msgspec.convert(parts["metrics"], list[FlowMetric]),
        still_used,
        msgspec.convert(gravest_first(parts["diagnostics"])[:_DIAGNOSTICS], list[FlowDiagnostic]),
        report.certificate if certificate else None,
    )


def flow_report(
    store: Store,
    form: Literal["text", "json", "html"],
    settings: dict[str, Any],
    since: Time | None = None,
    limit: int = REFERENCES,
) -> dict[str, str]:
    """The store's audit as a document that names memories by their keys, and its status."""
    with _translated():
        report, still_used = _audit_store(store, settings, since, limit)
    late = [
        replace(one, entry_id=_label(named), reason=named.reason)
        for one, named in zip(report.still_used, still_used, strict=True)
    ]
    report = Report(report._parts | {"still_used": msgspec.to_builtins(still_used)}, late)
    document = io.StringIO()
    if form == "json":
        report.write_json(document)
    else:
        document.write(report.to_html() if form == "html" else f"{report}\n")
    return {"status": report.status, "document": document.getvalue()}


@contextmanager
def _translated() -> Iterator[None]:
    try:
        yield
    except MemoryFlowError as error:
        raise InvalidInput(f"{error}.") from None


def _declare(store: Store, config: Config, since: Time | None, limit: int) -> Declaration:
    usage = _usage(store, since, limit)  # First, so that every version it names is among the steps.
    steps = history.steps(store)
    declaration = Declaration(f"kgraph-{(store.journal.meta('id') or '')[:12]}", config.verify_deadline_ms)
    declaration.tell(steps, history.references(usage, steps), history.milliseconds(store.now()))
    if late := declaration.late_passes:
        calls.notice(
            "late-passes", f"Verifications left out for passing after the deadline: {late:,}.", count=late
        )
    return declaration


def _usage(store: Store, since: Time | None, limit: int) -> list[Usage]:
    """Every verification, and the latest reads and uses."""
    if limit < 0:
        raise InvalidInput("limit: must be 0 or more.")
    start, kept, seen, left_out = optional_time(since, "since"), [], 0, 0
    for event in reversed(store.usage.events(("read", "use", "verify"))):
        if event.kind == "verify":
            kept.append(event)
        elif start is None or event.time >= start:
            seen += len(event.memories)
            if seen <= limit:
                kept.append(event)
            else:
                left_out += len(event.memories)
    if left_out:
        text = f"Earlier reads and uses left out: {left_out:,}. Raise the limit to include them."
        calls.notice("truncated", text, count=left_out)
    return kept[::-1]


def _audit_store(
    store: Store, settings: dict[str, Any], since: Time | None, limit: int
) -> tuple[Report, list[StillUsed]]:
    config = Config.parse(settings | {"profile": settings.get("profile") or "P0"})
    with uncollected():
        declaration = _declare(store, config, since, limit)
        report = judge(declaration.take(), config, Limits())
    still_used = []
    for late in report.still_used:
        life = declaration.lives[late.entry_id]
        reason = {"expired": "stale", "superseded": "superseded"}.get(life.declared_end or "", late.reason)
        still_used.append(_still_used(late, reason, _last_known(store, life.put.memory)))
    return report, still_used


def _last_known(store: Store, memory: str) -> Memory | None:
    past = (change.record for change in decode(reversed(store.journal.about(memory))))
    return next((record for record in past if isinstance(record, Memory) and record.key), None)


def _still_used(late: LateReference, reason: str, memory: Memory | None) -> StillUsed:
    name = (memory.namespace, memory.key) if memory else (None, None)
    last_at = from_micros(late.last_ms * 1000)
    return StillUsed(late.entry_id, reason, late.reads, late.uses, late.delay_ms / 1000, last_at, *name)


def _label(used: StillUsed) -> str:
    if used.key is None:
        return f"{used.entry_id} (purged)"
    return used.key if used.namespace == DEFAULT_NAMESPACE else f"{used.namespace}:{used.key}"
