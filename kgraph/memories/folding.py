"""The keys of duplicates that were folded into a memory.

Two keys that hold the same words today, such as `alice-role` and `bob-role`, need not be about the same thing. So a
folded key leads to the survivor only until either is stored again or deleted, and then gets its own memory and
edges back.
"""

import json
from collections.abc import Iterator

from msgspec.structs import replace

from kgraph import calls
from kgraph.memories import entities, history
from kgraph.model import Edge, Memory, Note, has_expired
from kgraph.store.changes import Change, unseal
from kgraph.store.references import ALIAS, alias_name
from kgraph.store.transaction import Transaction

_PAGE = 200


def is_fold(note: Note) -> bool:
    return note.topic == ALIAS and note.data is not None


def leave_keys(tx: Transaction, survivor: Memory, duplicate: Memory, inherited: list[Note]) -> None:
    """Have a deleted duplicate's key and id lead to the survivor, along with the aliases that led to it."""
    names = [(duplicate.key, duplicate.namespace), (duplicate.key, None), (duplicate.id, None)]
    aliases = {note.name: note.data for note in inherited} | {
        alias_name(*each): duplicate.id for each in names
    }
    for name, folded in aliases.items():
        if not tx.note(ALIAS, name):
            tx.put_note(ALIAS, name, folded, [survivor.id])


def reclaim(tx: Transaction, namespace: str, key: str) -> Memory | None:
    """Give a folded key its memory back, so that it can be stored again. Returns the survivor that it led to."""
    alias = tx.note(ALIAS, alias_name(key, namespace))
    if not alias or not is_fold(alias) or tx.find(namespace, key):
        return None
    if survivor := tx.memory(alias.memories[0]):
        unfold(tx, survivor)
    return survivor


def unfold(tx: Transaction, survivor: Memory) -> bool:
    """Bring back what was folded into a memory, as it was."""
    aliases = list(filter(is_fold, tx.notes_about(survivor.id)))
    for alias in aliases:
        tx.delete(alias)
    keys = {alias.data: name for alias in aliases if (name := json.loads(alias.name))[1] is not None}
    duplicates = (_as_it_was(tx, identity, survivor, *keys[identity]) for identity in sorted(keys))
    revived = [each for each in duplicates if _revive(tx, each)]
    if revived:
        _return_edges(tx, survivor, revived)
        named = ", ".join(repr(each.key[:80]) for each in revived[:5])
        text = f"The duplicates that were folded into {survivor.key!r} stand by themselves again: {named}."
        calls.notice("unfolded", text, count=len(revived))
    return bool(revived)


def _as_it_was(tx: Transaction, identity: str, survivor: Memory, key: str, namespace: str) -> Memory:
    for change in history.changes_of(tx.store, identity)[-1:]:
        if isinstance(change.record, Memory):
            return change.record
    # A merge brings the aliases of a file, but not the history of what was deleted in it.
    return replace(survivor, id=identity, key=key, namespace=namespace, version=1, witness_id=None)


def _revive(tx: Transaction, memory: Memory) -> bool:
    if has_expired(memory, tx.now) or tx.memory(memory.id) or tx.find(memory.namespace, memory.key):
        return False
    tx.put(memory)
    entities.update_mentions(tx, None, memory)
    return True


def _return_edges(tx: Transaction, survivor: Memory, revived: list[Memory]) -> None:
    """Of the edges that each duplicate brought, those that still stand. The survivor keeps what is its own too."""
    folds, brought = set(), set()
    for duplicate in revived:
        for deletion, edge in _edges_at_fold(tx, duplicate):
            outwards = edge.source == duplicate.id
            other = tx.lookup(edge.target if outwards else edge.source, expired=True)
            if (
                not other
                or other.id == duplicate.id
                or (outwards and edge.evidence == entities.NAMED_IN_TEXT)
            ):
                continue
            source, target = (survivor.id, other.id) if outwards else (other.id, survivor.id)
            if moved := tx.edge(source, edge.relation, target):
                folds.add((deletion.time, deletion.request))
                brought.add(moved)
                source, target = (duplicate.id, other.id) if outwards else (other.id, duplicate.id)
                if not tx.edge(source, edge.relation, target):
                    tx.put(replace(edge, id=tx.new_id(Edge), source=source, target=target))
    for edge in sorted(brought, key=lambda each: each.id):
        if {(change.time, change.request) for change in history.changes_of(tx.store, edge.id)} <= folds:
            tx.delete(edge)


def _edges_at_fold(tx: Transaction, duplicate: Memory) -> Iterator[tuple[Change, Edge]]:
    """A memory's edges and notes are deleted in the changes just before its own deletion."""
    journal = tx.store.journal
    for deletion in history.changes_of(tx.store, duplicate.id)[-1:]:
        for until in range(deletion.number - 1, 0, -_PAGE):
            for entry in reversed(list(journal.entries(max(0, until - _PAGE), until))):
                is_part = entry.request == deletion.request and duplicate.id in entry.memories
                if not is_part or not entry.action.endswith(".delete"):
                    return
                for change in unseal([entry], journal.codec):
                    if isinstance(change.record, Edge):
                        yield change, change.record
