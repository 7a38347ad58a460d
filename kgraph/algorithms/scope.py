"""The part of the graph that a question is about."""

from collections.abc import Sequence
from datetime import datetime
from typing import NamedTuple

from kgraph.clock import from_micros
from kgraph.model import Memory
from kgraph.store.database import ALWAYS

MAX_HOPS = 32
_OPPOSITE = {"out": "in", "in": "out", "both": "both"}


class Scope(NamedTuple):
    """Which edges count. The fields are the parameters of cypher/*/step.cypher, which describes them."""

    at: int
    since: int = ALWAYS
    min_strength: float = 0.0
    relations: frozenset[str] = frozenset()
    direction: str = "out"
    reversed: frozenset[str] = frozenset()
    edges: frozenset[int] = frozenset()
    keeping: bool = False
    without: frozenset[int] = frozenset()

    @property
    def time(self) -> datetime:
        return from_micros(self.at)

    def turned(self) -> "Scope":
        """The same edges, walked the other way."""
        return self._replace(direction=_OPPOSITE[self.direction])

    def leaving_out(self, nodes: Sequence[int], edges: Sequence[int]) -> "Scope":
        kept = self.edges.difference(edges) if self.keeping else self.edges.union(edges)
        return self._replace(without=self.without.union(nodes), edges=kept)


class Question(NamedTuple):
    """A question's scope, and the wider ones that its answer is checked against."""

    scope: Scope
    #: The edges whose PageRank highest-impact goes by.
    ranked: Scope
    #: Every explaining edge that holds at the time, from effect to cause, whatever the other options say.
    explaining: Scope
    #: The edges that the scope would follow but for their relation.
    passed: list[Scope]
    #: The memories that the question is about.
    subjects: list[Memory]
