"""The two steps that make a store equal to a document: replaying its history, and deleting what it lacks."""

from kgraph.memories import writing
from kgraph.memories.backup.document import Document, unique_name
from kgraph.model import Edge, Memory, Note, Stored
from kgraph.store.changes import ERASURE, memories_of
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
    for step in document.history:
        if step.action == "delete":
            if (record := live.pop(step.id, None)) and _holder(tx, record):
                tx.delete(record, time=step.time)
        elif (record := step.record or present.get(step.id)) and _fits(tx, record, live):
            tx.put(record, time=step.time)
            live[record.id] = record


def _fits(tx: Transaction, record: Stored, live: dict[str, Stored]) -> bool:
    """Where some of the history was erased, filtered out or edited, what rested on it is passed over."""
    if not isinstance(record, Memory) and not all(each in live for each in memories_of(record)):
        return False
    if held := _holder(tx, record):
        return held.id == record.id
    return not (isinstance(record, Edge) and record.id in live)  # An edge's ends never change.


def clear(tx: Transaction, document: Document) -> None:
    """Delete what the file does not have, in the namespace that it covers."""
    catalog, made = tx.store.catalog, [change.record for change in tx.changes]
    keys = {memory.id: memory.key for memory in document.memories}
    for record in (*catalog.select(Memory, "1"), *made):
        held = tx.memory(record.id) if isinstance(record, Memory) else None
        if held and document.namespace in (None, held.namespace) and keys.get(held.id) != held.key:
            writing.remove(tx, held)

    def covered(record: Stored) -> bool:
        about = memories_of(record)
        return document.namespace is None or (bool(about) and all(each in keys for each in about))

    wanted = {(record.id, unique_name(record)) for record in document.records}
    for record in (*catalog.select(Edge, "1"), *catalog.select(Note, "topic != ?", ERASURE), *made):
        attached = _holder(tx, record) if not isinstance(record, Memory) and covered(record) else None
        if attached and (attached.id, unique_name(attached)) not in wanted:
            tx.delete(attached)
