"""The part of the graph around one memory that is small enough to look at."""

from collections import defaultdict
from collections.abc import Iterator, Sequence
from datetime import datetime
from itertools import islice

import msgspec

from kgraph import calls
from kgraph.clock import optional_time
from kgraph.errors import InvalidInput
from kgraph.memories import fields
from kgraph.model import Edge, Memory, Record, Ref, Texts, Time, has_expired, holds, strength
from kgraph.store.catalog_filters import EdgeFilter, Filter
from kgraph.store.paging import Window
from kgraph.store.references import is_edge_id
from kgraph.store.store import Store

MAX_EDGES = 1_000


class Neighbourhood(Record, kw_only=True, frozen=True):
    """Memories around one memory, and the edges that lead to them.

    Attributes:
        memories: The memory in the middle, then the others, nearest first. Empty only for an empty graph.
        edges: The edges chosen, whether or not they hold at the time.
        at: The time for which their strength is given.
        left_out: How many other edges these memories have.
        backward: The relations among the edges whose target is the cause.
    """

    memories: list[Memory]
    edges: list[Edge]
    at: datetime
    left_out: int = 0
    backward: list[str] = msgspec.field(default_factory=list)


def neighbourhood(
    store: Store,
    ref: Ref | None = None,
    *,
    depth: int = 2,
    limit: int = 12,
    relation: Texts | None = None,
    known: Sequence[str] = (),
    at: Time | None = None,
) -> Neighbourhood:
    """What lies around a memory, in any direction, cut down to a size that can be drawn.

    Nearer edges come first. Each relation and direction gives its strongest edge in turn, so that a thousand edges
    of one kind do not hide two of another. Only the memory's own `mentions` are taken, and last.

    Args:
        ref: The memory in the middle; by default the target of the latest edge, or else the latest memory.
        depth: The most edges between it and any other.
        limit: The most edges to return, up to 1,000.
        relation: Only these relations.
        known: The ids of edges to pass over, because the caller has them already.
        at: The time for which to give and compare strengths; by default now.
    """
    if not 0 <= limit <= MAX_EDGES:
        raise InvalidInput(f"limit: choose a number from 0 to {MAX_EDGES:,}, not {limit}.")
    fields.count(depth, "depth")
    time = optional_time(at, "at") or store.now()
    middle = (
        store.catalog.last_linked(Filter(store.now())) if ref is None else store.resolve(ref, expired=True)
    )
    if middle is None:
        return Neighbourhood(memories=[], edges=[], at=time)
    wanted = set(stored_names(store, relation))
    edges = list(islice(_walk(store, middle.id, depth, wanted, set(known), time), limit))
    ids = list(dict.fromkeys([middle.id, *(end for edge in edges for end in (edge.source, edge.target))]))
    if left_out := store.catalog.count_edges_of(ids, [*known, *(edge.id for edge in edges)]):
        calls.notice("limit", f"{left_out:,} more edges of these memories left out.", count=left_out)
    shown = store.show_edges(edges, time)
    backward = sorted({edge.relation for edge in edges if store.relations.cause(edge.relation) == "target"})
    return Neighbourhood(
        memories=store.memories(ids, time), edges=shown, at=time, left_out=left_out, backward=backward
    )


def stored_names(store: Store, relation: Texts | None) -> list[str]:
    """The names that edges of these relations have in this store.

    Args:
        relation: The relations, in any spelling.
    """
    names = {store.relations.read(each)[0] for each in fields.several(relation)}
    if names:
        names |= store.relations.among(store.catalog.relations(), names)
    return sorted(names)


def relations(store: Store) -> dict[str, str | None]:
    """The relation of every edge, with the end that is its cause: `source`, `target` or neither."""
    return {name: store.relations.cause(name) for name in sorted(store.catalog.relations())}


def total_edges(store: Store) -> int:
    return store.catalog.total(Edge)


def count_edges(store: Store, ids: list[str], relation: Texts | None = None) -> dict[str, int]:
    """How many edges of these relations go into or out of each of these memories."""
    names = stored_names(store, relation)
    return {each: store.catalog.count_within(Edge, EdgeFilter(names, each), Window()) for each in ids}


def edge_by_id(store: Store, edge: str, at: Time | None = None) -> Edge | None:
    """With its strength at a time, by default now."""
    if not is_edge_id(edge):
        return None
    found = store.catalog.by_id(Edge, [edge]).values()
    return next(iter(store.show_edges([*found], optional_time(at, "at") or store.now())), None)


def _walk(
    store: Store, middle: str, depth: int, relations: set[str], seen: set[str], at: datetime
) -> Iterator[Edge]:
    reached, ring = {middle}, {middle}
    mentions: list[Edge] = []
    for hop in range(depth):
        if not ring:
            break
        around = [
            edge
            for edge in store.catalog.edges_of(*ring)
            if edge.id not in seen and (not relations or edge.relation in relations)
        ]
        seen.update(edge.id for edge in around)
        if not hop:
            mentions = [edge for edge in around if edge.relation == "mentions"]
        ends: set[str] = set()
        for edge in _in_turn([edge for edge in around if edge.relation != "mentions"], ring, at):
            if _is_visible(store, edge):
                ends.update((edge.source, edge.target))
                yield edge
        ring = ends - reached
        reached |= ends
    yield from (edge for edge in _in_turn(mentions, {middle}, at) if _is_visible(store, edge))


def _in_turn(edges: list[Edge], ring: set[str], at: datetime) -> list[Edge]:
    """The strongest edge of each memory, relation and direction, then the second of each, and so on."""
    taken: defaultdict[tuple[str, str, bool], int] = defaultdict(int)
    turns = []
    for edge in sorted(edges, key=lambda each: -strength(each, at) if holds(each, at) else 0.0):
        outwards = edge.source in ring
        group = (edge.source if outwards else edge.target, edge.relation, outwards)
        taken[group] += 1
        turns.append((taken[group], edge))
    return [edge for _, edge in sorted(turns, key=lambda turn: turn[0])]


def _is_visible(store: Store, edge: Edge) -> bool:
    """An expired memory stays only in causal chains."""
    if store.relations.cause(edge.relation):
        return True
    ends = store.catalog.by_id(Memory, (edge.source, edge.target)).values()
    return not any(has_expired(end, store.now()) for end in ends)
