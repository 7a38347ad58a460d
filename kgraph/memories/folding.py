"""The keys of duplicates that were folded into a memory.

Two keys that hold the same words today, such as `alice-role` and `bob-role`, need not be about the same thing. So a
folded key leads to the survivor only until that is edited or deleted, and then gets its own memory back.
"""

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
    revived = [
        each for identity in sorted({alias.data for alias in aliases}) if (each := _revive(tx, identity))
    ]
    if revived:
        keys = ", ".join(repr(each.key[:80]) for each in revived[:5])
        text = f"The duplicates that were folded into {survivor.key!r} stand by themselves again: {keys}."
        calls.notice("unfolded", text, count=len(revived))
    return bool(revived)


def _revive(tx: Transaction, identity: str) -> Memory | None:
    changes = history.changes_of(tx.store, identity)
    memory = changes[-1].record if changes else None
    if not isinstance(memory, Memory) or not memory.key or has_expired(memory, tx.now):
        return None
    if tx.memory(identity) or tx.find(memory.namespace, memory.key):
        return None
    tx.put(memory)
    entities.update_mentions(tx, None, memory)
    return memory
