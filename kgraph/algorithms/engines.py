"""Which engine answers a question. NumPy and the engines load only when one is asked."""

from __future__ import annotations

import functools
from collections.abc import Callable, Hashable, Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import TYPE_CHECKING, Any, TypeVar, get_args

from kgraph.algorithms.definitions import EngineName
from kgraph.memories import fields
from kgraph.model import number
from kgraph.store import witnesses
from kgraph.store.database import Backend
from kgraph.store.outline import Outline
from kgraph.store.store import Store
from kgraph.store.worker import Worker

if TYPE_CHECKING:
    from kgraph.algorithms.memory_cache import MemoryCache
    from kgraph.algorithms.pagerank import Standings
    from kgraph.algorithms.projection import Projection
    from kgraph.algorithms.scope import Question
    from kgraph.algorithms.solver import Solver

ENGINES = get_args(EngineName)
_LOAD_DELAY = 0.1
_ANSWERS_KEPT = 4
T = TypeVar("T")


class Engines:
    """The graph database, and what is cached of it: the projection, the ranks, the trusted edges and slow answers."""

    def __init__(self, store: Store, database: Backend) -> None:
        self.store, self.database = store, database
        self.outline = Outline(store)
        self.memory_cache = store.follower("memories", _memory_cache)
        self._projection = store.follower("projection", self._project)
        self._trusted = (-1, frozenset[int]())
        self._answers: dict[Hashable, Any] = {}
        self._worker = Worker("projection", self._projection.current, delay=_LOAD_DELAY)
        store.on_commit(lambda _: self._keep_current())

    def _keep_current(self) -> None:
        self._answers = {}
        if self._projection.loaded and self.database.at_hand:
            self._worker.wake()

    @functools.cached_property
    def _standings(self) -> Standings:
        from kgraph.algorithms.pagerank import Standings

        return Standings()

    def _project(self, _: Path | None) -> Projection:
        from kgraph.algorithms.projection import Projection

        # A follower starts from the catalogue's position, which runs ahead while an import is being published.
        if self.database.at_hand:
            return Projection(lambda: self.database.reading(self.store.catalog_follower.position))
        return Projection(None)

    def trusted_edges(self) -> frozenset[int]:
        """The numbers of the edges that a trusted witness has signed as they are now."""
        position, edges = self._trusted
        if position != self.store.acknowledged:
            position = self.store.acknowledged
            edges = frozenset(map(number, witnesses.trusted_edges(self.store.catalog)))
            self._trusted = (position, edges)
        return edges

    def remember(self, question: Hashable, work: Callable[[], T]) -> T:
        """The answer to a question that reads no clock, kept until the store changes."""
        key, kept = (self.store.acknowledged, question), self._answers
        if key not in kept:
            answer = work()
            kept = self._answers = dict([*self._answers.items()][1 - _ANSWERS_KEPT :]) | {key: answer}
        remembered: T = kept[key]
        return remembered

    def warm(self) -> None:
        """Start loading the projection, so that the first question need not wait for it."""
        if self.database.at_hand:
            self._worker.wake()

    def _choose(self, whole_graph: bool) -> str:
        """Cypher answers while the projection loads, unless loading it is the lesser work."""
        if self._projection.loaded or whole_graph or not self.database.at_hand:
            return "projection"
        self._worker.wake()
        return "cypher"

    @contextmanager
    def solving(self, question: Question, engine: str, *, ranks: bool = False) -> Iterator[Solver]:
        """With `ranks`, the answer needs a PageRank of the whole graph."""
        from kgraph.algorithms.cypher_engine import CypherEngine
        from kgraph.algorithms.projection_engine import ProjectionEngine
        from kgraph.algorithms.projection_side import ProjectionSide
        from kgraph.algorithms.solver import Solver

        engine = fields.choice(engine, "engine", ENGINES)
        if (self._choose(ranks) if engine == "auto" else engine) == "projection":
            with self._projection.reading() as projection:
                arrays = ProjectionEngine(projection)
                yield Solver(arrays, question, self._standings, functools.partial(ProjectionSide, arrays))
                arrays.close()
        else:
            version = self.store.acknowledged
            with self.database.reading() as reader:
                yield Solver(CypherEngine(reader, version), question, self._standings)

    def close(self) -> None:
        self._worker.close()


def _memory_cache(_: Path | None) -> MemoryCache:
    from kgraph.algorithms.memory_cache import MemoryCache

    return MemoryCache()
