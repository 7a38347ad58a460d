"""The two steps that make a store equal to a document: replaying its history, and deleting what it lacks."""

from datetime import datetime

from kgraph.memories import writing
from kgraph.memories.backup.document import Document, from_changes, unique_name
from kgraph.memories.backup.partial import in_namespace
from kgraph.model import Edge, Memory, Note, Stored, is_placeholder
from kgraph.store.changes import ORDERS, JournalChange, memories_of
from kgraph.store.transaction import Transaction


def _holder(tx: Transaction, record: Stored) -> Stored | None:
    """The record that has this one's unique name."""
    if isinstance(record, Memory):
        return tx.find(record.namespace, record.key)
    if isinstance(record, Edge):
        return tx.edge(record.source, record.relation, record.target)
    return tx.note(record.topic, record.name)


def replay(tx: Transaction, document: Document) -> None:
    """Give a new store the file's whole history with its times, so that `as_of` answers as it did there."""
    present = {record.id: record for record in document.records}
    live: dict[str, Stored] = {}
    #: After a compaction, an edge or a note may come before the one version of its memory that is left.
    early: dict[str, Stored] = {}
    early_of: dict[str, list[str]] = {}

    def put(record: Stored, time: datetime) -> None:
        if _fits(tx, record, live):
            tx.put(record, time=time)
            live[record.id] = record
            for waiting in filter(None, (early.pop(each, None) for each in early_of.pop(record.id, ()))):
                put(waiting, time)
        elif missing := [each for each in memories_of(record) if each not in live and each != record.id]:
            early[record.id] = record
            early_of.setdefault(missing[0], []).append(record.id)

    for step in document.history:
        early.pop(step.id, None)
        if step.action == "delete":
            if (record := live.pop(step.id, None)) and _holder(tx, record):
                tx.delete(record, time=step.time)
        elif record := step.record or present.get(step.id):
            put(record, step.time)


def _fits(tx: Transaction, record: Stored, live: dict[str, Stored]) -> bool:
    """Where some of the history was erased, filtered out or edited, what rested on it is passed over."""
    if not isinstance(record, Memory) and not all(each in live for each in memories_of(record)):
        return False
    if held := _holder(tx, record):
        return held.id == record.id
    return not (isinstance(record, Edge) and record.id in live)  # An edge's ends never change.


def clear(tx: Transaction, document: Document) -> None:
    """Delete what the file does not have, in the namespace that it covers."""
    catalog, namespace = tx.store.catalog, document.namespace
    records: list[Stored] = [*catalog.every(Memory), *catalog.every(Edge)]
    records += (note for note in catalog.every(Note) if note.topic not in ORDERS)
    held = from_changes([*(JournalChange(0, tx.now, "", each) for each in records), *tx.changes], tx.now)
    covered = held if namespace is None else in_namespace(held, namespace, tx.now)
    ids = {memory.id for memory in covered.memories}
    keys = {memory.id: memory.key for memory in document.memories}
    for memory in held.memories:
        inside = namespace in (None, memory.namespace) and (memory.id in ids or not is_placeholder(memory))
        if inside and keys.get(memory.id) != memory.key and tx.memory(memory.id):
            writing.remove(tx, memory)
    wanted = {(record.id, unique_name(record)) for record in document.records}
    attachments: list[Stored] = [*covered.edges, *covered.notes]
    for record in attachments:
        attached = _holder(tx, record)
        if attached and (attached.id, unique_name(attached)) not in wanted:
            tx.delete(attached)
