"""PageRank by power iteration, and its cache for highest-impact."""

import threading
from collections.abc import Hashable, Sequence

import numpy as np

from kgraph.algorithms.engine import Engine, Layer, Nodes, Scores, Standing, holds_until
from kgraph.algorithms.scope import Scope

#: A round that moves the ranks less than this (L1) leaves them within 6e-8 of their limit.
_SETTLED = 1e-8
_KEPT = 4


def pagerank(
    engine: Engine, scope: Scope, favoured: Sequence[tuple[int, float]] = (), iterations: int | None = None
) -> Layer:
    """`favoured` has the numbers and weights of the memories at which the walk restarts; by default, all."""
    walk = engine.walk(scope)
    restart = np.full(len(walk.nodes), 0.0 if favoured else 1.0)
    if not len(restart):
        return Layer(walk.nodes, restart)
    if favoured:
        numbers, weights = zip(*favoured, strict=True)
        places = walk.nodes.searchsorted(engine.nodes_of(numbers))
        np.add.at(restart, places, np.array(weights) / max(weights))
    ranks = restart = restart / restart.sum()
    for _ in range(iterations or 200):
        ranks, before = walk.advance(ranks, restart), ranks
        if iterations is None and np.abs(ranks - before).sum() < _SETTLED:
            break
    return Layer(walk.nodes, ranks)


def _computed(engine: Engine, scope: Scope) -> Standing:
    ranks = pagerank(engine, scope)
    relative: Scores = ranks.scores / ranks.scores.max()

    def of(nodes: Nodes) -> Scores:
        return relative.take(ranks.nodes.searchsorted(nodes), mode="clip")

    return Standing(of, scope.at, holds_until(scope, *engine.drift(scope.at)))


class Standings:
    def __init__(self) -> None:
        self._kept: dict[Hashable, Standing] = {}
        self._lock = threading.Lock()

    def get(self, engine: Engine, scope: Scope, *, exact: bool = True) -> Standing:
        key = (engine.version, scope._replace(at=0))
        standing = self._kept.get(key)
        if standing and standing.at <= scope.at < standing.until and (standing.exact or not exact):
            return standing
        standing = None if exact else engine.estimate(scope)
        standing = standing or _computed(engine, scope)
        with self._lock:
            self._kept = dict([*self._kept.items()][1 - _KEPT :]) | {key: standing}
        return standing
