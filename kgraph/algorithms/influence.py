"""Multi-hop influence: the sum over walks, each worth half as much for every node that it passes through."""

import numpy as np

from kgraph.algorithms.definitions import INFLUENCE
from kgraph.algorithms.engine import Engine, Layer, absent
from kgraph.algorithms.scope import Scope
from kgraph.algorithms.search import Between, Measure, Side

MEASURE = Measure(INFLUENCE, lambda _: 0.5)


class Walks(Side):
    """Every walk counts, so nothing is pruned but the source, to which none may return."""

    def __init__(self, engine: Engine, scope: Scope, node: int, source: int | None) -> None:
        super().__init__(engine, scope, MEASURE, node)
        self._source = source

    def _worthwhile(self, layer: Layer) -> Layer:
        return layer if self._source is None else layer.where(layer.nodes != self._source)

    def grow(self) -> Layer:
        super().grow()
        if self._source == self.layers[0].nodes[0]:
            self.layers[-1] = self.frontier
        return self.layers[-1]

    def spread_further(self, hops: int) -> None:
        """Go on by the shortest walks alone. Were all counted, the long ones would swamp the rest in a dense graph."""
        while self.hops < hops and len(self.frontier.nodes):
            seen, layer = self.reached(), self.grow()
            self.layers[-1] = self._frontier = layer.where(absent(layer.nodes, seen))

    def totals(self) -> Layer:
        """The influence over all the hops so far."""
        nodes = self.reached()
        sums, arrived = np.zeros(len(nodes)), np.zeros(len(nodes), np.bool_)
        for layer in self.layers[1:]:
            places = nodes.searchsorted(layer.nodes)
            sums[places] += layer.scores
            arrived[places] = True
        return Layer(nodes, sums).where(arrived)


def between(engine: Engine, scope: Scope, source: int, target: int, max_hops: int) -> float:
    search = Between(Walks(engine, scope, source, source), Walks(engine, scope.turned(), target, source))
    total = 0.0
    while search.hops < max_hops and search.grow():
        if meeting := search.ahead.meet(search.behind):
            total += search.score(meeting, at_end=search.at_end)
    return total
