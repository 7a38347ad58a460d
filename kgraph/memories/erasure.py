"""Purging: a memory's text leaves the journal, the views and the usage log, while the chain stays whole.

The deletion is committed together with a note of what to erase. Every process that sees the note carries it out
once, so a kill half-way, or another server's copy of the views, leaves nothing behind.
`provenance.py` says what goes with a lesson, and `usage_erasure.py` which usage events go.
"""

import shutil
import sqlite3
import threading
from collections.abc import Collection

from msgspec.structs import replace

from kgraph import calls
from kgraph.errors import Error
from kgraph.memories import (
    compaction,
    entities,
    history,
    provenance,
    stated_causes,
    tombstones,
    usage_erasure,
)
from kgraph.memories.provenance import versions
from kgraph.model import Edge, Memory, Note, Ref, Stored, is_mention
from kgraph.store import files, placement, references
from kgraph.store.changes import COMPACTION, ERASURE, ORDERS
from kgraph.store.journal import Commit
from kgraph.store.store import Store
from kgraph.store.transaction import Transaction


def _blank(record: Stored) -> Stored:
    """What a deletion keeps of a purged record: only its ids."""
    if isinstance(record, Edge):
        relation = "supersedes" if record.relation == "supersedes" else ""
        return replace(record, relation=relation, evidence=None, metadata={}, witness_id=None)
    if isinstance(record, Note):
        return replace(record, name="", data=None)
    time = record.updated_at
    return Memory(
        id=record.id,
        key="",
        version=record.version,
        occurred_at=time,
        created_at=time,
        updated_at=time,
        digest="",
    )


def _merged_away(store: Store, ref: Ref, namespace: str | None) -> str | None:
    """The id that a key had, if it now only leads to the memory that it was merged into."""
    if not isinstance(ref, str):
        return None
    meant = references.lookup(store.catalog, ref, namespace, store.now(), expired=True)
    for space, key in references.readings(ref, namespace):
        alias = store.catalog.note(references.ALIAS, references.alias_name(key, space))
        if (
            alias
            and meant
            and meant.id in alias.memories
            and (meant.key != key or space not in (None, meant.namespace))
        ):
            return references.merged_by(alias)
    return None


def _lives(store: Store, ref: Ref, namespace: str | None) -> list[str]:
    """What a key has stood for, and no other key has. An id, too, brings the earlier lives of its key."""
    *others, latest = history.lives(store, _merged_away(store, ref, namespace) or ref, namespace)
    last = versions(store, latest)[-1]
    if others and versions(store, others[-1])[-1].key != last.key:
        *others, latest = others  # The key was deleted, and an alias leads on to another.
        last = versions(store, latest)[-1]
    earlier = [
        each for each, space in store.catalog.deleted(last.key) if space == last.namespace and each < latest
    ]
    return list(dict.fromkeys([*earlier, *others, latest]))


def _mention_copies(store: Store, doomed: Collection[str]) -> None:
    """Tell of the other keys that are likely to hold the same text. They are never erased unasked."""
    notes = [note for each in doomed for note in store.catalog.notes_about(each)]
    others = {merged for note in notes if (merged := references.merged_by(note))}
    others.update(edge.source for edge in provenance.citations(store, doomed))
    keys = sorted({each.key for other in others - set(doomed) for each in versions(store, other)[-1:]} - {""})
    if keys:
        text = f"What was merged into it or learned from it is not erased. To erase that too, purge: {', '.join(keys)}"
        calls.notice("not-purged", text, count=len(keys))


def _former_entities(store: Store, past: list[Memory]) -> list[str]:
    """An entity's key is a piece of the text that named it, so those of earlier versions go too."""
    names = {name for value in {memory.value for memory in past} for name in entities.names_in(value)}
    deleted = (identity for name in names for identity, _ in store.catalog.deleted(name))
    return [identity for identity in deleted if all(map(is_mention, versions(store, identity)))]


def purge(tx: Transaction, ref: Ref, namespace: str | None) -> Memory:
    """Must be the only work of its transaction."""
    store, until = tx.store, tx.position
    lives = _lives(store, ref, namespace)
    sections = [section.id for each in lives for section in stated_causes.sections_of(tx, each)]
    doomed = provenance.own_evidence(store, lives) + sections + lives
    _mention_copies(store, doomed)
    past = [version for identity in doomed for version in versions(store, identity)]
    for memory in filter(None, map(tx.memory, doomed)):
        stated_causes.retract(tx, memory)
        entities.delete_with_entities(tx, memory)
    stated_causes.unquote(tx, past)
    for alias in store.catalog.notes(references.ALIAS):
        if references.merged_by(alias) in doomed and tx.note(alias.topic, alias.name):
            tx.delete(alias)
    _order_erasure(tx, doomed, past, until)
    tombstones.leave(tx, past)
    provenance.note_purged(tx, past)
    return replace(past[-1], value="", tags=[], metadata={}, source=None, digest="")


def _order_erasure(tx: Transaction, memories: list[str], past: list[Memory], until: int) -> None:
    """Ask for the changes up to `until` to be erased, of these memories and of those that `tx` has deleted."""
    deleted = [each.record.id for each in tx.changes if each.deleted and isinstance(each.record, Memory)]
    doomed = {*memories, *deleted, *_former_entities(tx.store, past)}
    tx.changes[:] = [
        replace(each, record=_blank(each.record)) if each.deleted else each for each in tx.changes
    ]
    tx.put_note(ERASURE, str(tx.position), {"memories": sorted(doomed), "until": until})


def erase_history(tx: Transaction, memories: list[str]) -> None:
    """Leave of these memories, their edges and their notes only what stands at the end of this transaction."""
    until = tx.position - len(tx.changes)
    edges = {edge.id: edge for each in memories for edge in tx.edges_of(each)}
    notes = {note.id: note for each in memories for note in tx.notes_about(each)}
    standing: list[Stored] = [*edges.values(), *notes.values()]
    for record in standing:
        tx.put(record)
    past = [version for each in memories for version in versions(tx.store, each)]
    _order_erasure(tx, memories, past, until)


class Eraser:
    """Carries out the erasures and the compactions that the journal asks for."""

    def __init__(self, store: Store) -> None:
        self._store = store
        self._mark = store.folder and store.folder / "erased.json"
        self._done: list[str] = files.read_mark(self._mark).get("done", []) if self._mark else []
        self._lock = threading.Lock()

    def start(self) -> None:
        self._store.on_commit(self._erase)
        self._erase(Commit())

    def _erase(self, _: Commit) -> None:
        if self._store.catalog.count_notes(*ORDERS) == len(self._done):
            return
        with self._lock:
            notes = [note for topic in ORDERS for note in self._store.catalog.notes(topic)]
            try:
                if due := [note for note in notes if note.id not in self._done]:
                    self._carry_out(due)
                if self._mark:
                    files.write_mark(self._mark, {"done": [note.id for note in notes]})
            except (OSError, sqlite3.Error, Error) as error:
                text = f"Deleted, but the text is not erased from disk yet; each write tries again. {error}"
                calls.notice("erasure-pending", text, warning=True)
            else:
                self._done = [note.id for note in notes]

    def _carry_out(self, notes: list[Note]) -> None:
        store = self._store
        for note in (each for each in notes if each.topic == ERASURE):
            usage_erasure.forget(store, note.data["memories"])
            store.journal.erase(note.data["memories"], note.data["until"])
            if store.folder:
                placement.erase_from_left_copy(store.folder, note, store.now())
        if any(note.topic == COMPACTION for note in notes) and (horizon := compaction.horizon(store)):
            compaction.carry_out(store, *horizon)
        store.discard_views()
        in_use = {follower.folder for follower in store.followers.values()}
        for folder in set(store.views.glob("*/")) - in_use if store.views else ():
            shutil.rmtree(folder)  # Left by other settings.
