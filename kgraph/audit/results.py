"""What an audit returns."""

from datetime import datetime
from typing import Any

from kgraph.model import Record


class FlowMetric(Record, frozen=True):
    """One of MemoryFlow's 17 metrics.

    Attributes:
        name: The metric, such as `uptake` or `zombie_count`.
        status: VALID, DEGRADED, BEST_EFFORT, NONCOMPARABLE, NOT_COMPUTABLE or INVALID.
        value: A count, a list of milliseconds, or an exact fraction as `num` and `den`; null if there is none.
        unit: What the value is measured in, if anything.
        reasons: Why the value is missing or less reliable than the stream.
    """

    name: str
    status: str
    value: Any
    unit: str | None = None
    reasons: list[str] = []  # noqa: RUF012 (msgspec copies it)


class FlowDiagnostic(Record, frozen=True):
    """Something that the verifier found in a stream.

    Attributes:
        severity: ERROR, WARNING or INFO.
        code: Names the finding for programs.
        message: The finding in words.
        line: The stream's line, counted from 1.
        event_id: The event on that line.
        field: The field at fault.
    """

    severity: str
    code: str
    message: str
    line: int | None = None
    event_id: str | None = None
    field: str | None = None


class StillUsed(Record, frozen=True):
    """A memory that was read or used when it no longer stood.

    Attributes:
        entry_id: Its entry in the stream.
        reason: `stale` (past its expiry), `deleted` or `superseded`.
        reads: How often a search returned it after that.
        uses: How often it entered a prompt after that.
        delay: The longest time until such a read or use, in seconds.
        last_at: When the last one was.
        namespace: The memory's namespace; absent if it was purged or the stream is not the store's.
        key: The memory's key; absent likewise.
    """

    entry_id: str
    reason: str
    reads: int
    uses: int
    delay: float
    last_at: datetime
    namespace: str | None = None
    key: str | None = None


class FlowAudit(Record, frozen=True):
    """The verdict on a MemoryFlow stream.

    Attributes:
        status: VALID, DEGRADED, BEST_EFFORT or INVALID. It judges the stream, not what the agents did.
        profile: P0, P1 or P2.
        events: How many events were kept.
        metrics: The 17 metrics.
        still_used: What was read or used while stale, deleted or superseded, the most used first.
        diagnostics: Up to 1,000 findings, the gravest first.
        certificate: The format's whole certificate, if it was asked for.
    """

    status: str
    profile: str
    events: int
    metrics: list[FlowMetric]
    still_used: list[StillUsed]
    diagnostics: list[FlowDiagnostic]
    certificate: dict[str, Any] | None = None
