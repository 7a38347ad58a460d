"""Where a purged memory came from. A lesson takes its evidence with it, and must not be learned from that again."""

import hashlib
from collections.abc import Collection
from datetime import datetime

from kgraph.clock import micros
from kgraph.memories import history
from kgraph.model import EXPERIENCE, LESSONS, Edge, Memory
from kgraph.store.changes import decode
from kgraph.store.store import Store
from kgraph.store.transaction import Transaction

#: The topics of the notes that keep a purged lesson from being learned again. Both are named by digests.
PURGED_EXPERIENCE, PURGED_SESSION = "purged-experience", "purged-session"


def versions(store: Store, identity: str) -> list[Memory]:
    return [each.record for each in history.changes_of(store, identity) if isinstance(each.record, Memory)]


def is_learned(memory: Memory) -> bool:
    return memory.namespace in (LESSONS, EXPERIENCE) and memory.kind in ("lesson", "observation")


def _is_experience(memory: Memory) -> bool:
    return memory.namespace == EXPERIENCE and memory.kind == "observation"


def citations(store: Store, memories: Collection[str]) -> list[Edge]:
    """The edges of these memories by which something learned names its evidence."""
    edges = [edge for edge in store.catalog.edges_of(*memories) if edge.relation == "derived-from"]
    sources = store.catalog.by_id(Memory, [edge.source for edge in edges])
    return [edge for edge in edges if edge.source in sources and is_learned(sources[edge.source])]


def own_evidence(store: Store, memories: Collection[str]) -> list[str]:
    """The experience that was recorded for these lessons alone. Only the journal knows, after a deletion."""
    past = [version for each in memories for version in versions(store, each)]
    if not any(is_learned(memory) and memory.kind == "lesson" for memory in past):
        return []
    entries = (entry for entry in store.journal.entries(0, store.acknowledged) if entry.action == "edge.put")
    edges = [each.record for each in decode(entries) if isinstance(each.record, Edge)]
    found = {edge.target for edge in edges if edge.relation == "derived-from" and edge.source in memories}
    found |= {edge.source for edge in edges if edge.relation == "supports" and edge.target in memories}
    found |= {edge.target for edge in edges if edge.relation == "fixes" and edge.source in found}
    shared = {edge.target for edge in citations(store, found) if edge.source not in memories}
    return [each for each in sorted(found - shared) if any(map(_is_experience, versions(store, each)))]


def _session_name(session: str) -> str:
    return hashlib.sha256(session.encode(errors="replace")).hexdigest()[:24]


def note_purged(tx: Transaction, past: list[Memory]) -> None:
    for memory in filter(is_learned, past):
        if _is_experience(memory):
            tx.put_note(PURGED_EXPERIENCE, memory.key)
        if memory.session:
            tx.put_note(PURGED_SESSION, _session_name(memory.session), micros(tx.now))


def purged_since(store: Store, session: str, time: datetime) -> bool:
    """Whether something that was learned from a session has been purged after that time."""
    note = store.catalog.note(PURGED_SESSION, _session_name(session))
    return note is not None and micros(time) < note.data
