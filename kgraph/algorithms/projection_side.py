"""One side of a search between two nodes of the projection, with less work in each step than `Side` does.

Most steps of such a search cross a handful of edges, and the layers of its last steps are met but never grown. So a
layer here is not sorted, and has a node once for each edge that led to it. Layers are compared through a table with a
score for every node, which is blank again after each use.
"""

from collections.abc import Iterable, Iterator

import numpy as np

from kgraph.algorithms.engine import Layer, Nodes, Scores
from kgraph.algorithms.projection_engine import ProjectionEngine, crossed
from kgraph.algorithms.scope import Scope
from kgraph.algorithms.search import Arrival, Measure, Meeting, Side

#: A layer of up to so many nodes, no further than so many hops from its start, is quicker to grow than to prune.
_FEW_NODES, _FEW_HOPS = 64, 2
#: Up to so many edges, weighing all costs no more than choosing among them.
_FEW_EDGES = 200
_BLANK = -np.inf


def _apart(these: Nodes, those: Nodes) -> bool:
    return set(these.tolist()).isdisjoint(those.tolist())


class ProjectionSide(Side):
    engine: ProjectionEngine

    def __init__(self, engine: ProjectionEngine, scope: Scope, measure: Measure, node: int) -> None:
        super().__init__(engine, scope, measure, node)
        self._ways = engine.ways(scope)

    def _worthwhile(self, layer: Layer) -> Layer:
        return layer  # It is pruned only if it is grown.

    def _pruned(self, layer: Layer) -> Layer:
        """Each node once, with its best score, unless fewer hops have reached it as well."""
        if self.hops <= _FEW_HOPS and len(layer.nodes) <= _FEW_NODES:
            return layer
        table, nodes, scores = self.engine.table, layer.nodes, layer.scores
        for earlier in self.layers[:-1]:
            np.maximum.at(
                table, earlier.nodes, np.inf if self.measure.algorithm.fewest_hops else earlier.scores
            )
        (better,) = (scores > table.take(nodes)).nonzero()
        nodes, scores = nodes.take(better), scores.take(better)
        np.maximum.at(table, nodes, scores)
        scores, places = table.take(nodes), np.arange(len(nodes), dtype=np.float64)
        table[nodes] = places
        (once,) = (table.take(nodes) == places).nonzero()
        table[nodes] = _BLANK
        for earlier in self.layers[:-1]:
            table[earlier.nodes] = _BLANK
        return Layer(nodes.take(once), scores.take(once))

    def cost(self) -> int:
        if self._cost is None:
            self._cost, nodes = 0, self.candidates.nodes
            for way in self._ways:
                self._cost += way.adjacency.degree(nodes)
        return self._cost

    def _step(self, origins: Layer, towards: Scores | None = None) -> Layer:
        algorithm = self.measure.algorithm
        owners, ends, places, weight = crossed(self._ways, algorithm.weight, origins.nodes, towards)
        scores = origins.scores
        if algorithm.ranked and self.hops:
            scores = scores * self.measure.through(origins.nodes)
        join = np.minimum if algorithm.bottleneck else np.multiply
        return Layer(ends, join(scores.take(owners), weight), (origins, owners, places, weight))

    def grow(self) -> Layer:
        return self._add(self._step(self._pruned(self.candidates)))

    def look(self, other: Side) -> Meeting | None:
        """Only the edges that lead into the other side's last layer are weighed."""
        if self.cost() <= _FEW_EDGES:
            return super().look(other)
        origins, table, theirs = self._pruned(self.candidates), self.engine.table, other.candidates
        self._frontier = origins
        np.maximum.at(table, theirs.nodes, theirs.scores)
        layer = self._step(origins, table)
        remaining = table.take(layer.nodes)
        table[theirs.nodes] = _BLANK
        return Meeting(layer.nodes, layer.scores, remaining) if len(remaining) else None

    def meet(self, other: Side) -> Meeting | None:
        mine, theirs, table = self.layers[-1], other.layers[-1], self.engine.table
        if len(mine.nodes) + len(theirs.nodes) <= _FEW_EDGES and _apart(mine.nodes, theirs.nodes):
            return None
        np.maximum.at(table, theirs.nodes, theirs.scores)
        remaining = table.take(mine.nodes)
        table[theirs.nodes] = _BLANK
        (met,) = (remaining > _BLANK).nonzero()
        return Meeting(mine.nodes.take(met), mine.scores.take(met), remaining.take(met)) if len(met) else None

    def arrivals(self, hops: int, nodes: Iterable[int]) -> Iterator[Arrival]:
        ends, _, (origins, owners, places, weight) = self.layers[hops]
        wanted, edges = [*nodes], self.engine.edges
        (found,) = (ends == wanted[0] if len(wanted) == 1 else np.isin(ends, wanted)).nonzero()
        worth = self.worth(hops - 1, origins.nodes.take(owners.take(found)))
        for place, through in zip(found.tolist(), worth, strict=True):
            owner, edge = owners.item(place), edges.item(places.item(place))
            origin, score = origins.nodes.item(owner), origins.scores.item(owner)
            yield ends.item(place), edge, weight.item(place), origin, score, through
