"""What the journal remembers: a memory's versions, and the list of changes."""

from datetime import datetime

from kgraph import calls
from kgraph.errors import Ambiguous, InvalidInput
from kgraph.memories import fields
from kgraph.model import Edge, Memory, Record, Ref
from kgraph.store import references
from kgraph.store.changes import Change, unseal
from kgraph.store.store import Store, show_edge

MAX_WAIT_SECONDS = 60
MAX_CHANGES = 10_000


class Event(Record, frozen=True):
    """One change to the graph.

    Attributes:
        number: Its place in the list of changes. Ask for those after it to resume.
        time: When it was committed.
        action: memory.put, memory.delete, edge.put or edge.delete.
        memory: The memory as that change left it, or as it was when deleted.
        edge: The edge, likewise.
    """

    number: int
    time: datetime
    action: str
    memory: Memory | None = None
    edge: Edge | None = None


def changes_of(store: Store, record_id: str) -> list[Change]:
    entries = [entry for entry in store.journal.about(record_id) if entry.number <= store.acknowledged]
    return list(unseal(entries, store.journal.codec))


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


def versions(changes: list[Change]) -> list[Memory]:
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
    return found


def changes(store: Store, after: int = 0, *, limit: int = 1_000, wait: float = 0) -> list[Event]:
    """The changes to memories and edges after a given one, in order.

    Args:
        after: The `number` of the last change seen. `stats().position` is the latest.
        limit: The most to return, up to 10,000.
        wait: If there is none yet, how many seconds to wait for one, up to 60.
    """
    fields.count(after, "after")
    if not 0 < limit <= MAX_CHANGES:
        raise InvalidInput(f"limit: must be from 1 to {MAX_CHANGES:,}, not {limit}.")
    if not 0 <= wait <= MAX_WAIT_SECONDS:
        raise InvalidInput(f"wait: must be from 0 to {MAX_WAIT_SECONDS} seconds, not {wait}.")
    if after > store.acknowledged:
        raise InvalidInput(
            f"after: this store's latest change is {store.acknowledged}, not {after}. Start from 0."
        )
    events: list[Event] = []
    for patience in (0, wait):
        store.wait_for_change(after, 0 if events else patience)
        while after < store.acknowledged and len(events) < limit:
            until = min(store.acknowledged, after + limit - len(events))
            found = unseal(store.journal.entries(after, until), store.journal.codec)
            events += filter(None, (_event(store, change) for change in found))
            after = until
    return events


def _event(store: Store, change: Change) -> Event | None:
    if isinstance(change.record, Memory):
        return Event(change.number, change.time, change.action, memory=change.record)
    if isinstance(change.record, Edge):
        return Event(change.number, change.time, change.action, edge=show_edge(change.record, store.now()))
    return None
