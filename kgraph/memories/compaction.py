"""Dropping history: up to some point, the changes that no longer stood there lose their bodies. The chain stays whole.

Some records keep all their history, because later work reads it: what is signed, what was merged away, a deleted
commit or lesson, what both an import and a user have written, and an imported entity that has moved.
"""

from array import array
from collections.abc import Iterable, Iterator
from datetime import datetime
from typing import NamedTuple

from kgraph.clock import micros, parse_time
from kgraph.model import (
    EXPERIENCE,
    IMPORT_RUN,
    LESSONS,
    Memory,
    is_history,
    is_mention,
    is_placeholder,
    number,
)
from kgraph.store import references, witnesses
from kgraph.store.catalog import Catalog
from kgraph.store.changes import COMPACTION, Entry, decode, not_embedded, stamp
from kgraph.store.store import Store
from kgraph.store.transaction import Transaction
from kgraph.store.views import Moved


class Horizon(NamedTuple):
    """History is whole from this change on, which was the last one at that time."""

    until: int
    time: datetime


def horizon(store: Store) -> Horizon | None:
    notes = store.catalog.notes(COMPACTION)
    return max(
        (Horizon(note.data["until"], parse_time(note.data["time"], "time")) for note in notes), default=None
    )


def order(tx: Transaction, until: int, time: datetime) -> None:
    """Every process that sees this note carries it out, as with a purge."""
    tx.put_note(COMPACTION, str(until), {"until": until, "time": time.isoformat()})


def _bygone(store: Store, until: int) -> tuple[set[int], set[int]]:
    """The numbers of the records that were changed again or deleted, and of the changes that stand of those."""
    import numpy as np

    subjects, deletions = array("q"), set()
    for entry in store.journal.entries(0, until):
        subjects.append(number(entry.subject))
        if entry.action.endswith(".delete"):
            deletions.add(entry.number)
    records, from_end, counts = np.unique(np.array(subjects)[::-1], return_index=True, return_counts=True)
    changed = counts > 1
    return set(records[changed].tolist()), set((until - from_end[changed]).tolist()) - deletions


def _still_read(store: Store, until: int, records: set[int]) -> set[str]:
    """The ids of those of the records that keep all their history."""
    catalog = store.catalog
    signed = {memory for note in catalog.notes(witnesses.SIGNATURE) for memory in note.memories}
    kept = signed.union(filter(None, map(references.merged_by, catalog.notes(references.ALIAS))))
    imports = {micros(parse_time(note.name, "time")) for note in catalog.notes(IMPORT_RUN)}
    by_import: set[str] = set()
    by_user: set[str] = set()
    for entry in store.journal.entries(0, until):
        if number(entry.subject) not in records or entry.record is None:
            continue
        if entry.action == "edge.put" and signed.issuperset(entry.memories.split()[:2]):
            kept.add(entry.subject)
        elif entry.action in ("memory.put", "edge.put"):
            (by_import if entry.block.time in imports else by_user).add(entry.subject)
        elif entry.action.endswith(".delete"):
            by_import.discard(entry.subject)
        for change in decode([entry] if entry.action.startswith("memory.") else []):
            if isinstance(change.record, Memory) and _is_looked_up(
                catalog, change.record, deleted=change.deleted
            ):
                kept.add(entry.subject)
    return kept | (by_import & by_user)


def _is_looked_up(catalog: Catalog, memory: Memory, *, deleted: bool) -> bool:
    """Whether a later import or transcript has to know of this version, so as not to make the memory again."""
    if deleted:
        return bool(memory.version) and (is_history(memory) or memory.namespace in (LESSONS, EXPERIENCE))
    standing = is_placeholder(memory) and not is_mention(memory) and catalog.memory(memory.id)
    return bool(standing and standing.namespace != memory.namespace)


def carry_out(store: Store, until: int, time: datetime) -> None:
    """It can be run again. The views have to be discarded afterwards: some may have passed only half of it."""
    records, standing = _bygone(store, until)
    kept = _still_read(store, until, records)

    def is_dropped(entry: Entry) -> bool:
        is_bygone = (
            entry.number <= until and number(entry.subject) in records and entry.number not in standing
        )
        return is_bygone and entry.subject not in kept

    blocks: dict[int, None] = {}
    unwanted: set[tuple[str, str]] = set()
    for entry in filter(is_dropped, store.journal.entries(0, until)):
        if entry.record is not None:
            blocks[entry.block.number] = None
            unwanted |= _embeddings_of(store, [entry])
    for memory in {memory for memory, _ in unwanted}:
        unwanted -= _embeddings_of(
            store, (each for each in store.journal.about(memory) if not is_dropped(each))
        )
    store.usage.forget([event for event in store.usage.events() if event.time <= time], scrub=True)
    store.journal.forget_replies(until)
    store.journal.forget_embeddings(list(unwanted))
    store.journal.drop(list(blocks), is_dropped)


def _embeddings_of(store: Store, entries: Iterable[Entry]) -> set[tuple[str, str]]:
    changes = decode(entry for entry in entries if entry.action == "memory.put")
    memories = [change.record for change in changes if isinstance(change.record, Memory)]
    marks = {not_embedded(memory)[:2] for memory in memories}
    return marks | {(memory.id, stamp(store.embedder.name, memory)) for memory in memories}


def untorn(store: Store, entries: Iterable[Entry]) -> Iterator[Entry]:
    """Raises `Moved` if a compaction overtakes the reading, so that a record would seem never to have been deleted."""
    read: set[str] = set()
    for entry in entries:
        if entry.record is not None:
            read.add(entry.subject)
        elif entry.subject in read and entry.action.endswith(".delete"):
            known = horizon(store)
            if known and entry.number <= known.until and not _has_record(store, entry):
                raise Moved
        yield entry


def _has_record(store: Store, deletion: Entry) -> bool:
    earlier = (each for each in store.journal.about(deletion.subject) if each.number < deletion.number)
    return any(each.record for each in earlier)
