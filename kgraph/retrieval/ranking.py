"""The default ranking: keyword and vector scores are fused, then memories lend score to their neighbours.

A score is a sum of parts on fixed scales, so it means the same in every store and for every query.
"""

from datetime import datetime
from typing import NamedTuple

import numpy as np

from kgraph.index.columns import Floats, Mask, Rows, best
from kgraph.index.table import Scope
from kgraph.index.view import SearchView
from kgraph.model import Reason, strength
from kgraph.retrieval.links import links, other_end
from kgraph.store.store import Store

VECTOR, KEYWORD, EXACT_KEY = 0.5, 0.5, 0.5
#: Only what a memory scores above this, the level of chance, is lent.
CHANCE = 0.1
#: The shares lent to the next memory in a session, to the one before, and by the session's best to all of it.
FORWARD, BACKWARD, SESSION = 0.45, 0.25, 0.4
LINK = 0.5
#: Each entity without text that enters the results counts this much less than the one before.
ENTITY = 0.75
_DEPTH, _SESSION_SEEDS, _LINK_SEEDS, _ENTITY_SEEDS, _LINKS = 50, 20, 6, 4, 24


class Query(NamedTuple):
    """What is asked. `type` says which signals count."""

    text: str
    scope: Scope
    type: str = "hybrid"
    expand: bool = True
    superseded: bool = False


class Ranked(NamedTuple):
    """A hit before its memory is filled in. `coverage` is the share of the query's terms that it has."""

    id: str
    row: int
    score: float
    similarity: float | None
    coverage: float
    reasons: tuple[Reason, ...]


def rank(
    store: Store, view: SearchView, query: Query, vector: Floats | None, limit: int, now: datetime
) -> list[Ranked]:
    """The best memories, best first. The caller holds the view's lock."""
    allowed = view.within(query.scope, now)
    depth = max(_DEPTH, 2 * limit) if query.type == "hybrid" else limit
    while True:
        pool = _Pool(store, view, query, vector, allowed, now)
        exhausted = pool.gather(depth)
        if query.expand and query.type == "hybrid":
            pool.lend()
        found = pool.results(limit)
        if len(found) >= limit or exhausted:
            return found
        depth *= 4


class _Pool:
    """The candidates of one search, with the parts of their scores."""

    def __init__(
        self,
        store: Store,
        view: SearchView,
        query: Query,
        vector: Floats | None,
        allowed: Mask,
        now: datetime,
    ) -> None:
        self.store, self.view, self.query, self.vector, self.allowed, self.now = (
            store,
            view,
            query,
            vector,
            allowed,
            now,
        )
        self.columns = view.table.columns
        self.matches = (
            None if query.type == "semantic" and vector is not None else view.match(query.text, now)
        )
        self.rows: Rows = np.zeros(0, np.intp)
        self.similarity: Floats = np.zeros(0, np.float32)
        #: What each signal gives to each of `rows`.
        self.parts: dict[str, Floats] = {}
        #: For a signal that is lent: the lending row and the relation, by the row that receives.
        self.lenders: dict[str, dict[int, tuple[int, str]]] = {}
        self.named: list[int] = []

    def gather(self, depth: int) -> bool:
        """Take the best by each signal. Returns whether there are no more."""
        exhausted, found = True, []
        if self.vector is not None:
            self.rows, self.similarity = self.view.nearest(self.vector, depth, self.allowed)
            exhausted = len(self.rows) < depth
        if self.matches:
            scores = self.matches.scores
            rows = np.flatnonzero(scores > 0)
            entity = self.columns["placeholder"][rows]
            # Entities get places of their own, and lead to what they are linked to whatever the scope is.
            groups = [(rows[~entity & self.allowed[rows]], depth), (rows[entity & self.allowed[rows]], depth)]
            groups.append((rows[entity & self.view.visible(self.now)[rows]], _ENTITY_SEEDS))
            found = [group[best(scores[group], count)] for group, count in groups if len(group)]
            exhausted &= all(len(group) <= depth for group, _ in groups[:2])
            named = (
                self.view.table.row(each.id) for each in self.store.catalog.named(self.query.text.strip())
            )
            self.named = [row for row in named if row is not None and self.view.visible(self.now)[row]]
        self._admit(np.concatenate([*found, np.array(self.named, np.intp)]))
        return exhausted

    def _admit(self, rows: Rows) -> None:
        """Add candidates, and work out every candidate's own score."""
        new = np.array(sorted(set(rows.tolist()).difference(self.rows.tolist())), np.intp)
        self.rows = np.concatenate([self.rows, new])
        self.similarity = np.concatenate([self.similarity, self.view.similarity(self.vector, new)])
        if not self.matches:
            self.parts = {"vector": self.similarity}
            return
        keyword, unembedded = self.matches.scores[self.rows], np.isnan(self.similarity)
        self.parts = {
            "vector": VECTOR * np.fmax(self.similarity, 0),
            # Where there is no vector, the words have to speak for the meaning too.
            "keyword": keyword * np.where(unembedded, KEYWORD + VECTOR / 2, KEYWORD).astype(np.float32),
        }
        if self.named:
            self.parts["key"] = EXACT_KEY * np.isin(self.rows, self.named).astype(np.float32)

    def _total(self) -> Floats:
        return np.add.reduce(list(self.parts.values()))  # type: ignore[no-any-return]

    def lend(self) -> None:
        own = self._total()
        order = best(own, len(own))
        seeds, spare = self.rows[order], own[order] - CHANCE
        seeds, spare = seeds[spare > 0], spare[spare > 0]
        entity = self.columns["placeholder"][seeds]
        chosen = [*np.flatnonzero(~entity)[:_LINK_SEEDS], *np.flatnonzero(entity)[:_ENTITY_SEEDS]]
        linked = self._linked(seeds[chosen], spare[chosen])
        talking = seeds[~entity & (self.columns["session"][seeds] != 0)][:_SESSION_SEEDS]
        near = [np.array(list(linked), np.intp)]
        if len(talking):
            self.view.table.order_sessions()
            near += [self.columns[side][talking].astype(np.intp) for side in ("before", "after")]
        if len(rows := np.concatenate(near)):
            self._admit(rows[self.allowed[rows]])
        if len(talking):
            self._lend_in_sessions()
        if linked:
            self.parts["link"] = np.array([linked.get(row, 0) for row in self.rows.tolist()], np.float32)

    def _linked(self, seeds: Rows, spare: Floats) -> dict[int, float]:
        """What the strongest link gives to each neighbour of the seeds. A hub gives less to each."""
        given: dict[int, float] = {}
        lenders = self.lenders["link"] = {}
        for seed, memory, score in zip(
            seeds.tolist(), self.view.table.ids(seeds), spare.tolist(), strict=True
        ):
            edges = [
                e for e in links(self.store.catalog, memory, self.now, _LINKS) if e.relation != "supersedes"
            ]
            share = LINK * score / max(1, len(edges) / 4) ** 0.25
            for edge in edges:
                row, amount = self.view.table.row(other_end(edge, memory)), share * strength(edge, self.now)
                if row is not None and amount > given.get(row, 0):
                    given[row], lenders[row] = amount, (seed, edge.relation)
        return given

    def _lend_in_sessions(self) -> None:
        rows, columns = self.rows, self.columns
        talking = (columns["session"][rows] != 0) & ~columns["placeholder"][rows]
        spare = np.zeros(len(columns), np.float32)
        spare[rows] = np.maximum(self._total() - CHANCE, 0) * talking
        before, after = columns["before"][rows], columns["after"][rows]
        _, session = np.unique(columns["session"][rows], return_inverse=True)
        top = np.zeros(len(rows), np.float32)
        np.maximum.at(top, session, spare[rows])
        lent = FORWARD * spare[before] * (before != rows) + BACKWARD * spare[after] * (after != rows)
        self.parts["neighbour"] = lent * talking
        self.parts["session"] = SESSION * top[session] * talking

    def _hand_over(self) -> Mask:
        """Give each superseded candidate's score to its successor. Returns which candidates are superseded."""
        successions, heirs = self.store.catalog.successions, {}
        if successions and not self.query.superseded:
            for place, memory in enumerate(self.view.table.ids(self.rows)):
                if memory in successions and (successor := self.store.successor(memory, self.now)):
                    heirs[place] = self.view.table.row(successor.id)
        if heirs and self.matches:
            total, parts = self._total(), self.parts
            self._admit(np.array([row for row in heirs.values() if row is not None], np.intp))
            self.parts = {
                name: np.pad(part, (0, len(self.rows) - len(part))) for name, part in parts.items()
            } | self.parts
            own, gain = self._total(), np.zeros(len(self.rows), np.float32)
            places, lenders = {row: place for place, row in enumerate(self.rows.tolist())}, {}
            for place, row in heirs.items():
                if row is not None and (more := total[place] - own[places[row]]) > gain[places[row]]:
                    gain[places[row]], lenders[row] = more, (int(self.rows[place]), "supersedes")
            self.parts["successor"], self.lenders["successor"] = gain, lenders
        replaced = np.zeros(len(self.rows), bool)
        replaced[list(heirs)] = True
        return replaced

    def results(self, limit: int) -> list[Ranked]:
        shown = ~self._hand_over() & self.allowed[self.rows]
        total = self._total()
        entities = np.flatnonzero(shown & self.columns["placeholder"][self.rows])
        if len(entities) and self.matches and "entity" not in self.query.scope.kinds:
            entities = entities[best(total[entities], len(entities))]
            kept = np.maximum(ENTITY ** np.arange(1, len(entities) + 1), 0.25)
            self.parts["entity"] = np.zeros_like(total)
            self.parts["entity"][entities] = total[entities] * (kept - 1)
            total = self._total()
        # Ties go to the more similar, and then to the newer.
        order = np.lexsort([-self.columns["number"][self.rows], -np.nan_to_num(self.similarity), -total])
        return self._explained(order[shown[order]][:limit], total)

    def _explained(self, places: Rows, total: Floats) -> list[Ranked]:
        rows = self.rows[places]
        terms: list[list[str]] = [[] for _ in rows]
        coverage = np.zeros(len(rows))
        for term, share, having in self.matches.terms if self.matches else ():
            found = having[np.searchsorted(having, rows) % len(having)] == rows
            coverage += share * found
            for index in np.flatnonzero(found).tolist():
                terms[index].append(term)
        parts = {signal: part[places].tolist() for signal, part in self.parts.items()}
        ranked = []
        for index, (row, memory) in enumerate(zip(rows.tolist(), self.view.table.ids(rows), strict=True)):
            reasons = tuple(
                Reason(
                    signal,
                    part[index],
                    " ".join(terms[index]) if signal == "keyword" else self._lender(signal, row),
                )
                for signal, part in parts.items()
                if part[index]
            )
            similarity = float(self.similarity[places[index]])
            known = None if similarity != similarity else similarity
            ranked.append(
                Ranked(memory, row, float(total[places[index]]), known, float(coverage[index]), reasons)
            )
        return ranked

    def _lender(self, signal: str, row: int) -> str | None:
        if signal not in self.lenders:
            return None
        lender, relation = self.lenders[signal][row]
        memory = self.store.catalog.memory(self.view.table.ids(np.array([lender]))[0])
        return f"{relation}: {memory.key}" if memory else relation
