"""The engine that runs the files of `cypher/` in the database, and only carries rows between them."""

from collections import Counter
from collections.abc import Hashable, Sequence
from typing import Any

import numpy as np
from numpy.typing import NDArray

from kgraph.algorithms.definitions import HIGHEST_CONFIDENCE, PAGERANK, Algorithm
from kgraph.algorithms.engine import DAMPING, Arrivals, Layer, Nodes, Scores, shares
from kgraph.algorithms.scope import Scope
from kgraph.store.database import NEVER, Columns, Reader


def _parameters(scope: Scope, algorithm: Algorithm) -> dict[str, Any]:
    given = {**scope._asdict(), "excluding": False, "algorithm": algorithm.name}
    return {name: sorted(each) if isinstance(each, frozenset) else each for name, each in given.items()}


def _layer(nodes: NDArray[Any], scores: NDArray[Any]) -> Layer:
    order = nodes.argsort()
    return Layer(nodes[order].astype(np.int64), scores[order].astype(np.float64))


class CypherEngine:
    """See `Engine`. Its nodes are the numbers of the ids."""

    def __init__(self, reader: Reader, version: Hashable) -> None:
        self.reader, self.version = reader, version

    def nodes_of(self, numbers: Sequence[int]) -> Nodes:
        return np.array(numbers, np.int64)

    def numbers_of(self, nodes: Nodes) -> NDArray[np.int64]:
        return nodes

    def cost(self, scope: Scope, nodes: Nodes) -> int:
        return len(nodes)

    def step(self, scope: Scope, algorithm: Algorithm, frontier: Layer, through: Scores | float) -> Layer:
        rows: Columns = {"node": frontier.nodes, "score": frontier.scores}
        rows["through"] = np.full(len(frontier.nodes), through)
        found = self.reader.run("step", _parameters(scope, algorithm), rows)
        return _layer(found["neighbour"], found["score"])

    def _links(self, scope: Scope, algorithm: Algorithm, nodes: Nodes) -> Columns:
        return self.reader.run("links", _parameters(scope, algorithm), {"node": nodes})

    def arrivals(
        self, scope: Scope, algorithm: Algorithm, before: Layer, after: Layer, nodes: list[int]
    ) -> Arrivals:
        links = self._links(scope.turned(), algorithm, np.array(nodes, np.int64))
        found, there = before.find(links["neighbour"])
        node, edge, weight, origin = (links[name][found] for name in ("node", "edge", "weight", "neighbour"))
        return Arrivals(node, edge, weight, origin, before.scores[there])

    def neighbours(self, scope: Scope, nodes: Nodes) -> tuple[Nodes, Nodes]:
        links = self._links(scope, HIGHEST_CONFIDENCE, nodes)
        return links["node"], links["neighbour"]

    def relations(self, scope: Scope, nodes: Nodes) -> dict[str, int]:
        links = self._links(scope, HIGHEST_CONFIDENCE, nodes)
        return Counter(dict(zip(links["edge"].tolist(), links["relation"].tolist(), strict=True)).values())

    def meet(self, algorithm: Algorithm, ahead: Scores, through: Scores | float, behind: Scores) -> float:
        rows = {"ahead": ahead, "through": np.full(len(ahead), through), "behind": behind}
        return float(self.reader.run("meet", {"algorithm": algorithm.name}, rows)["score"][0])

    def walk(self, scope: Scope) -> "CypherWalk":
        return CypherWalk(self, scope)

    def drift(self, at: int) -> tuple[float, int]:
        found = self.reader.run("drift", {"at": at})
        return (float(found["decay"][0]), int(found["change_us"][0])) if len(found["decay"]) else (0.0, NEVER)

    def estimate(self, scope: Scope) -> None:
        return None


class CypherWalk:
    def __init__(self, engine: CypherEngine, scope: Scope) -> None:
        self._engine, self._scope = engine, scope
        self.nodes = np.setdiff1d(engine.reader.run("nodes", {})["node"], engine.nodes_of([*scope.without]))
        # A step backwards from every node brings each one the total strength of its ways out.
        self._shares = shares(self._spread(scope.turned(), np.ones(len(self.nodes)), 1.0))

    def _spread(self, scope: Scope, scores: Scores, through: Scores | float) -> Scores:
        arrived = np.zeros(len(self.nodes))
        if len(self.nodes):
            layer = self._engine.step(scope, PAGERANK, Layer(self.nodes, scores), through)
            there, here = Layer(self.nodes, scores).find(layer.nodes)
            arrived[here] = layer.scores[there]
        return arrived

    def advance(self, ranks: Scores, restart: Scores) -> Scores:
        inflow = self._spread(self._scope, ranks, self._shares)
        rows: Columns = {"node": self.nodes, "inflow": inflow, "restart": restart}
        found = self._engine.reader.run("pagerank", {"damping": DAMPING}, rows)
        return _layer(found["node"], found["rank"]).scores
