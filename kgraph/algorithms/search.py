"""Searching hop by hop. An engine does each step; this chooses the steps.

There is one layer of scores for each number of hops, so a hop limit is exact and a hub costs only its degree.
No weight is above 1, so the best walk with the fewest hops repeats no node. Of equal paths, the one whose edges
were stored first wins, which makes the answer independent of the engine and of where two searches meet.
"""

from __future__ import annotations

import math
from collections.abc import Callable, Sequence
from dataclasses import dataclass, field
from typing import Any

import numpy as np

from kgraph.algorithms.engine import Engine, Layer, Nodes, Scores
from kgraph.algorithms.scope import Scope
from kgraph.store.views import Moved

#: Products of the same numbers in another order differ by less than this share.
_ROUNDING = 1e-12
_NEWEST = 1e18


@dataclass(frozen=True)
class Measure:
    """How an algorithm scores a walk. Higher is always better: most-recent scores by its oldest edge's time."""

    algorithm: str
    #: What passing through each node is worth.
    through: Callable[[Nodes], Scores | float] = lambda _: 1.0

    @property
    def unit(self) -> float:
        return _NEWEST if self.algorithm == "most-recent" else 1.0

    def join(self, left: Any, right: Any) -> Any:
        return np.minimum(left, right) if self.algorithm == "most-recent" else left * right

    def floor(self, score: Any) -> Any:
        """The least score that counts as equal to this one."""
        return score if self.algorithm == "most-recent" else score * (1 - _ROUNDING) - 1e-300


@dataclass
class Route:
    """A path in an engine's nodes. `scores` has the score up to each node, passing through it included."""

    nodes: list[int]
    scores: list[float]
    edges: list[int] = field(default_factory=list)


class Side:
    """The layers that spread from one node."""

    def __init__(
        self, engine: Engine, scope: Scope, measure: Measure, node: int, score: float | None = None
    ) -> None:
        self.engine, self.scope, self.measure = engine, scope, measure
        start = Layer(np.array([node], np.int64), np.array([measure.unit if score is None else score]))
        self.layers = [start]
        self._frontier: Layer | None = start
        self._cost: int | None = None

    @property
    def hops(self) -> int:
        return len(self.layers) - 1

    @property
    def frontier(self) -> Layer:
        """What is worth growing of the last layer."""
        if self._frontier is None:
            self._frontier = self._worthwhile(self.layers[-1])
        return self._frontier

    def _worthwhile(self, layer: Layer) -> Layer:
        """Without the nodes that fewer hops have reached as well."""
        kept = np.ones(len(layer.nodes), np.bool_)
        for earlier in self.layers[:-1]:
            here, there = layer.shared(earlier)
            if len(here):
                first_wins = self.measure.algorithm == "shortest-path"
                kept[here if first_wins else here[layer.scores[here] <= earlier.scores[there]]] = False
        return layer.where(kept)

    def narrow(self, frontier: Layer) -> None:
        self._frontier, self._cost = frontier, None

    def cost(self) -> int:
        if self._cost is None:
            self._cost = self.engine.cost(self.scope, self.frontier.nodes)
        return self._cost

    def grow(self) -> Layer:
        layer = self.frontier
        if len(layer.nodes):
            through = self.measure.through(layer.nodes) if self.hops else 1.0
            layer = self.engine.step(self.scope, self.measure.algorithm, layer, through)
        self.layers.append(layer)
        self._frontier = self._cost = None
        return layer


class Between:
    """A search from both ends, which always grows the cheaper one."""

    def __init__(self, ahead: Side, behind: Side) -> None:
        self.ahead, self.behind = ahead, behind
        self.engine, self.measure = ahead.engine, ahead.measure

    @classmethod
    def of(
        cls,
        engine: Engine,
        scope: Scope,
        measure: Measure,
        source: int,
        target: int,
        score: float | None = None,
    ) -> Between:
        return cls(Side(engine, scope, measure, source, score), Side(engine, scope.turned(), measure, target))

    @property
    def hops(self) -> int:
        return self.ahead.hops + self.behind.hops

    @property
    def exhausted(self) -> bool:
        return not (self.ahead.cost() and self.behind.cost())

    def grow(self) -> tuple[Nodes, Nodes]:
        """Go one hop further. Gives the places of the nodes where the two last layers meet."""
        (self.ahead if self.ahead.cost() <= self.behind.cost() else self.behind).grow()
        return self.ahead.layers[-1].shared(self.behind.layers[-1])

    def score(self, here: Nodes, there: Nodes) -> float:
        met = self.ahead.layers[-1].where(here)
        through = self.measure.through(met.nodes) if self.ahead.hops and self.behind.hops else 1.0
        return self.engine.meet(
            self.measure.algorithm, met.scores, through, self.behind.layers[-1].scores[there]
        )

    def best(self, max_hops: int) -> Route | None:
        best, split = -math.inf, None
        while self.hops < max_hops and not self.exhausted:
            here, there = self.grow()
            if len(here) and self.measure.floor(score := self.score(here, there)) > best:
                best, split = score, (self.ahead.hops, self.behind.hops)
                if self.measure.algorithm == "shortest-path":
                    break
            if split and self.hops < max_hops:
                for side in (self.ahead, self.behind):
                    side.narrow(side.frontier.where(side.frontier.scores > best))
        return self._route(best, *split) if split else None

    def distance(self, max_hops: int) -> int | None:
        """Go on, after finding nothing so far, to the fewest hops that do join the ends."""
        while self.hops < max_hops and not self.exhausted:
            if len(self.grow()[0]):
                return self.hops
        return None

    def _route(self, best: float, ahead: int, behind: int) -> Route:
        """Carry the scores to the target back to the source, over only the nodes on a best path, and follow them."""
        measure, side = self.measure, self.behind
        del side.layers[behind + 1 :]
        for layer in self.ahead.layers[ahead:1:-1]:
            here, there = side.layers[-1].shared(layer)
            met = side.layers[-1].where(here)
            through = measure.through(met.nodes) if side.hops else 1.0
            whole = measure.join(layer.scores[there] * through, met.scores)
            side.narrow(met.where(whole >= min(measure.floor(best), whole.max())))
            side.grow()
        start = self.ahead.layers[0]
        route = Route(start.nodes.tolist(), start.scores.tolist())
        follow(side, [(route, ahead + behind, best)])
        return route


def follow(behind: Side, wanted: Sequence[tuple[Route, int, float]]) -> None:
    """Complete routes of one node each, given their hops and score, along the layers that spread from their end."""
    measure, scope = behind.measure, behind.scope.turned()
    for left in range(max((hops for _, hops, _ in wanted), default=0), 0, -1):
        walking = [(route, measure.floor(score)) for route, hops, score in wanted if hops >= left]
        nodes = np.array(sorted({route.nodes[-1] for route, _ in walking}), np.int64)
        options = _options(behind, scope, nodes, left)
        for route, least in walking:
            so_far, ways = route.scores[-1], options[route.nodes[-1]]
            good = (way for way in ways if measure.join(so_far, way[3]) >= least)
            edge, neighbour, weight, _ = next(good, ways[-1])
            route.nodes.append(neighbour)
            route.edges.append(edge)
            route.scores.append(float(measure.join(so_far, weight)))


class _Options(dict[int, list[tuple[int, int, float, float]]]):
    def __missing__(self, node: int) -> Any:
        raise Moved  # Only on a shared database, where another server can delete an edge between two steps.


def _options(behind: Side, scope: Scope, nodes: Nodes, left: int) -> _Options:
    """Each node's ways on as (edge, neighbour, weight, score to the end): oldest first, each better than the last."""
    measure, layer = behind.measure, behind.layers[left - 1]
    links = behind.engine.links(scope, measure.algorithm, nodes)
    found, there = layer.find(links.neighbour)
    neighbours, weights = links.neighbour[found], links.weight[found]
    if left > 1:
        weights = weights * measure.through(neighbours)
    columns = (
        links.edge[found],
        links.node[found],
        neighbours,
        weights,
        measure.join(weights, layer.scores[there]),
    )
    options = _Options()
    for edge, node, neighbour, weight, onward in sorted(
        zip(*(each.tolist() for each in columns), strict=True)
    ):
        ways = options.setdefault(node, [])
        if not ways or onward > ways[-1][3]:
            ways.append((edge, neighbour, weight, onward))
    return options


def rounded(scores: Scores) -> Scores:
    """Scores to sort by, in which those that differ only by rounding are equal."""
    fractions, exponents = np.frexp(scores)
    return np.ldexp(np.round(fractions * 2.0**38), exponents - 38)
