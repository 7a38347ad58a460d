"""The projection's PageRank, brought up to date after a write instead of being computed anew."""

import functools
import threading

import numpy as np

from kgraph.algorithms.arcs import Arcs
from kgraph.algorithms.engine import Nodes, Scores, Standing, holds_until
from kgraph.algorithms.projection import Places, Projection
from kgraph.algorithms.rank_matrix import RankMatrix
from kgraph.algorithms.scope import Scope


class RankEstimator:
    """It keeps the matrix of the last scope. After a write, only the edges out of the touched nodes are weighed."""

    def __init__(self) -> None:
        self._lock = threading.Lock()
        self._matrix: RankMatrix | None = None
        #: The matrix holds for this scope, from its time until before `_until`.
        self._scope: Scope | None = None
        self._until = 0

    def estimate(self, graph: Projection, scope: Scope, arcs: Arcs) -> Standing | None:
        """`arcs` are those of the scope, which runs along the arrows."""
        with self._lock:
            # If this is interrupted, the next call starts afresh.
            matrix, self._matrix = self._matrix, None
            matrix = self._updated(matrix, graph, scope, arcs)
            walked = int(np.count_nonzero(graph.nodes.alive)) - len(scope.without)
            ranks = matrix.solve(graph.nodes.count - walked)
            if ranks is None:
                return None
            self._matrix = matrix
            ranks /= ranks.max()
            return Standing(ranks.take, scope.at, self._until, exact=False)

    def _holds(self, scope: Scope) -> bool:
        kept = self._scope
        return kept is not None and kept.at <= scope.at < self._until and kept._replace(at=scope.at) == scope

    def _updated(self, matrix: RankMatrix | None, graph: Projection, scope: Scope, arcs: Arcs) -> RankMatrix:
        every = slice(graph.edge_count)
        sources, targets, count = graph.sources[every], graph.targets[every], graph.nodes.count
        if matrix is None or not matrix.fits(graph.edge_count):
            matrix, self._scope = RankMatrix(sources, targets, count), None
        matrix.extend(sources, targets, count)
        nodes: Nodes = np.flatnonzero(graph.touched)
        graph.touched[nodes] = False
        if self._holds(scope):
            matrix.reweigh(graph.outgoing, nodes, functools.partial(_strengths, arcs))
            _, _, places = graph.outgoing.gather(nodes)
            self._until = min(self._until, holds_until(scope, *graph.drift(scope.at, places)))
        else:
            matrix.weigh(np.arange(count), sources, every, _strengths(arcs, every))
            self._until = holds_until(scope, *graph.drift(scope.at, every))
        self._scope = scope
        return matrix


def _strengths(arcs: Arcs, places: Places | slice) -> Scores:
    """A closed edge has none."""
    strengths, open_ = arcs.leaving(places)
    return strengths if open_ is None else strengths * open_
