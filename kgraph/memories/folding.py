"""The keys of duplicates that were folded into a memory.

Two keys that hold the same words today, such as `alice-role` and `bob-role`, need not be about the same thing. So a
folded key leads to the survivor only until that is edited or deleted, and then gets its own memory back.
"""

import json

from msgspec.structs import replace

from kgraph import calls
from kgraph.memories import entities, history
from kgraph.model import Memory, Note, has_expired
from kgraph.store.references import ALIAS, alias_name
from kgraph.store.transaction import Transaction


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


def folded_into(tx: Transaction, namespace: str, key: str) -> Memory | None:
    alias = tx.note(ALIAS, alias_name(key, namespace))
    return tx.memory(alias.memories[0]) if alias and is_fold(alias) else None


def unfold(tx: Transaction, survivor: Memory) -> bool:
    """Bring back what was folded into a memory, as it was. The edges stay with the survivor."""
    aliases = list(filter(is_fold, tx.notes_about(survivor.id)))
    for alias in aliases:
        tx.delete(alias)
    keys = {alias.data: name for alias in aliases if (name := json.loads(alias.name))[1] is not None}
    duplicates = (_as_it_was(tx, identity, survivor, *keys[identity]) for identity in sorted(keys))
    revived = [each for each in duplicates if _revive(tx, each)]
    if revived:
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
