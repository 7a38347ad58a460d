"""The journal and the usage log, reduced to what a stream needs and put into one order. No text is kept."""

import hashlib
from bisect import bisect_right
from collections import defaultdict
from collections.abc import Iterator, Sequence
from datetime import datetime
from operator import attrgetter
from typing import NamedTuple

from kgraph import calls
from kgraph.clock import micros
from kgraph.memories import validity
from kgraph.model import Edge, Memory, bounds, is_adopted
from kgraph.store.changes import Entry, decode
from kgraph.store.store import Store
from kgraph.store.usage import Usage

_VERIFIERS = ("feedback", "review")


class Put(NamedTuple):
    """A memory as a change left it. Of a purged one only the header is known, and `version` is None."""

    number: int
    time: int
    request: str
    memory: str
    digest: str
    link: str
    version: int | None = None
    confidence: float = 1.0
    updated: int = 0
    expires: int | None = None
    adopted: bool = True


class Removal(NamedTuple):
    number: int
    time: int
    request: str
    memory: str


class Succession(NamedTuple):
    """A `supersedes` edge that was put or deleted."""

    number: int
    time: int
    request: str
    edge: str
    old: str
    new: str
    deleted: bool
    periods: list[tuple[int, int]]
    #: The ends of those periods that are not open.
    bounds: list[int]


class LoggedUse(NamedTuple):
    """A `read`, `use`, `PASS` or `FAIL` of one memory, which belongs after the change numbered `after`."""

    after: int
    time: int
    kind: str
    memory: str
    usage: int
    rank: int
    by: str


Step = Put | Removal | Succession


def milliseconds(time: datetime) -> int:
    return micros(time) // 1000


def steps(store: Store) -> list[Step]:
    """The changes that bear on what is stored and what still stands."""
    found, last = [], store.acknowledged
    for entry in store.journal.entries(0, last):
        if step := _step(entry):
            found.append(step)
        if entry.number % 20_000 == 0:
            calls.progress("Reading the journal", entry.number, last)
    return found


def _step(entry: Entry) -> Step | None:
    when = (entry.number, entry.block.time // 1000, entry.block.request)
    if entry.action == "memory.delete":
        return Removal(*when, entry.subject)
    record = next((change.record for change in decode([entry])), None)
    if isinstance(record, Edge) and record.relation == "supersedes":
        periods = [(milliseconds(start), milliseconds(end)) for start, end in validity.periods(record)]
        changes = [milliseconds(time) for time in bounds(record)]
        deleted = entry.action == "edge.delete"
        return Succession(*when, record.id, record.target, record.source, deleted, periods, changes)
    if entry.action != "memory.put":
        return None
    # The header's digest is salted: it outlives a purge, and a short value cannot be guessed from it.
    header = (*when, entry.subject, f"sha256:{entry.digest.hex()}", f"sha256:{entry.block.head.hash.hex()}")
    if not isinstance(record, Memory):
        return Put(*header)
    if not record.version:
        return None  # Linked to or mentioned, but never stored.
    expires = None if record.expires_at is None else milliseconds(record.expires_at)
    updated = milliseconds(record.updated_at)
    return Put(*header, record.version, record.confidence, updated, expires, is_adopted(record))


def references(usage: Sequence[Usage], changes: Sequence[Step]) -> list[LoggedUse]:
    """Each logged reference, placed where the version that it names was the current one.

    A search is logged after it ran, so another client's write can come between the two.
    """
    puts: dict[str, list[Put]] = defaultdict(list)
    for step in changes:
        if isinstance(step, Put):
            puts[step.memory].append(step)
    found = [reference for event in usage for reference in _placed(event, puts)]
    return sorted(found, key=attrgetter("after"))


def _placed(event: Usage, puts: dict[str, list[Put]]) -> Iterator[LoggedUse]:
    kind, time = event.kind, milliseconds(event.time)
    by = hashlib.sha256(event.request.encode()).hexdigest()[:24]
    if kind == "verify":
        kind = event.data["verdict"]
        by = next((name for name in _VERIFIERS if str(event.data.get("by")).startswith(name)), "kgraph")
    for rank, (memory, version) in enumerate(event.memories):
        if (after := _place(puts.get(memory, ()), version, event.position)) is not None:
            yield LoggedUse(after, time, kind, memory, event.number, rank, by)


def _place(puts: Sequence[Put], version: int, position: int) -> int | None:
    made = bisect_right(puts, position, key=attrgetter("number"))
    for index in range(made - 1, -1, -1):
        if puts[index].version in (version, None):
            return position if index == made - 1 else puts[index + 1].number - 1
    return next((put.number for put in puts[made:] if put.version in (version, None)), None)
