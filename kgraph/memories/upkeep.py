"""Figures about a store, and the removal of what has expired."""

from datetime import datetime

from msgspec.structs import replace

from kgraph.index.indexes import Indexes
from kgraph.memories import fields, writing
from kgraph.model import Edge, Record
from kgraph.store import files
from kgraph.store.catalog_filters import Filter
from kgraph.store.changes import FORMAT_VERSION
from kgraph.store.transaction import Transaction


class Stats(Record, kw_only=True, frozen=True):
    """Figures about a store.

    Attributes:
        entries: Memories that have not expired, apart from the entities that texts merely mention.
        edges: Edges in the whole store.
        mentioned: Entities that texts merely mention, in the whole store.
        expired: Expired memories that are still held.
        bytes: The size of the entries' values.
        average_entry_bytes: That size over the number of entries.
        index_bytes: The size of the keyword and vector indexes.
        disk_bytes: The size of all the store's files.
        oldest: When the oldest entry was stored.
        newest: When the newest entry was stored.
        namespaces: The number of entries in each namespace.
        model: The embedding model.
        backlog: Memories that wait to be embedded. Until then only keywords find them.
        backend: The graph database.
        position: The number of the latest change.
        format_version: The version of the store's format.
    """

    entries: int
    edges: int
    mentioned: int
    expired: int
    bytes: int
    average_entry_bytes: float
    index_bytes: int
    disk_bytes: int
    oldest: datetime | None
    newest: datetime | None
    namespaces: dict[str, int]
    model: str
    backlog: int
    backend: str
    position: int
    format_version: int


class Cleanup(Record, frozen=True):
    """What a clean-up did, or would do. Memories are named as `namespace:key`.

    Attributes:
        removed: Expired memories that were deleted.
        emptied: Expired memories that causal edges touch. They lose their text and keep their key and edges.
        dry_run: Whether nothing was changed.
    """

    removed: list[str]
    emptied: list[str]
    dry_run: bool


def stats(indexes: Indexes, *, namespace: str | None = None) -> Stats:
    """Counts and sizes, and the embedding backlog.

    Args:
        namespace: Count only this namespace's entries.
    """
    store = indexes.store
    catalog, now = store.catalog, store.now()
    sizes = catalog.sizes(Filter(visible_at=now, namespaces=[namespace] if namespace else ()))
    entries = sum(each.memories for each in sizes.values())
    size = sum(each.bytes for each in sizes.values())
    return Stats(
        entries=entries,
        edges=catalog.total(Edge),
        mentioned=len(catalog.mentioned()),
        expired=len(catalog.expired(now)),
        bytes=size,
        average_entry_bytes=size / entries if entries else 0.0,
        index_bytes=indexes.size(),
        disk_bytes=files.size_of(store.folder) if store.folder else 0,
        oldest=min((each.oldest for each in sizes.values()), default=None),
        newest=max((each.newest for each in sizes.values()), default=None),
        namespaces={name: each.memories for name, each in sizes.items()},
        model=store.embedder.name,
        backlog=indexes.backlog(),
        backend=store.settings.engine,
        position=store.acknowledged,
        format_version=FORMAT_VERSION,
    )


def cleanup(tx: Transaction, *, namespace: str | None = None, dry_run: bool = False) -> Cleanup:
    """Remove what has expired. A memory that causal edges touch keeps its key, so that no chain breaks.

    Args:
        namespace: Only this namespace.
        dry_run: Report without changing anything.
    """
    report = Cleanup([], [], dry_run)
    catalog = tx.store.catalog
    expired = [
        each for each in catalog.numbered(catalog.expired(tx.now)) if namespace in (None, each.namespace)
    ]
    needed = _on_chains(tx, {memory.id for memory in expired})
    for memory in expired:
        name = f"{memory.namespace}:{memory.key}"
        if memory.id not in needed:
            report.removed.append(name)
            if not dry_run:
                writing.remove(tx, memory)
        elif memory.value or memory.tags or memory.metadata:
            report.emptied.append(name)
            if not dry_run:
                husk = replace(memory, value="", tags=[], metadata={}, digest=fields.digest(""))
                writing.save(tx, memory, replace(husk, version=memory.version + 1, updated_at=tx.now))
    return report


def _on_chains(tx: Transaction, expired: set[str]) -> set[str]:
    """The expired memories that causal edges join, directly or through each other, to one that stays."""
    neighbours = {
        memory: {
            end
            for edge in tx.edges_of(memory)
            if tx.store.relations.cause(edge.relation)
            for end in (edge.source, edge.target)
        }
        for memory in expired
    }
    waiting = [memory for memory, ends in neighbours.items() if not ends <= expired]
    needed = set(waiting)
    while waiting:
        found = (neighbours[waiting.pop()] & expired) - needed
        needed |= found
        waiting += found
    return needed
