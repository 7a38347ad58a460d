"""Searching hop by hop. An engine does each step; this chooses the steps.

There is one layer of scores for each number of hops, so a hop limit is exact and a hub costs only its degree.
No weight is above 1, so the best walk with the fewest hops repeats no node. Of equal paths, the one whose edges
were stored first wins, which makes the answer independent of the engine and of where two searches meet.
"""

from __future__ import annotations

import math
import operator
from collections.abc import Callable, Iterable, Iterator, Sequence
from dataclasses import dataclass, field
from typing import Any, NamedTuple

import numpy as np

from kgraph.algorithms.definitions import Algorithm
from kgraph.algorithms.engine import Engine, Layer, Nodes, Scores
from kgraph.algorithms.scope import Scope
from kgraph.store.views import Moved

#: Products of the same numbers in another order differ by less than this share.
_ROUNDING = 1e-12
_NEWEST = 1e18


@dataclass(frozen=True)
class Measure:
    """How an algorithm scores a walk. Higher is always better: a walk by time scores by that of its oldest edge."""

    algorithm: Algorithm
    #: What passing through each node is worth.
    through: Callable[[Nodes], Scores | float] = lambda _: 1.0

    @property
    def unit(self) -> float:
        return _NEWEST if self.algorithm.bottleneck else 1.0

    @property
    def join(self) -> Callable[[float, float], float]:
        return min if self.algorithm.bottleneck else operator.mul

    def floor(self, score: Any) -> Any:
        """The least score that counts as equal to this one."""
        return score if self.algorithm.bottleneck else score * (1 - _ROUNDING) - 1e-300


@dataclass
class Route:
    """A path in an engine's nodes. `scores` has the score up to each node, passing through it included."""

    nodes: list[int]
    scores: list[float]
    edges: list[int] = field(default_factory=list)


class NextHop(NamedTuple):
    """An edge onwards from some node, and the best score from that node to the end by way of it."""

    edge: int
    node: int
    weight: float
    onward: float


class Meeting(NamedTuple):
    """Nodes that two sides have both reached, with their scores from the end of one side and to that of the other."""

    nodes: Nodes
    scores: Scores
    remaining: Scores


#: A row of `Arrivals`, and what passing through its origin is worth.
Arrival = tuple[int, int, float, int, float, float]


class Side:
    """The layers that spread from one node."""

    def __init__(self, engine: Engine, scope: Scope, measure: Measure, node: int) -> None:
        self.engine, self.scope, self.measure = engine, scope, measure
        start = Layer(np.array([node], np.int64), np.array([measure.unit]))
        self.layers = [start]
        self.hops = 0
        self._frontier: Layer | None = start
        self._cost: int | None = None
        self._reached: Nodes | None = None

    @property
    def frontier(self) -> Layer:
        """What is worth growing of the last layer."""
        if self._frontier is None:
            self._frontier = self._worthwhile(self.layers[-1])
        return self._frontier

    def _worthwhile(self, layer: Layer) -> Layer:
        """Without the nodes that fewer hops have reached as well."""
        for earlier in self.layers[:-1]:
            if not len(layer.nodes):
                break
            here, there = layer.shared(earlier)
            if len(here):
                kept = np.ones(len(layer.nodes), np.bool_)
                if self.measure.algorithm.fewest_hops:
                    kept[here] = False
                else:
                    kept[here] = layer.scores[here] > earlier.scores[there]
                layer = layer.where(kept)
        return layer

    def reached(self) -> Nodes:
        """The nodes of all the layers, in rising order."""
        if self._reached is None:
            nodes = np.sort(np.concatenate([layer.nodes for layer in self.layers]))
            self._reached = np.append(nodes[:1], nodes[1:][nodes[1:] != nodes[:-1]])  # np.unique is slower.
        return self._reached

    @property
    def candidates(self) -> Layer:
        """The frontier if it is known already, and else the layer that it is part of."""
        return self.layers[-1] if self._frontier is None else self._frontier

    def narrow(self, kept: Nodes) -> None:
        """Keep only the candidates at these places."""
        layer = self.candidates.where(kept)
        self._frontier = self._worthwhile(layer) if self._frontier is None else layer
        self._cost = None

    def cost(self) -> int:
        if self._cost is None:
            nodes = self.frontier.nodes
            self._cost = self.engine.cost(self.scope, nodes) if len(nodes) else 0
        return self._cost

    def grow(self) -> Layer:
        layer = self.frontier
        if len(layer.nodes):
            through = self.measure.through(layer.nodes) if self.hops else 1.0
            layer = self.engine.step(self.scope, self.measure.algorithm, layer, through)
        return self._add(layer)

    def _add(self, layer: Layer) -> Layer:
        self.layers.append(layer)
        self.hops += 1
        self._frontier = self._cost = self._reached = None
        return layer

    def meet(self, other: Side) -> Meeting | None:
        """Where the last layers meet."""
        mine, theirs = self.layers[-1], other.layers[-1]
        here, there = mine.shared(theirs)
        return Meeting(mine.nodes[here], mine.scores[here], theirs.scores[there]) if len(here) else None

    def look(self, other: Side) -> Meeting | None:
        """Where it would meet the other after one more hop. A side may grow to find out."""
        self.grow()
        return self.meet(other)

    def spread(self, hops: int) -> None:
        """Grow to so many hops, or until there is nowhere left to go."""
        while self.hops < hops and len(self.frontier.nodes):
            self.grow()

    def spread_further(self, hops: int) -> None:
        """Go on past the depth that was planned."""
        self.spread(hops)

    def worth(self, hops: int, nodes: Nodes) -> list[float]:
        """What passing through these nodes of a layer is worth. No path passes through the end of the side."""
        through = self.measure.through(nodes) if hops else 1.0
        return [through] * len(nodes) if isinstance(through, float) else through.tolist()

    def arrivals(self, hops: int, nodes: Iterable[int]) -> Iterator[Arrival]:
        """Those at these nodes of a layer."""
        before, after = self.layers[hops - 1 : hops + 1]
        found = self.engine.arrivals(self.scope, self.measure.algorithm, before, after, [*nodes])
        return zip(*(column.tolist() for column in found), self.worth(hops - 1, found.origin), strict=True)


#: Makes a side for a search between two nodes.
SideMaker = Callable[[Scope, Measure, int], Side]


class Between:
    """A search from both ends, which always grows the cheaper one."""

    def __init__(self, ahead: Side, behind: Side) -> None:
        self.ahead, self.behind = ahead, behind
        self.engine, self.measure = ahead.engine, ahead.measure
        self._best = -math.inf
        #: The hops of a path so far, those before the source included.
        self.hops = 0

    @classmethod
    def of(cls, side: SideMaker, scope: Scope, measure: Measure, source: int, target: int) -> Between:
        return cls(side(scope, measure, source), side(scope.turned(), measure, target))

    def resume(self, hops: int, score: float) -> None:
        """Start as the rest of a path that reaches the source with so many hops and this score."""
        self.hops, self.ahead.layers[0].scores[0] = hops, score

    def _cheaper(self) -> Side | None:
        """The side to grow; None if either has nowhere left to go."""
        ahead, behind = self.ahead.cost(), self.behind.cost()
        if not (ahead and behind):
            return None
        return self.ahead if ahead <= behind else self.behind

    def grow(self) -> bool:
        """Go one hop further, if that can be done."""
        side = self._cheaper()
        if side:
            side.grow()
            self.hops += 1
        return side is not None

    def score(self, meeting: Meeting, *, at_end: bool) -> float:
        """No path passes through the nodes of a meeting that is at one of its ends."""
        through = 1.0 if at_end else self.measure.through(meeting.nodes)
        return self.engine.meet(self.measure.algorithm, meeting.scores, through, meeting.remaining)

    @property
    def at_end(self) -> bool:
        return not (self.ahead.hops and self.behind.hops)

    def best(self, max_hops: int) -> Route | None:
        best, split = -math.inf, None
        while self.hops < max_hops and self.grow():
            meeting = self.ahead.meet(self.behind)
            if meeting and self.measure.floor(score := self.score(meeting, at_end=self.at_end)) > best:
                best, split = score, (self.ahead.hops, self.behind.hops, meeting)
                if self.measure.algorithm.fewest_hops:
                    break
            if split and self.hops < max_hops:
                self._narrow(best)
        self._best = best
        return self._route(best, *split) if split else None

    def _narrow(self, least: float) -> None:
        """Any longer path passes through both frontiers, so keep only the nodes by which it could beat this score."""
        join = np.minimum if self.measure.algorithm.bottleneck else np.multiply
        for side, other in ((self.ahead, self.behind), (self.behind, self.ahead)):
            theirs = other.candidates.scores
            top = theirs[theirs.argmax()] if len(theirs) else 0.0
            side.narrow((join(side.candidates.scores, top) > least).nonzero()[0])

    def longer(self, max_hops: int, least: float = -math.inf) -> int | None:
        """Go on to the fewest hops of a path that beats `least` and the best so far, if there is one."""
        least = max(least, self._best)
        if self.measure.algorithm.fewest_hops and least > -math.inf:
            return None
        while self.hops < max_hops:
            if least > -math.inf:
                self._narrow(least)
            side = self._cheaper()
            if not side:
                break
            other = self.behind if side is self.ahead else self.ahead
            hops, meeting = side.hops, side.look(other)
            self.hops += 1
            if meeting and self.measure.floor(self.score(meeting, at_end=not other.hops)) > least:
                return self.hops
            if side.hops == hops:
                side.grow()
        return None

    def _route(self, best: float, ahead: int, behind: int, met: Meeting) -> Route:
        """Go back from the meeting to the source, noting the ways that lie on a best path, and then take them."""
        join, least = self.measure.join, self.measure.floor(best)
        passing = self.ahead.worth(min(ahead, behind), met.nodes)
        meetings = zip(met.nodes.tolist(), met.scores.tolist(), passing, met.remaining.tolist(), strict=True)
        #: For each node of a layer that is on a best path: what passing through it is worth, and its score onwards.
        level = {
            node: (through, onward)
            for node, score, through, onward in meetings
            if join(score * through, onward) >= least
        }
        options: list[dict[int, list[NextHop]]] = []
        for hops in range(ahead, 0, -1):
            ways, worth = [], {}
            for node, edge, weight, origin, score, through in self.ahead.arrivals(hops, level):
                weight *= level[node][0]
                onward = join(weight, level[node][1])
                if join(score * through, onward) >= self.measure.floor(least):
                    ways.append((origin, NextHop(edge, node, weight, onward)))
                    worth[origin] = through
            options.append(_by_node(ways))
            level = {node: (worth[node], found[-1].onward) for node, found in options[-1].items()}
            if not level:
                raise Moved
        start = self.ahead.layers[0]
        route = Route(start.nodes.tolist(), start.scores.tolist())
        for choices in reversed(options):
            _extend(route, choices, self.measure, best)
        follow(self.behind, [(route, behind, best)])
        return route


def follow(behind: Side, wanted: Sequence[tuple[Route, int, float]]) -> None:
    """Complete routes, given the hops that each has left and its score, along the layers that spread from the end."""
    join = behind.measure.join
    for left in range(max((hops for _, hops, _ in wanted), default=0), 0, -1):
        walking = [(route, score) for route, hops, score in wanted if hops >= left]
        arrivals = behind.arrivals(left, {route.nodes[-1] for route, _ in walking})
        options = _by_node(
            (node, NextHop(edge, origin, weight * through, join(weight * through, score)))
            for node, edge, weight, origin, score, through in arrivals
        )
        for route, score in walking:
            _extend(route, options, behind.measure, score)


def _by_node(ways: Iterable[tuple[int, NextHop]]) -> dict[int, list[NextHop]]:
    """Each node's ways, oldest edge first, keeping only those that are better than all before them."""
    options: dict[int, list[NextHop]] = {}
    for node, way in sorted(ways):
        kept = options.setdefault(node, [])
        if not kept or way.onward > kept[-1].onward:
            kept.append(way)
    return options


def _extend(route: Route, options: dict[int, list[NextHop]], measure: Measure, score: float) -> None:
    """Take the oldest edge that still leads to the score."""
    so_far, least, join = route.scores[-1], measure.floor(score), measure.join
    ways = options.get(route.nodes[-1])
    if not ways:
        raise Moved  # On a shared database, another server can delete an edge between two steps.
    way = next((way for way in ways if join(so_far, way.onward) >= least), ways[-1])
    route.nodes.append(way.node)
    route.edges.append(way.edge)
    route.scores.append(join(so_far, way.weight))
