"""What the searches ask of an engine. Cypher and the projection each answer it in their own way."""

from collections.abc import Callable, Hashable, Sequence
from typing import Any, NamedTuple, Protocol

import numpy as np
from numpy.typing import NDArray

from kgraph.algorithms.definitions import Algorithm
from kgraph.algorithms.scope import Scope
from kgraph.model import SECONDS_PER_DAY

#: Nodes as the engine numbers them.
Nodes = NDArray[np.int64]
Scores = NDArray[np.float64]

DAMPING = 0.85
#: Ranks are kept until some edge has faded by this share.
_DRIFT = 1e-6


class Layer(NamedTuple):
    """A score for each of some nodes, which are in rising order."""

    nodes: Nodes
    scores: Scores
    #: What an engine keeps of the step that led here, to answer `arrivals` from.
    trail: Any = None

    def where(self, kept: NDArray[np.bool_] | Nodes) -> "Layer":
        return Layer(self.nodes[kept], self.scores[kept])

    def find(self, nodes: Nodes) -> tuple[Nodes, Nodes]:
        """For those of `nodes` that are here: their places among `nodes`, and their places here."""
        if not len(self.nodes):
            return nodes[:0], nodes[:0]
        places = self.nodes.searchsorted(nodes)
        (found,) = (self.nodes.take(places, mode="clip") == nodes).nonzero()
        return found, places[found]

    def shared(self, other: "Layer") -> tuple[Nodes, Nodes]:
        """The places here and there of the nodes that both have."""
        if len(self.nodes) <= len(other.nodes):
            return other.find(self.nodes)
        there, here = self.find(other.nodes)
        return here, there


class Arrivals(NamedTuple):
    """The edges that a step crossed to reach `node`, each from an `origin` that had the `score`."""

    node: Nodes
    #: The number of its id.
    edge: NDArray[np.int64]
    weight: Scores
    origin: Nodes
    score: Scores


class Standing(NamedTuple):
    """Each node's PageRank over the highest, which holds from `at` until before `until`."""

    of: Callable[[Nodes], Scores]
    at: int
    until: int
    #: False for an estimate, which is as near the limit but whose last digits depend on earlier writes.
    exact: bool = True


class Walk(Protocol):
    """A random walk over all the nodes of a scope."""

    nodes: Nodes

    def advance(self, ranks: Scores, restart: Scores) -> Scores:
        """One round of PageRank."""


class Engine(Protocol):
    """The graph, kept still. The methods named after files of `cypher/` compute what those say."""

    @property
    def version(self) -> Hashable:
        """Differs whenever the edges or the numbering of the nodes do."""

    def nodes_of(self, numbers: Sequence[int]) -> Nodes:
        """This engine's nodes for the numbers of memory ids."""

    def numbers_of(self, nodes: Nodes) -> NDArray[np.int64]: ...

    def cost(self, scope: Scope, nodes: Nodes) -> int:
        """Grows with the work that a step from these nodes would take."""

    def step(self, scope: Scope, algorithm: Algorithm, frontier: Layer, through: Scores | float) -> Layer: ...

    def arrivals(
        self, scope: Scope, algorithm: Algorithm, before: Layer, after: Layer, nodes: list[int]
    ) -> Arrivals:
        """How the step from one layer to the next reached these nodes."""

    def neighbours(self, scope: Scope, nodes: Nodes) -> tuple[Nodes, Nodes]:
        """The near and the far end of each edge that can be followed from these nodes."""

    def relations(self, scope: Scope, nodes: Nodes) -> dict[str, int]:
        """How many of those edges each relation has."""

    def meet(self, algorithm: Algorithm, ahead: Scores, through: Scores | float, behind: Scores) -> float: ...

    def walk(self, scope: Scope) -> Walk: ...

    def drift(self, at: int) -> tuple[float, int]: ...

    def estimate(self, scope: Scope) -> Standing | None:
        """PageRank along the arrows, if the engine has a quicker way to it than `walk`."""


def holds_until(scope: Scope, decay: float, change: int) -> int:
    """When ranks go out of date, given the `drift` at the scope's time."""
    # With a least strength, the slightest fading can drop an edge altogether.
    lasts = 0 if scope.min_strength and decay else _DRIFT / max(decay, 1e-12) * SECONDS_PER_DAY * 1e6
    return min(change, scope.at + 1 + int(lasts))


def absent(nodes: Nodes, known: Nodes) -> NDArray[np.bool_]:
    """Which of the nodes are not among the known, which must rise. Several times faster than `np.isin`."""
    if not len(known):
        return np.ones(len(nodes), np.bool_)
    return np.not_equal(known.take(known.searchsorted(nodes), mode="clip"), nodes)


def shares(totals: Scores) -> Scores:
    """What one unit of strength carries of a node's rank. A total too small to divide by is no way out."""
    return np.divide(1.0, totals, out=np.zeros(len(totals)), where=totals > 1e-300)
