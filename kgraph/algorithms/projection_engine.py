"""The engine that computes on the projection with NumPy what the files of `cypher/` compute in the database."""

from collections.abc import Hashable, Sequence
from typing import Any
from weakref import WeakKeyDictionary

import numpy as np
from numpy.typing import NDArray

from kgraph.algorithms.arcs import Arcs, Crossed
from kgraph.algorithms.definitions import Algorithm
from kgraph.algorithms.engine import DAMPING, Arrivals, Layer, Nodes, Scores, Standing, shares
from kgraph.algorithms.projection import Projection
from kgraph.algorithms.rank_estimator import RankEstimator
from kgraph.algorithms.scope import Scope
from kgraph.store.views import Moved

_NONE = np.zeros(0, np.int64)
#: Each lives as long as its projection.
_ESTIMATORS: WeakKeyDictionary[Projection, RankEstimator] = WeakKeyDictionary()


def _joined(parts: Sequence[tuple[NDArray[Any], ...]]) -> tuple[Any, ...]:
    return parts[0] if len(parts) == 1 else tuple(map(np.concatenate, zip(*parts, strict=True)))


def crossed(ways: Sequence[Arcs], by: str, nodes: Nodes, towards: Scores | None = None) -> Crossed:
    """`Arcs.cross` for all the ways together."""
    if len(ways) == 1:
        return ways[0].cross(by, nodes, towards)
    return _joined([way.cross(by, nodes, towards) for way in ways])


class ProjectionEngine:
    """See `Engine`. It serves one question."""

    def __init__(self, projection: Projection) -> None:
        self._graph = projection
        self.edges = projection.edges
        self._ways: dict[Scope, list[Arcs]] = {}
        self._listed: dict[frozenset[int], Nodes] = {frozenset(): _NONE}
        self._left_out: dict[frozenset[int], Nodes] = {frozenset(): _NONE}
        #: A score of minus infinity for every node. Whoever writes in it makes it blank again.
        self.table = projection.borrow_table()

    def close(self) -> None:
        """Call it only after an answer: a search that was interrupted may have left scores in the table."""
        self._graph.tables.append(self.table)

    @property
    def version(self) -> Hashable:
        return self._graph.version

    def nodes_of(self, numbers: Sequence[int]) -> Nodes:
        nodes, known = self._graph.nodes.find(np.array(numbers, np.int64))
        if not (known & self._graph.nodes.alive.take(nodes)).all():
            raise Moved
        return nodes

    def numbers_of(self, nodes: Nodes) -> NDArray[np.int64]:
        return self._graph.nodes.numbers.take(nodes)

    def ways(self, scope: Scope) -> list[Arcs]:
        """There is always one, even if it is closed to every relation."""
        if scope not in self._ways:
            forwards, backwards = scope.relations - scope.reversed, scope.relations & scope.reversed
            if scope.direction == "both":
                forwards = backwards = scope.relations
            elif scope.direction == "in":
                forwards, backwards = backwards, forwards
            listed, left_out = self._edges_in(scope), self._nodes_without(scope)
            ways = []
            if forwards or not backwards:
                ways.append(Arcs(self._graph, scope, forwards, listed, left_out, forwards=True))
            if backwards:
                ways.append(Arcs(self._graph, scope, backwards, listed, left_out, forwards=False))
            self._ways[scope] = ways
        return self._ways[scope]

    def _edges_in(self, scope: Scope) -> Nodes:
        if scope.edges not in self._listed:
            self._listed[scope.edges] = np.sort(np.fromiter(scope.edges, np.int64))
        return self._listed[scope.edges]

    def _nodes_without(self, scope: Scope) -> Nodes:
        if scope.without not in self._left_out:
            self._left_out[scope.without] = np.sort(self.nodes_of(sorted(scope.without)))
        return self._left_out[scope.without]

    def cost(self, scope: Scope, nodes: Nodes) -> int:
        return sum(way.adjacency.degree(nodes) for way in self.ways(scope))

    def step(self, scope: Scope, algorithm: Algorithm, frontier: Layer, through: Scores | float) -> Layer:
        owners, neighbours, places, weight = crossed(self.ways(scope), algorithm.weight, frontier.nodes)
        trail = (frontier.nodes, frontier.scores, owners, neighbours, places, weight)
        if algorithm.bottleneck:
            reached = np.minimum(frontier.scores.take(owners), weight)
        else:
            reached = (frontier.scores * through).take(owners) * weight
        if len(neighbours) < 2:
            return Layer(neighbours, reached, trail)
        order = neighbours.argsort()
        neighbours = neighbours.take(order)
        first = np.empty(len(neighbours), np.bool_)
        first[0] = True
        np.not_equal(neighbours[1:], neighbours[:-1], out=first[1:])
        (starts,) = first.nonzero()
        if len(starts) == len(neighbours):
            return Layer(neighbours, reached.take(order), trail)
        gather = np.add if algorithm.summed else np.maximum
        return Layer(neighbours.take(starts), gather.reduceat(reached.take(order), starts), trail)

    def arrivals(
        self, scope: Scope, algorithm: Algorithm, before: Layer, after: Layer, nodes: list[int]
    ) -> Arrivals:
        origins, scores, owners, neighbours, places, weight = after.trail
        (found,) = (neighbours == nodes[0] if len(nodes) == 1 else np.isin(neighbours, nodes)).nonzero()
        owners, edges = owners[found], self.edges[places[found]]
        return Arrivals(neighbours[found], edges, weight[found], origins[owners], scores[owners])

    def neighbours(self, scope: Scope, nodes: Nodes) -> tuple[Nodes, Nodes]:
        owners, neighbours, *_ = crossed(self.ways(scope), "confidence", nodes)
        return nodes.take(owners), neighbours

    def relations(self, scope: Scope, nodes: Nodes) -> dict[str, int]:
        _, _, places, _ = crossed(self.ways(scope), "confidence", nodes)
        counts = np.bincount(self._graph.relations.take(np.unique(places))).tolist()
        return {name: count for name, count in zip(self._graph.relation_codes, counts, strict=False) if count}

    def meet(self, algorithm: Algorithm, ahead: Scores, through: Scores | float, behind: Scores) -> float:
        whole = np.minimum(ahead, behind) if algorithm.bottleneck else ahead * through * behind
        return float(whole.sum() if algorithm.summed else whole[whole.argmax()])

    def walk(self, scope: Scope) -> "MatrixWalk":
        graph, parts = self._graph, []
        everything = slice(graph.edge_count)
        for way in self.ways(scope):
            weight, open_ = way.leaving(everything)
            near, far = way.near[everything], way.far[everything]
            parts.append((near, far, weight) if open_ is None else (near[open_], far[open_], weight[open_]))
        nodes = np.setdiff1d(graph.nodes.living(), self._nodes_without(scope), assume_unique=True)
        return MatrixWalk(nodes, graph.nodes.count, *_joined(parts))

    def drift(self, at: int) -> tuple[float, int]:
        return self._graph.drift(at, slice(self._graph.edge_count))

    def estimate(self, scope: Scope) -> Standing | None:
        (arcs,) = self.ways(scope)
        return _ESTIMATORS.setdefault(self._graph, RankEstimator()).estimate(self._graph, scope, arcs)


class MatrixWalk:
    """See `Walk`. Its matrix is sparse: each edge's two ends, and the share of a rank that it carries."""

    def __init__(self, nodes: Nodes, count: int, near: Nodes, far: Nodes, weight: Scores) -> None:
        self.nodes = nodes
        if len(nodes) < count:
            near, far = nodes.searchsorted(near), nodes.searchsorted(far)
        passing = DAMPING * shares(np.bincount(near, weight, len(nodes)).astype(np.float64))
        self._near, self._far, self._shares = near, far, weight * passing.take(near)
        self._carried = np.empty(len(weight))

    def advance(self, ranks: Scores, restart: Scores) -> Scores:
        ranks.take(self._near, out=self._carried, mode="clip")  # The default mode would copy.
        self._carried *= self._shares
        inflow = np.bincount(self._far, self._carried, len(ranks)).astype(np.float64, copy=False)
        inflow += (1 - inflow.sum()) * restart
        return inflow
