"""Looking up and listing memories and edges."""

from typing import Any, TypeVar

from kgraph import calls
from kgraph.clock import optional_time
from kgraph.memories import fields, filters, links
from kgraph.memories.neighbourhood import stored_names
from kgraph.model import Edge, Memory, Occurrence, Ref, Texts, Time, memory_id, own_occurrence
from kgraph.store import paging, references
from kgraph.store.catalog_filters import EdgeFilter, Filter
from kgraph.store.changes import Head
from kgraph.store.occurrence_notes import from_note
from kgraph.store.store import Store
from kgraph.store.transaction import Transaction

R = TypeVar("R", Memory, Edge)


def get(store: Store, ref: Ref, *, namespace: str | None = None, session: str | None = None) -> Memory:
    """One memory. An unknown or expired one is an error.

    Args:
        ref: Its id, its key or `namespace:key`.
        namespace: Where to look for the key; by default everywhere.
        session: The session to look in, for a short-lived path such as `/scratch/`.
    """
    return store.show(store.resolve(ref, namespace))


def _say_what_is_left(total: int, shown: int, noun: str) -> None:
    if total > shown:
        calls.notice("limit", f"{total - shown:,} more {noun} left out by the limit.", count=total - shown)


def _page(
    store: Store,
    kind: type[R],
    chosen: Filter | EdgeFilter,
    window: paging.Window,
    limit: int | None,
    last: int | None,
    offset: int = 0,
) -> list[R]:
    filters.check_sizes(limit, last, offset)
    size, reading = (limit, window) if last is None else (last, window.reversed())
    found = store.catalog.listed(kind, chosen, reading, size, offset)
    if len(found) == size:
        total = store.catalog.count_within(kind, chosen, window)
        _say_what_is_left(total - offset, len(found), "edges" if kind is Edge else "memories")
    return window.select(found)


def _as_stored(store: Store, place: paging.Place | None) -> paging.Place | None:
    """A file that another branch has renamed is shown under its key in this checkout, but sorted by the stored one."""
    if place and memory_id(place[1]) in store.viewpoint().keys:
        memory = store.catalog.memory(memory_id(place[1]))
        return paging.place(memory, "key") if memory else place
    return place


def memories(
    store: Store,
    *,
    namespace: Texts | None = None,
    kind: Texts | None = None,
    tags: Texts | None = None,
    tier: Texts | None = None,
    session: str | None = None,
    prefix: str | None = None,
    since: Time | None = None,
    until: Time | None = None,
    metadata: dict[str, Any] | None = None,
    agent: Texts | None = None,
    source: Texts | None = None,
    order_by: paging.Order = "created",
    descending: bool = False,
    limit: int | None = None,
    last: int | None = None,
    offset: int = 0,
    after: str | None = None,
    before: str | None = None,
) -> list[Memory]:
    """All memories that match, by default in the order in which they were first stored.

    Args:
        namespace: Only these namespaces.
        kind: Only these kinds. Entities that a text merely mentions are listed only under `entity`.
        tags: Only memories with all of these tags.
        tier: Only these tiers.
        session: Only this session's.
        prefix: Only keys that start with this.
        since: Only what occurred at or after this time.
        until: Only what occurred at or before this time.
        metadata: Only memories whose metadata has all of these fields, with this value or with one of a list.
        agent: Only what one of these agents wrote.
        source: Only what came from one of these sources. End one with `*` for all that start so.
        order_by: `created`, `occurred`, `updated` or `key`.
        descending: Turn the order round, to have the latest first.
        limit: The most to return; by default all.
        last: Instead of `limit`, return so many from the end of the list.
        offset: How many to pass over first; with `last`, at the end.
        after: Start after the memory with this id, for paging while others write.
        before: Stop before the memory with this id.
    """
    chosen = filters.make_filter(
        store,
        namespace=namespace,
        kind=kind,
        tags=tags,
        tier=tier,
        session=session,
        prefix=prefix,
        since=since,
        until=until,
        metadata=metadata,
        agent=agent,
        source=source,
    )
    order = fields.choice(order_by, "order_by", paging.ORDERS)
    after, before = (filters.full_cursor(each, order, store.catalog.memory) for each in (after, before))
    window = filters.make_window(order, descending, after, before)
    if order == "key":
        window = window._replace(
            after=_as_stored(store, window.after), before=_as_stored(store, window.before)
        )
    return [store.show(memory) for memory in _page(store, Memory, chosen, window, limit, last, offset)]


def edges(
    store: Store,
    *,
    relation: Texts | None = None,
    memory: Ref | None = None,
    at: Time | None = None,
    descending: bool = False,
    limit: int | None = None,
    last: int | None = None,
    after: str | None = None,
    before: str | None = None,
) -> list[Edge]:
    """All edges that match, in the order in which they were made.

    Args:
        relation: Only these relations.
        memory: Only edges into or out of this memory.
        at: The time for which to give their strength; by default now.
        descending: Turn the order round, to have the latest first.
        limit: The most to return; by default all.
        last: Instead of `limit`, return so many from the end of the list.
        after: Start after the edge with this id, for paging while others write.
        before: Stop before the edge with this id.
    """
    time = optional_time(at, "at") or store.now()
    end = None if memory is None else store.resolve(memory, expired=True).id
    chosen = EdgeFilter(stored_names(store, relation), end)
    window = filters.make_window("created", descending, after, before)
    return store.show_edges(_page(store, Edge, chosen, window, limit, last), time)


def occurrences(
    store: Store, source: Ref, relation: str, target: Ref, *, limit: int | None = None
) -> list[Occurrence]:
    """Every time that an edge was seen, with its date and evidence, oldest first.

    Args:
        source: The memory that the edge starts at.
        relation: Its relation.
        target: The memory that it ends at.
        limit: Only the latest so many; by default all.
    """
    edge = links.existing(Transaction(store, Head(), "reading"), source, relation, target)
    found = [from_note(note) for note in store.catalog.occurrence_notes(edge.id)] or [own_occurrence(edge)]
    shown = found[::-1][: fields.count(limit, "limit")][::-1]
    _say_what_is_left(len(found), len(shown), "occurrences")
    return shown


def memories_by_id(store: Store, ids: list[str]) -> list[Memory]:
    """Those of these memories that exist, with expired ones marked."""
    return [
        store.show(memory) for memory in store.catalog.by_id(Memory, filter(references.is_id, ids)).values()
    ]


def has_id(store: Store, identity: str) -> bool:
    """Whether a memory or an edge has this id."""
    return bool(store.catalog.by_id(Memory, [identity]) or store.catalog.by_id(Edge, [identity]))


def edges_around(store: Store, ids: list[str], at: Time | None = None) -> list[Edge]:
    """The edges into and out of any of these memories."""
    time = optional_time(at, "at") or store.now()
    return store.show_edges(store.catalog.edges_of(*filter(references.is_id, ids)), time)
