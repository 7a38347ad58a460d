"""The algorithms, from the numbers of ids to the numbers of ids, on either engine."""

import functools
import heapq
import math
from collections import Counter
from collections.abc import Iterator, Sequence
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from kgraph.algorithms import influence
from kgraph.algorithms.definitions import (
    HIGHEST_CONFIDENCE,
    INFLUENCE,
    LEAST_DECAYED,
    SHORTEST_PATH,
    Algorithm,
)
from kgraph.algorithms.engine import Engine, Layer, Nodes, Scores, Standing, absent
from kgraph.algorithms.pagerank import Standings, pagerank
from kgraph.algorithms.scope import MAX_HOPS, Question
from kgraph.algorithms.search import Between, Measure, Route, Side, SideMaker, follow
from kgraph.store.views import Moved

#: Without a depth, a question goes all the way if that reaches no more than so many nodes, and else this far.
AFFORDABLE, LEAST_DEPTH = 2_000, 3
#: Counting what lies beyond a depth steps from this many nodes first, and then from twice as many each time.
_BATCH = 200
#: A path is chosen by estimated ranks only if it would still be chosen were each rank wrong by this share.
_DOUBT = 2e-4


class Found(NamedTuple):
    """A chain that has yet to be filled in."""

    nodes: list[int]
    edges: list[int]
    score: float
    #: Whether no explaining edge leads into its first node.
    unexplained: bool = False
    cut: bool = False


class Paths(NamedTuple):
    found: list[Found]
    #: The hops of a longer path that would be among them.
    hops: int | None
    #: If none was found, the fewest hops in the other direction.
    hops_back: int | None
    passed: Counter[str]


class Omitted(NamedTuple):
    """What an answer left out."""

    #: How many results it has before any limit.
    total: int
    depth: int
    #: How many more lie beyond the depth, and whether that is all of them.
    beyond: int
    counted: bool
    #: The edges that were met and not followed, by relation.
    passed: Counter[str]


class Influence(NamedTuple):
    number: int
    score: float
    #: The part of the score that walks of each number of hops bring.
    parts: list[tuple[int, float]]


class Reach(NamedTuple):
    """The nodes within reach of one, each with the score and the hops of its best chain."""

    side: Side
    depth: int
    best: Layer
    hops: NDArray[np.int64]
    #: The numbers of some memories that are out of reach only for the depth, and whether that is all of them.
    beyond: list[int]
    counted: bool


def _comparable(algorithm: Algorithm, scores: Scores) -> Scores:
    """Scores to sort by, in which products that differ only by rounding are equal."""
    if algorithm.bottleneck:
        return scores
    fractions, exponents = np.frexp(scores)
    return np.asarray(np.ldexp(np.round(fractions * 2.0**38), exponents - 38))


def _best_reached(side: Side) -> tuple[Layer, NDArray[np.int64]]:
    """The score and the hops of the best chain to each node that a side has reached."""
    nodes, measure = side.reached(), side.measure
    scores, hops = np.full(len(nodes), -np.inf), np.zeros(len(nodes), np.int64)
    for count, layer in enumerate(side.layers[1:], 1):
        places = nodes.searchsorted(layer.nodes)
        better = measure.floor(layer.scores) > scores[places]
        if measure.algorithm.fewest_hops:
            better = hops[places] == 0
        scores[places[better]], hops[places[better]] = layer.scores[better], count
    others = nodes != side.layers[0].nodes[0]
    return Layer(nodes, scores).where(others), hops[others]


class Solver:
    def __init__(
        self, engine: Engine, question: Question, standings: Standings, side: SideMaker | None = None
    ) -> None:
        self.engine, self.question, self._standings = engine, question, standings
        self.scope = question.scope
        self._side = side or functools.partial(Side, engine)

    def node(self, number: int) -> int:
        return int(self.engine.nodes_of([number])[0])

    def _measure(self, algorithm: Algorithm) -> Measure:
        """What picks the chain."""
        if algorithm.ranked:
            return Measure(algorithm, self._standings.get(self.engine, self.question.ranked).of)
        return Measure(LEAST_DECAYED if algorithm.summed else algorithm)

    def _passed(self, nodes: Nodes, *, backwards: bool = False) -> Counter[str]:
        passed: Counter[str] = Counter()
        for scope in self.question.passed:
            passed.update(self.engine.relations(scope.turned() if backwards else scope, nodes))
        return passed

    def _beyond(self, side: Side) -> tuple[list[int], bool]:
        """Memories that a side would go on to reach, and whether they are all. It finds one if there is any."""
        waiting, seen, found = side.frontier.nodes, side.reached(), np.zeros(0, np.int64)
        steps = 0
        while len(waiting) and len(found) <= AFFORDABLE and not (len(found) and steps >= MAX_HOPS):
            batch = _BATCH << steps
            if len(waiting) > batch:  # So that the engines count alike.
                waiting = waiting[self.engine.numbers_of(waiting).argsort()]
            nodes = np.sort(waiting[:batch])
            layer = self.engine.step(side.scope, HIGHEST_CONFIDENCE, Layer(nodes, np.ones(len(nodes))), 1.0)
            new = layer.nodes[absent(layer.nodes, seen)]
            seen, found, waiting = (np.concatenate([each, new]) for each in (seen, found, waiting[batch:]))
            seen.sort()
            steps += 1
        return self.engine.numbers_of(found).tolist(), not len(waiting)

    def _explore(self, side: Side, depth: int | None) -> tuple[int, list[int], bool]:
        """Spread a side to the depth, or as far as is affordable. Gives the depth taken, and what lies beyond it."""
        side.spread(depth or LEAST_DEPTH)
        beyond, counted = self._beyond(side)
        if depth or len(side.reached()) - 1 + len(beyond) > AFFORDABLE:
            return depth or LEAST_DEPTH, beyond, counted
        if not beyond and side.measure.algorithm.summed:  # Only walks to further nodes would be added.
            return MAX_HOPS, beyond, counted
        side.spread_further(MAX_HOPS)
        return MAX_HOPS, *self._beyond(side)

    def _found(self, route: Route, score: float | None, **marks: bool) -> Found:
        numbers = self.engine.numbers_of(np.array(route.nodes, np.int64)).tolist()
        return Found(numbers, route.edges, route.scores[-1] if score is None else score, **marks)

    def paths(self, source: int, target: int, algorithm: Algorithm, max_hops: int, k: int) -> Paths:
        start, end = self.engine.nodes_of([source, target]).tolist()
        if start == end:
            return Paths([Found([source], [], 1.0)], None, None, Counter())
        if algorithm.ranked and k == 1:
            standing = self._standings.get(self.engine, self.question.ranked, exact=False)
            if not standing.exact and (paths := self._undoubted(start, end, algorithm, standing, max_hops)):
                return paths
        measure = self._measure(algorithm)
        search = Between.of(self._side, self.scope, measure, start, end)
        if (first := search.best(max_hops)) is None:
            return self._no_path(search, start, end, max_hops)
        searches = [search]
        routes = self._next_best(first, searches, max_hops, k)
        total = influence.between(self.engine, self.scope, start, end, max_hops) if algorithm.summed else None
        least = routes[-1].scores[-1] if len(routes) == k else -math.inf
        nodes = np.array([*{node for route in routes for node in route.nodes}], np.int64)
        longer = (search.longer(MAX_HOPS, least) for search in searches)
        found = [self._found(route, total) for route in routes]
        return Paths(found, next(filter(None, longer), None), None, self._passed(nodes))

    def _no_path(self, search: Between, start: int, end: int, max_hops: int) -> Paths:
        back = Between.of(self._side, self.scope, Measure(SHORTEST_PATH), end, start)
        hops_back = None if self.scope.direction == "both" else back.longer(MAX_HOPS)
        return Paths([], search.longer(MAX_HOPS), hops_back, self._passed_around(start, end, max_hops))

    def _undoubted(
        self, start: int, end: int, algorithm: Algorithm, standing: Standing, max_hops: int
    ) -> Paths | None:
        """The best path by estimated ranks; None if a tie, or nearly one, leaves it or its notice in doubt.

        A second search takes the errors to be all against it: its own nodes rank lower, and all others higher.
        """
        search = Between.of(self._side, self.scope, Measure(algorithm, standing.of), start, end)
        route = search.best(max_hops)
        if route is None:
            return self._no_path(search, start, end, max_hops)
        hops = search.longer(MAX_HOPS, route.scores[-1] * (1 + _DOUBT) ** (2 * MAX_HOPS))
        own = np.sort(route.nodes)

        def unfavourable(nodes: Nodes) -> Scores:
            errors = np.where(absent(nodes, own), 1 + _DOUBT, 1 - _DOUBT)
            return np.minimum(standing.of(nodes) * errors, 1.0)

        check = Between.of(self._side, self.scope, Measure(algorithm, unfavourable), start, end)
        rival = check.best(max_hops)
        if not rival or rival.edges != route.edges or check.longer(MAX_HOPS) != hops:
            return None
        return Paths([self._found(route, None)], hops, None, self._passed(own))

    def _passed_around(self, start: int, end: int, max_hops: int) -> Counter[str]:
        """What a search from both ends passes over, until either has nowhere left to go."""
        if not self.question.passed:
            return Counter()
        ways = ((self.scope, start), (self.scope.turned(), end))
        sides = [Side(self.engine, scope, Measure(SHORTEST_PATH), node) for scope, node in ways]
        for _ in range(max_hops):
            smaller = min(sides, key=lambda side: len(side.frontier.nodes))
            smaller.spread(smaller.hops + 1)
        return self._passed(np.union1d(*(side.reached() for side in sides)))

    def _next_best(self, first: Route, searches: list[Between], max_hops: int, k: int) -> list[Route]:
        """Yen's algorithm: each next path leaves one already found at some node, by an edge not yet tried there.

        It adds each search that it makes to `searches`.
        """
        routes, fork, measure = [first], 0, searches[0].measure
        waiting: list[tuple[tuple[float, ...], list[int], int, Route]] = []
        while len(routes) < k:
            for place, route in self._detours(routes, fork, searches, max_hops):
                score, hops = route.scores[-1], len(route.edges)
                score = float(_comparable(measure.algorithm, np.array(score)))
                order = (hops, -score) if measure.algorithm.fewest_hops else (-score, hops)
                heapq.heappush(waiting, (order, route.edges, place, route))
            if not waiting:
                break
            _, _, fork, route = heapq.heappop(waiting)
            routes.append(route)
        return routes

    def _detours(
        self, routes: Sequence[Route], fork: int, searches: list[Between], max_hops: int
    ) -> Iterator[tuple[int, Route]]:
        last, measure = routes[-1], searches[0].measure
        numbers = self._found(last, None).nodes
        for place in range(fork, len(last.edges)):
            tried = [each.edges[place] for each in routes if each.edges[:place] == last.edges[:place]]
            scope = self.scope.leaving_out(numbers[:place], tried)
            search = Between.of(self._side, scope, measure, last.nodes[place], last.nodes[-1])
            search.resume(place, last.scores[place])
            searches.append(search)
            if rest := search.best(max_hops):
                nodes, scores = last.nodes[:place] + rest.nodes, last.scores[:place] + rest.scores
                yield place, Route(nodes, scores, last.edges[:place] + rest.edges)

    def causes(self, effect: int, algorithm: Algorithm, depth: int | None) -> Reach:
        measure, end = self._measure(algorithm), self.node(effect)
        side = Side(self.engine, self.scope.turned(), measure, end)
        if algorithm.summed:  # Its scores would grow with the depth.
            depth = depth or LEAST_DEPTH
        depth, beyond, counted = self._explore(side, depth)
        return Reach(side, depth, *_best_reached(side), beyond, counted)

    def scores(self, reach: Reach, algorithm: Algorithm, wanted: Nodes, limit: int | None = None) -> Scores:
        """The scores of the causes at these places. Those that cannot be among the first `limit` may be too high."""
        if not algorithm.summed or not len(wanted):
            return reach.best.scores[wanted]
        end, nodes = int(reach.side.layers[0].nodes[0]), reach.best.nodes[wanted]
        walks = influence.Walks(self.engine, self.scope.turned(), end, None)
        walks.spread(reach.depth)
        totals = walks.totals()
        scores = totals.scores[totals.nodes.searchsorted(nodes)]
        # These sums include walks that return to their cause. Such a cause is in layers at least two hops apart.
        seen = np.array([np.isin(nodes, layer.nodes) for layer in walks.layers[1:]])
        doubtful = len(seen) - 1 - seen[::-1].argmax(axis=0) - seen.argmax(axis=0) >= 2
        exact: list[float] = []
        for place in np.argsort(-scores).tolist() if doubtful.any() else ():
            if exact and len(exact) == limit and scores[place] < exact[0] * (1 - 1e-9) - 1e-300:
                break
            if doubtful[place]:
                scores[place] = influence.between(
                    self.engine, self.scope, int(nodes[place]), end, reach.depth
                )
            (heapq.heappushpop if len(exact) == limit else heapq.heappush)(exact, scores[place])
        return scores

    def order(
        self, algorithm: Algorithm, nodes: Nodes, scores: Scores, hops: NDArray[np.int64] | None = None
    ) -> Nodes:
        """The places of the nodes, best first; then by fewest hops, then oldest first."""
        numbers, scores = self.engine.numbers_of(nodes), -_comparable(algorithm, scores)
        if hops is None:
            return np.lexsort((numbers, scores))
        return np.lexsort((numbers, scores, hops) if algorithm.fewest_hops else (numbers, hops, scores))

    def chains(self, reach: Reach, places: Nodes, scores: Scores) -> list[Found]:
        """The best chains of the causes at these places."""
        starts, unit = reach.best.where(places), reach.side.measure.unit
        routes = [Route([node], [unit]) for node in starts.nodes.tolist()]
        if not routes:
            return []
        hops = reach.hops[places].tolist()
        follow(reach.side, list(zip(routes, hops, starts.scores.tolist(), strict=True)))
        near, far = self.engine.neighbours(self.question.explaining, starts.nodes)
        explained, cut = set(near.tolist()), set()
        if reach.beyond:
            if reach.side.scope != self.question.explaining:
                near, far = self.engine.neighbours(reach.side.scope, starts.nodes)
            cut = set(near[absent(far, reach.side.reached())].tolist())
        return [
            self._found(route, score, unexplained=route.nodes[0] not in explained, cut=route.nodes[0] in cut)
            for route, score in zip(routes, scores.tolist(), strict=True)
        ]

    def why(
        self, effect: int, algorithm: Algorithm, depth: int | None, limit: int | None, skipped: int = 0
    ) -> tuple[list[Found], Omitted]:
        reach = self.causes(effect, algorithm, depth)
        scores = self.scores(reach, algorithm, np.arange(len(reach.hops)), limit)
        places = self.order(algorithm, reach.best.nodes, scores, reach.hops)[skipped:limit]
        passed = self._passed(reach.side.reached(), backwards=True)
        omitted = Omitted(len(scores), reach.depth, len(reach.beyond), reach.counted, passed)
        return self.chains(reach, places, scores[places]), omitted

    def common_causes(
        self, effects: Sequence[int], algorithm: Algorithm, depth: int | None, limit: int | None
    ) -> tuple[list[tuple[Found, ...]], Omitted]:
        """For each cause its chain to each effect. Unless all are counted, those beyond need not be common."""
        reaches = [self.causes(effect, algorithm, depth) for effect in effects]
        nodes = functools.reduce(np.intersect1d, (reach.best.nodes for reach in reaches))
        places = [reach.best.nodes.searchsorted(nodes) for reach in reaches]
        scores = np.array([self.scores(r, algorithm, each) for r, each in zip(reaches, places, strict=True)])
        hops = np.sum([reach.hops[each] for reach, each in zip(reaches, places, strict=True)], axis=0)
        joint = scores.min(axis=0) if algorithm.bottleneck else scores.prod(axis=0)
        best = self.order(algorithm, nodes, joint, hops)[:limit]
        chains = [
            self.chains(r, each[best], row[best])
            for r, each, row in zip(reaches, places, scores, strict=True)
        ]
        counted = all(reach.counted for reach in reaches)
        if counted:
            whole = [{*self.engine.numbers_of(r.best.nodes).tolist(), *r.beyond} for r in reaches]
            beyond = len(set.intersection(*whole)) - len(nodes)
        else:
            beyond = len({each for reach in reaches for each in reach.beyond})
        explored = functools.reduce(np.union1d, (reach.side.reached() for reach in reaches))
        depth = min((reach.depth for reach in reaches if reach.beyond), default=0)
        omitted = Omitted(len(nodes), depth, beyond, counted, self._passed(explored, backwards=True))
        return list(zip(*chains, strict=True)), omitted

    def ranking(self, layer: Layer, hidden: Sequence[int], limit: int | None) -> tuple[Layer, Layer]:
        """The best of a layer in order, and all of it, without the memories of the hidden numbers."""
        if hidden:
            layer = layer.where(np.isin(self.engine.numbers_of(layer.nodes), hidden, invert=True))
        best = layer
        if limit and limit < len(layer.nodes):
            best = layer.where(layer.scores >= np.partition(layer.scores, -limit)[-limit] * (1 - 1e-9))
        return best.where(self.order(INFLUENCE, best.nodes, best.scores)[:limit]), layer

    def impact(
        self, cause: int, depth: int | None, hidden: Sequence[int], limit: int | None, skipped: int = 0
    ) -> tuple[list[Influence], Omitted]:
        start = self.node(cause)
        walks = influence.Walks(self.engine, self.scope, start, start)
        depth, further, counted = self._explore(walks, depth)
        best, everything = self.ranking(walks.totals(), hidden, limit)
        best = best.where(np.arange(len(best.nodes))[skipped:])
        numbers = self.engine.numbers_of(best.nodes).tolist()
        effects = [Influence(*each, []) for each in zip(numbers, best.scores.tolist(), strict=True)]
        for hops, layer in enumerate(walks.layers[1:], 1):
            found, there = layer.find(best.nodes)
            for place, score in zip(found.tolist(), layer.scores[there].tolist(), strict=True):
                effects[place].parts.append((hops, score))
        beyond = len(set(further).difference(hidden)) if hidden else len(further)
        passed = self._passed(walks.reached())
        return effects, Omitted(len(everything.nodes), depth, beyond, counted, passed)

    def chains_from(self, cause: int, effects: Sequence[int], depth: int) -> list[Found]:
        """The least decayed chain to each of the effects, within the depth."""
        if not effects:
            return []
        side = Side(self.engine, self.scope, Measure(LEAST_DECAYED), self.node(cause))
        side.spread(depth)
        best, hops = _best_reached(side)
        nodes = self.engine.nodes_of(effects)
        if absent(nodes, best.nodes).any():
            raise Moved
        places = best.nodes.searchsorted(nodes)
        routes = [Route([node], [1.0]) for node in nodes.tolist()]
        follow(side, list(zip(routes, hops[places].tolist(), best.scores[places].tolist(), strict=True)))
        explained, _ = self.engine.neighbours(self.question.explaining, side.layers[0].nodes)
        backwards = (self._found(route, None, unexplained=not len(explained)) for route in routes)
        return [each._replace(nodes=each.nodes[::-1], edges=each.edges[::-1]) for each in backwards]

    def unexplained(self, cause: int, effects: Sequence[int], depth: int) -> list[int]:
        """Those of the effects that no explaining edges lead to from the cause, within the depth."""
        explaining = self.scope.relations & self.question.explaining.relations
        if explaining == self.scope.relations:
            return []
        scope = self.scope._replace(relations=explaining)
        side = Side(self.engine, scope, Measure(SHORTEST_PATH), self.node(cause))
        side.spread(depth)
        reached = set(self.engine.numbers_of(side.reached()).tolist())
        return [each for each in effects if each not in reached]

    def ranks(
        self,
        favoured: Sequence[tuple[int, float]],
        iterations: int | None,
        hidden: Sequence[int],
        limit: int | None,
    ) -> tuple[NDArray[np.int64], Scores, int]:
        """The best numbers, their shares of the rank of all that is not hidden, and how many that is."""
        ranks = pagerank(self.engine, self.scope, favoured, iterations)
        best, everything = self.ranking(ranks, hidden, limit)
        scores = best.scores / everything.scores.sum()
        return self.engine.numbers_of(best.nodes), scores, len(everything.nodes)
