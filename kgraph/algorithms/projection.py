"""The projection: the graph as arrays, loaded once and then kept current write by write."""

from collections.abc import Callable, Sequence
from contextlib import AbstractContextManager
from itertools import pairwise

import numpy as np
from numpy.typing import NDArray

from kgraph.algorithms.adjacency import Adjacency, with_room
from kgraph.algorithms.engine import Nodes, Scores
from kgraph.algorithms.numbering import Numbering, Numbers
from kgraph.model import Edge, Memory, number
from kgraph.store.database import ALWAYS, NEVER, Columns, Reader, edge_times
from kgraph.store.views import Delta, Snapshot, View

#: The columns of `Projection.facts`, as cypher/*/projection.cypher names them.
FACTS = ("confidence", "decay", "reinforced_us", "from_us", "to_us")
CONFIDENCE, DECAY, REINFORCED, FROM, TO = range(len(FACTS))
#: Edges, by their places in the arrays.
Places = NDArray[np.signedinteger]
_GONE = -1
#: Any faster decay has the same effect, and would overflow.
_FASTEST = 1e100
#: The edges of so many memories are loaded at once.
_PAGE = 50_000


def _numbers(memories: Sequence[Memory]) -> Numbers:
    return np.array([number(memory.id) for memory in memories], np.int64)


def _facts(edge: Edge) -> tuple[float, ...]:
    return edge.confidence, min(edge.decay, _FASTEST), *edge_times(edge)


def _columns(edges: Sequence[Edge]) -> Columns:
    numbers = np.array([(number(e.id), number(e.source), number(e.target)) for e in edges], np.int64)
    facts = np.array([_facts(edge) for edge in edges], np.float64)
    return {
        **dict(zip(("edge", "source", "target"), numbers.reshape(-1, 3).T, strict=True)),
        **dict(zip(FACTS, facts.reshape(-1, len(FACTS)).T, strict=True)),
        "relation": np.array([edge.relation for edge in edges], object),
    }


class Projection(View):
    """Nodes and edges are places in arrays, which only grow. A deleted edge stays, as one that never holds.

    It loads through `database`; without one, from the snapshot that a database would be built from.
    """

    batch = 50_000

    def __init__(self, database: Callable[[], AbstractContextManager[Reader]] | None) -> None:
        self._database = database
        self.version = object()
        self.nodes = Numbering()
        self.relation_codes: dict[str, int] = {}
        self.edge_count = 0
        self.edges, self.sources, self.targets = (np.zeros(0, np.int64) for _ in range(3))
        self.relations: NDArray[np.int32] = np.zeros(0, np.int32)
        self.facts: NDArray[np.float64] = np.zeros((0, len(FACTS)))
        #: Between these times every edge holds, which spares looking.
        self.latest_start, self.earliest_end = float(ALWAYS), float(NEVER)
        self.latest_reinforced = float(ALWAYS)
        #: Blank tables that searches have finished with. Making one for each would take as long as the graph is large.
        self.tables: list[Scores] = []
        #: The nodes whose outgoing edges have been written since the estimator of ranks last looked.
        self.touched: NDArray[np.bool_] = np.zeros(0, np.bool_)
        self._deleted = 0
        self._index()

    def load(self, snapshot: Snapshot) -> None:
        if self._database:
            with self._database() as reader:
                numbers = np.sort(reader.run("nodes", {})["node"]).astype(np.int64)
                self._add_nodes(numbers)
                starts = [0, *numbers[_PAGE::_PAGE].tolist(), np.iinfo(np.int64).max]
                for start, stop in pairwise(starts):
                    self._append(reader.run("projection", {"start": start, "stop": stop}))
        else:
            for memories in snapshot.memories():
                self._add_nodes(_numbers(memories))
            for page in snapshot.edges():
                self._append(_columns(page))
        self._index()

    def _index(self) -> None:
        sources, targets = self.sources[: self.edge_count], self.targets[: self.edge_count]
        self.outgoing = Adjacency(sources, targets, self.nodes.count)
        self.incoming = Adjacency(targets, sources, self.nodes.count)

    def _add_nodes(self, numbers: Numbers) -> Nodes:
        """The nodes of these numbers, known or not: a shared database may have gained one since they were read."""
        nodes = self.nodes.add(numbers)
        self.touched = with_room(self.touched, self.nodes.count)
        self.outgoing.extend(self.nodes.count)
        self.incoming.extend(self.nodes.count)
        return nodes

    def _code(self, relation: str) -> int:
        return self.relation_codes.setdefault(relation, len(self.relation_codes))

    def _reserve(self, count: int) -> slice:
        start, self.edge_count = self.edge_count, self.edge_count + count
        for name in ("edges", "sources", "targets", "relations", "facts"):
            setattr(self, name, with_room(getattr(self, name), self.edge_count))
        return slice(start, self.edge_count)

    def _append(self, columns: Columns) -> None:
        """Add edges without indexing them."""
        span = self._reserve(len(columns["edge"]))
        self.edges[span] = columns["edge"]
        self.sources[span] = self._add_nodes(columns["source"])
        self.targets[span] = self._add_nodes(columns["target"])
        relations = columns["relation"].tolist()
        codes = {relation: self._code(relation) for relation in set(relations)}
        self.relations[span] = np.fromiter(map(codes.__getitem__, relations), np.int32, len(relations))
        for place, name in enumerate(FACTS):
            self.facts[span, place] = np.minimum(columns[name], _FASTEST)
        self._written(span)

    def _written(self, places: Places | slice) -> None:
        self.touched[self.sources[places]] = True
        self.latest_start = float(self.facts[places, FROM].max(initial=self.latest_start))
        self.latest_reinforced = float(self.facts[places, REINFORCED].max(initial=self.latest_reinforced))
        self.earliest_end = float(self.facts[places, TO].min(initial=self.earliest_end))

    def apply(self, delta: Delta) -> None:
        if delta.memories:
            self._add_nodes(_numbers(delta.memories))
        if len(delta.edges) + len(delta.deleted_edges) > 100 + self.edge_count // 50:
            touched = [number(edge.id) for edge in (*delta.edges, *delta.deleted_edges)]
            self._delete(np.isin(self.edges[: self.edge_count], touched).nonzero()[0])
            self._append(_columns(delta.edges))
            self._index()
        else:
            self._delete_each(delta.deleted_edges)
            self._put_each(delta.edges)
        if delta.deleted_memories:
            self.nodes.remove(_numbers(delta.deleted_memories))
            self._deleted += len(delta.deleted_memories)
        if delta.edges or delta.deleted_edges:
            self.version = object()

    def _find(self, edge: Edge, source: int) -> NDArray[np.int32]:
        places = self.outgoing.places[self.outgoing.run(source)]
        return places[self.edges.take(places) == number(edge.id)]  # type: ignore[no-any-return]

    def _delete_each(self, edges: Sequence[Edge]) -> None:
        if edges and self.nodes.count:
            # An unknown source is given some other node, which has no such edge.
            sources, _ = self.nodes.find(np.array([number(edge.source) for edge in edges], np.int64))
            for edge, source in zip(edges, sources.tolist(), strict=True):
                self._delete(self._find(edge, source))

    def _delete(self, places: Places) -> None:
        self.edges[places] = _GONE
        self.facts[places, TO] = -np.inf
        self._written(places)
        self._deleted += len(places)

    def _put_each(self, edges: Sequence[Edge]) -> None:
        if edges:
            numbers = [number(end) for edge in edges for end in (edge.source, edge.target)]
            ends = self._add_nodes(np.array(numbers, np.int64)).reshape(-1, 2)
            for edge, (source, target) in zip(edges, ends.tolist(), strict=True):
                self._put(edge, source, target)

    def _put(self, edge: Edge, source: int, target: int) -> None:
        if len(known := self._find(edge, source)):
            place = known[0]
        else:
            place = self._reserve(1).start
            self.edges[place], self.sources[place], self.targets[place] = number(edge.id), source, target
            self.outgoing.add(source, target, place)
            self.incoming.add(target, source, place)
        self.relations[place] = self._code(edge.relation)
        self.facts[place] = _facts(edge)
        self._written(slice(place, place + 1))

    def drift(self, at: int, places: Places | slice) -> tuple[float, int]:
        """What cypher/*/drift.cypher computes, for these edges."""
        _, decay, _, start, end = self.facts[places].T
        if at >= self.latest_start and self.earliest_end == NEVER:
            return float(decay.max(initial=0.0)), NEVER
        ahead = at < end
        change = np.where(at < start, start, end).min(where=ahead, initial=NEVER)
        return float(decay.max(where=ahead, initial=0.0)), int(change)

    def borrow_table(self) -> Scores:
        """A score of minus infinity for every node, to be given back to `tables` as it was."""
        try:
            table = self.tables.pop()
        except IndexError:
            table = np.zeros(0)
        return table if len(table) >= self.nodes.count else np.full(len(self.nodes.numbers), -np.inf)

    def worn(self) -> bool:
        return self._deleted > 10_000 + (self.edge_count + self.nodes.count) // 2
