"""The memories and edges that a result holds, whatever its kind."""

from collections.abc import Iterable, Iterator
from contextlib import suppress
from typing import Any, NamedTuple

import msgspec

from kgraph.errors import Unavailable
from kgraph.graph import OPEN_GRAPHS, Graph
from kgraph.memories.entities import NAMED_IN_TEXT
from kgraph.model import Edge, Memory, Record


class Contents(NamedTuple):
    """Memories by id, and edges. An edge's end is missing if it has been deleted or its graph closed."""

    memories: dict[str, Memory]
    edges: list[Edge]

    def key(self, memory: str) -> str:
        return self.memories[memory].key if memory in self.memories else memory


def contents(value: Any) -> Contents:
    if isinstance(value, Graph):
        return _whole(value)
    memories: dict[str, Memory] = {}
    edges: dict[str, Edge] = {}
    for record in _within(value):
        if isinstance(record, Memory):
            memories.setdefault(record.id, record)
        else:
            edges.setdefault(record.id, record)
    ends = dict.fromkeys(end for edge in edges.values() for end in (edge.source, edge.target))
    return Contents(memories | _look_up(end for end in ends if end not in memories), list(edges.values()))


def _whole(graph: Graph) -> Contents:
    """Without what has expired, and without the mentions that storing the texts again extracts again."""
    memories = {memory.id: memory for memory in graph.memories()}
    edges = [
        edge
        for edge in graph.edges()
        if edge.source in memories and edge.target in memories and edge.evidence != NAMED_IN_TEXT
    ]
    return Contents(memories, edges)


def _within(value: Any) -> Iterator[Memory | Edge]:
    if isinstance(value, Memory | Edge):
        yield value
    elif isinstance(value, list | Record):
        for part in value if isinstance(value, list) else msgspec.structs.astuple(value):
            yield from _within(part)


def _look_up(ids: Iterable[str]) -> dict[str, Memory]:
    """An edge names its ends only by id. Ids are unique across stores, so any open graph may be asked."""
    missing, found = list(ids), {}
    for graph in list(OPEN_GRAPHS):
        if missing:
            # One store that is out of reach must not keep another's edges from showing.
            with suppress(Unavailable):
                found.update({memory.id: memory for memory in graph._view()._memories_by_id(missing)})
            missing = [each for each in missing if each not in found]
    return found
