"""The edges of the projection that a scope crosses in one direction, and what each weighs."""

import functools

import numpy as np
from numpy.typing import NDArray

from kgraph.algorithms.engine import Nodes, Scores, absent
from kgraph.algorithms.projection import CONFIDENCE, DECAY, FROM, REINFORCED, TO, Places, Projection
from kgraph.algorithms.scope import Scope
from kgraph.model import SECONDS_PER_DAY
from kgraph.store.database import ALWAYS

Mask = NDArray[np.bool_]
#: Of some edges: the place of each one's near end among some nodes, its far end, its own place and its weight.
Crossed = tuple[Nodes, Nodes, Places, Scores]
_DAYS_PER_MICROSECOND = 1e-6 / SECONDS_PER_DAY


class Arcs:
    """The edges of some relations, along their arrows or against them.

    `listed` and `left_out` are the scope's edges and the nodes that it does without, each in rising order.
    """

    def __init__(
        self,
        graph: Projection,
        scope: Scope,
        relations: frozenset[str],
        listed: Nodes,
        left_out: Nodes,
        *,
        forwards: bool,
    ) -> None:
        self._graph, self._scope, self._at = graph, scope, float(scope.at)
        self._listed, self._left_out = listed, left_out
        self.adjacency = graph.outgoing if forwards else graph.incoming
        self.near, self.far = (graph.sources, graph.targets) if forwards else (graph.targets, graph.sources)
        #: Which relations may be crossed, by code; None for all.
        self._relations = None
        if not relations.issuperset(graph.relation_codes):
            self._relations = np.array([each in relations for each in graph.relation_codes])

    def _strength(self, facts: Scores) -> Scores:
        """`model.decayed`, in fewer passes over the arrays."""
        exponent = facts[:, REINFORCED] - self._at
        if self._at < self._graph.latest_reinforced:
            np.minimum(exponent, 0.0, out=exponent)
        exponent *= _DAYS_PER_MICROSECOND
        exponent *= facts[:, DECAY]
        strength: Scores = np.exp(exponent, out=exponent)
        strength *= facts[:, CONFIDENCE]
        return strength

    def weigh(self, by: str, places: Places | slice) -> tuple[Scores, Mask | None]:
        """These edges' weights, as `Algorithm.weight` names them, and which may be crossed; None if all may."""
        graph, scope, at = self._graph, self._scope, self._at
        facts = graph.facts[places] if isinstance(places, slice) else graph.facts.take(places, 0)
        weight = facts[:, REINFORCED if by == "time" else CONFIDENCE]
        if by == "strength":
            weight = self._strength(facts)
        tests = []
        if scope.min_strength:
            tests.append((weight if by == "strength" else self._strength(facts)) >= scope.min_strength)
        if at < graph.latest_start:
            tests.append(facts[:, FROM] <= at)
        if at >= graph.earliest_end:
            tests.append(at < facts[:, TO])
        if self._relations is not None:
            tests.append(self._relations.take(graph.relations[places]))
        if scope.since != ALWAYS:
            tests.append(facts[:, REINFORCED] >= scope.since)
        if scope.edges or scope.keeping:
            unlisted = absent(graph.edges[places], self._listed)
            tests.append(~unlisted if scope.keeping else unlisted)
        if scope.without:
            tests.append(absent(self.far[places], self._left_out))
        return weight, functools.reduce(np.logical_and, tests) if tests else None

    def leaving(self, places: Places | slice) -> tuple[Scores, Mask | None]:
        """`weigh` by strength, for edges whose near end may be a node that the scope leaves out."""
        weight, open_ = self.weigh("strength", places)
        if open_ is not None and self._scope.without:
            open_ &= absent(self.near[places], self._left_out)
        return weight, open_

    def cross(self, by: str, nodes: Nodes, towards: Scores | None = None) -> Crossed:
        """The edges that can be crossed from these nodes; with `towards`, only those to a node that it scores."""
        owners, ends, places = self.adjacency.gather(nodes)
        if towards is not None:
            (kept,) = (towards.take(ends) > -np.inf).nonzero()
            owners, ends, places = owners.take(kept), ends.take(kept), places.take(kept)
        weight, open_ = self.weigh(by, places)
        if open_ is None or np.count_nonzero(open_) == len(open_):
            return owners, ends, places, weight
        return owners[open_], ends[open_], places[open_], weight[open_]
