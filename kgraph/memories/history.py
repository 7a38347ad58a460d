"""What the journal remembers of a memory: its versions, and the ids that its key has had."""

from kgraph import calls
from kgraph.errors import Ambiguous
from kgraph.memories import compaction
from kgraph.model import Memory, Ref
from kgraph.store import references
from kgraph.store.changes import JournalChange, decode
from kgraph.store.store import Store


def changes_of(store: Store, record_id: str) -> list[JournalChange]:
    entries = [entry for entry in store.journal.about(record_id) if entry.number <= store.acknowledged]
    return list(decode(entries))


def lives(store: Store, ref: Ref, namespace: str | None) -> list[str]:
    """The ids that a reference has stood for, oldest first: a key that is stored after a deletion gets a new one."""
    catalog, text = store.catalog, ref if isinstance(ref, str) else ref.id
    if references.is_id(text) and any(each.record.key for each in changes_of(store, text)):  # type: ignore[union-attr]
        return [text]
    live = references.lookup(catalog, text, namespace, store.now(), expired=True)
    for space, key in references.readings(text, namespace):
        gone = [each for each in catalog.deleted(key) if space in (None, each[1]) and key]
        if live:
            gone = [each for each in gone if each[1] == live.namespace]
        elif len(spaces := sorted({where for _, where in gone})) > 1:
            choices = ", ".join(f"{where}:{key}" for where in spaces)
            raise Ambiguous(f"{text!r} was a key in {len(spaces)} namespaces. Say which: {choices}")
        if gone:
            return [identity for identity, _ in gone] + ([live.id] if live else [])
    return [(live or store.resolve(ref, namespace)).id]


def versions(changes: list[JournalChange]) -> list[Memory]:
    kept: list[Memory] = []
    for change in changes:
        if isinstance(memory := change.record, Memory) and not change.deleted:
            # An amendment keeps its version's number, and a restore goes back to an earlier one.
            while kept and (kept[-1].version >= memory.version or kept[-1].version == 0):
                kept.pop()
            kept.append(memory)
    return kept


def history(
    store: Store, ref: Ref, *, namespace: str | None = None, session: str | None = None
) -> list[Memory]:
    """Every version of a memory, oldest first, even after it has expired or been deleted.

    Args:
        ref: The memory: its id, its key or `namespace:key`.
        namespace: Where to look for the key; by default everywhere.
        session: The session to look in, for a short-lived path such as `/scratch/`.
    """
    found: list[Memory] = []
    for identity in lives(store, ref, namespace):
        known = changes_of(store, identity)
        found += versions(known)
        if found and known and known[-1].deleted:
            calls.notice(
                "deleted", f"Version {found[-1].version} was deleted at {known[-1].time:%Y-%m-%d %H:%M} UTC."
            )
    if found and found[0].version > 1 and (horizon := compaction.horizon(store)):
        calls.notice(
            "history-dropped", f"`compact` dropped the history before {horizon.time:%Y-%m-%d %H:%M} UTC."
        )
    return found
