"""The default ranking: keyword and vector scores are fused, then memories lend score to their neighbours.

A score is a sum of parts on fixed scales, so it means the same in every store and for every query.
"""

import math
from collections.abc import Hashable
from datetime import datetime
from typing import NamedTuple

import numpy as np

from kgraph.index.columns import Floats, Mask, Rows, best
from kgraph.index.indexes import Indexes
from kgraph.index.search_filter import SearchFilter
from kgraph.index.view import SearchView
from kgraph.model import Reason, holds, strength
from kgraph.retrieval import sessions
from kgraph.retrieval.relevance import relevant
from kgraph.store.store import Store
from kgraph.store.viewpoint import NOWHERE

VECTOR, KEYWORD, EXACT_KEY = 0.5, 0.5, 0.5
#: Only what a memory scores above this, the level of chance, is lent.
CHANCE = 0.12
#: The share that a link of full strength lends.
LINK = 0.5
#: Each entity without text that enters the results counts this much less than the one before.
ENTITY = 0.75
#: The share of its score that a memory of no confidence loses.
DOUBT = 0.4
#: The share that a memory loses when its status says that it is not in force.
NOT_IN_FORCE = 0.5
#: A memory that has none of the query's words is a match from this score on.
_MATCH = 0.2
#: Seconds that a search waits for a small backlog to be embedded.
PATIENCE = 5.0
_DEPTH, _SESSION_SEEDS, _LINK_SEEDS, _ENTITY_SEEDS, _LINKS = 40, 20, 5, 4, 24


class Query(NamedTuple):
    """What is asked. `type` says which signals count; with `asked_as`, only relevant memories are returned.

    With `distinct`, equal texts take one place between them.
    """

    text: str
    scope: SearchFilter
    type: str = "hybrid"
    expand: bool = True
    superseded: bool = False
    asked_as: str | None = None
    distinct: bool = False


class Ranked(NamedTuple):
    """A hit before its memory is filled in. `terms` are those of the query that it has.

    `copies` are the ids of the memories with the same text that it stands for, best first.
    """

    id: str
    score: float
    similarity: float | None
    terms: tuple[str, ...]
    reasons: tuple[Reason, ...]
    copies: tuple[str, ...] = ()

    def plus(self, signal: str, score: float, detail: str | None = None) -> "Ranked":
        if not score:
            return self
        return self._replace(score=self.score + score, reasons=(*self.reasons, Reason(signal, score, detail)))


class Ranking(NamedTuple):
    """The best memories, best first, and the ids of those that would be among them but for a successor."""

    found: list[Ranked]
    superseded: list[str]


def prepare(indexes: Indexes, query: Query, patience: float = PATIENCE) -> Floats | None:
    """The query's vector, if it is of use, once a small backlog has been embedded."""
    vector = None if query.type == "keyword" else indexes.query_vector(query.text)
    if vector is not None:
        indexes.settle(patience)
    return vector


def ranking(indexes: Indexes, query: Query, limit: int, patience: float = PATIENCE) -> Ranking:
    store, vector, view = indexes.store, prepare(indexes, query, patience), indexes.view()
    viewpoint = store.viewpoint()
    with view.lock:
        now, question = store.now(), (query, limit, vector is None, viewpoint)
        return view.remember(question, now, lambda: _rank(store, view, query, vector, limit, now))


def _rank(
    store: Store, view: SearchView, query: Query, vector: Floats | None, limit: int, now: datetime
) -> Ranking:
    depth = max(_DEPTH, 2 * limit) if query.type == "hybrid" or query.distinct else limit
    while limit:
        pool = _Pool(store, view, query, vector, now)
        exhausted = pool.gather(depth)
        if query.expand and query.type == "hybrid":
            pool.lend()
        found, superseded = pool.results(limit)
        # Where copies and superseded memories took most of the places, more lies behind them.
        crowded = sum(len(each.copies) for each in found) + len(superseded) > depth / 2
        if exhausted or (not crowded and (len(found) == limit or query.asked_as)):
            return Ranking(found, superseded)
        depth *= 4
    return Ranking([], [])


class _Pool:
    """The candidates of one search, with the parts of their scores."""

    def __init__(
        self, store: Store, view: SearchView, query: Query, vector: Floats | None, now: datetime
    ) -> None:
        self.store, self.view, self.query, self.vector, self.now = store, view, query, vector, now
        self.columns, self.allowed = view.table.columns, view.within(query.scope, now)
        self.viewpoint = store.viewpoint()
        if self.viewpoint.abandoned:
            rows = map(view.table.row, self.viewpoint.abandoned)
            self.allowed = self.allowed.copy()
            self.allowed[[row for row in rows if row is not None]] = False
        by_meaning = query.type == "semantic" and vector is not None
        self.matches = None if by_meaning else view.match(query.text, now)
        self.rows: Rows = np.zeros(0, np.intp)
        self.similarity: Floats = np.zeros(0, np.float32)
        #: What each signal gives to each of `rows`.
        self.parts: dict[str, Floats] = {}
        #: For a signal that follows an edge: the lending memory and the relation, by the row that receives.
        self.lenders: dict[str, dict[int, tuple[str, str]]] = {}
        self.named: list[int] = []
        #: The row of the successor, by the place of each superseded candidate.
        self.heirs: dict[int, int | None] = {}

    def gather(self, depth: int) -> bool:
        """Take the best by each signal. Returns whether there are no more."""
        exhausted, found = True, []
        if self.vector is not None:
            self.rows, self.similarity = self.view.nearest(self.vector, depth, self.allowed)
            exhausted = len(self.rows) < depth
        if self.matches:
            scores, visible = self.matches.scores, self.view.visible(self.now)
            placeholder = self.columns["placeholder"]
            texts = self.matches.best(depth + 1, lambda rows: self.allowed[rows] & ~placeholder[rows])
            # Entities get places of their own, and lead to what they are linked to whatever the scope is.
            entities = self.view.placeholders(self.now)
            entities = entities[scores[entities] > 0]
            allowed = entities[self.allowed[entities]]
            exhausted &= max(len(texts), len(allowed)) <= depth
            found = [
                texts[:depth],
                allowed[best(scores[allowed], depth)],
                entities[best(scores[entities], _ENTITY_SEEDS)],
            ]
            keyed = self.store.catalog.named(self.query.text.strip())
            named = [self.view.table.row(each.id) for each in keyed]
            self.named = [row for row in named if row is not None and visible[row]]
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
        nothing = np.zeros(len(new), np.float32)
        self.parts = {name: np.concatenate([part, nothing]) for name, part in self.parts.items()}
        self.parts["vector"] = np.fmax(self.similarity, 0) * np.float32(VECTOR)
        # Where there is no vector, the words have to speak for the meaning too.
        weight = np.where(np.isnan(self.similarity), KEYWORD + VECTOR / 2, KEYWORD).astype(np.float32)
        self.parts["keyword"] = weight * self.matches.scores[self.rows]
        if self.named:
            self.parts["key"] = EXACT_KEY * np.isin(self.rows, self.named).astype(np.float32)

    def _relevant(self, asked_as: str) -> Mask:
        """Which candidates are relevant, or are linked to one that is, or have replaced one."""
        assert self.matches
        text, embedded = self.query.text, self.vector is not None
        found = relevant(self.view, text, asked_as, self.matches, self.rows, self.similarity, embedded)
        found |= np.isin(self.rows, self.named)
        for lenders in self.lenders.values():
            sound = set(self.view.table.ids(self.rows[found]))
            found |= np.isin(self.rows, [row for row, (lender, _) in lenders.items() if lender in sound])
        successors = [row for place, row in self.heirs.items() if found[place] and row is not None]
        return found | np.isin(self.rows, successors)

    def _total(self) -> Floats:
        return np.add.reduce(list(self.parts.values()))  # type: ignore[no-any-return]

    def _give(self, signal: str, places: Rows | list[int], amounts: Floats | list[float]) -> None:
        self.parts[signal] = np.zeros(len(self.rows), np.float32)
        self.parts[signal][places] = amounts

    def lend(self) -> None:
        assert self.matches
        spare = self._total() - CHANCE
        order = best(spare, int(np.count_nonzero(spare > 0)))
        entity = self.columns["placeholder"][self.rows[order]]
        chosen = np.concatenate([order[~entity][:_LINK_SEEDS], order[entity][:_ENTITY_SEEDS]])
        linked = self._linked(self.rows[chosen], spare[chosen])
        near = np.array(list(linked), np.intp)
        talking = sessions.in_session(self.view, self.rows[order])[:_SESSION_SEEDS]
        if len(talking):
            near = np.append(near, sessions.passages(self.view, self.rows[order[talking]]))
        if len(near):
            self._admit(near[self.allowed[near]])
        places = sessions.in_session(self.view, self.rows)
        if len(places):
            gains = sessions.gains(self.view, self.matches, self.rows[places], self._total()[places], CHANCE)
            for signal, gain in gains.items():
                self._give(signal, places, gain)
        if linked:
            self.parts["link"] = np.array([linked.get(row, 0) for row in self.rows.tolist()], np.float32)

    def _linked(self, seeds: Rows, spare: Floats) -> dict[int, float]:
        """What the strongest link gives to each neighbour of the seeds. A hub gives less to each."""
        given: dict[int, float] = {}
        lenders = self.lenders["link"] = {}
        for memory, score in zip(self.view.table.ids(seeds), spare.tolist(), strict=True):
            latest = self.store.catalog.latest_links(memory, _LINKS)
            edges = [edge for edge in latest if holds(edge, self.now) and edge.relation != "supersedes"]
            share = LINK * score / max(1, len(edges) / 4) ** 0.25
            for edge in edges:
                row = self.view.table.row(edge.target if edge.source == memory else edge.source)
                amount = share * strength(edge, self.now)
                if row is not None and amount > given.get(row, 0):
                    given[row], lenders[row] = amount, (memory, edge.relation)
        return given

    def _hand_over(self) -> None:
        """Raise each successor to the score of the candidate that it replaced."""
        successions = self.store.catalog.successions
        if not successions:
            return
        ids = self.view.table.ids(self.rows)
        heirs = self.heirs = {
            place: self.view.table.row(successor.id)
            for place, memory in enumerate(ids)
            if memory in successions and (successor := self.store.successor(memory, self.now))
        }
        if heirs and self.matches and not self.query.superseded:
            self._admit(np.array([row for row in heirs.values() if row is not None], np.intp))
            total, places = self._total(), {row: place for place, row in enumerate(self.rows.tolist())}
            gain = self.parts["successor"] = np.zeros(len(self.rows), np.float32)
            lenders = self.lenders["successor"] = {}
            for place, row in heirs.items():
                if row is not None and (more := total[place] - total[places[row]]) > gain[places[row]]:
                    gain[places[row]], lenders[row] = more, (ids[place], "supersedes")

    def _discount(self, shown: Mask, limit: int) -> None:
        """Lower what is doubted, what is not in force or not true of the checkout, and entities without text."""
        if self.query.type == "hybrid":
            confidence = self.columns["confidence"][self.rows].astype(np.float32)
            self.parts["confidence"] = DOUBT * (confidence - 1) * self._total()
            lowered = np.flatnonzero(shown & (self.columns["status"][self.rows] != 0))
            places = [place for place in lowered.tolist() if self.rows[place] not in self.named]
            if places:
                self._give("status", places, -NOT_IN_FORCE * self._total()[places])
            if self.viewpoint is not NOWHERE:
                self._discount_stale(shown, limit)
        entities = np.flatnonzero(shown & self.columns["placeholder"][self.rows])
        if len(entities) and self.matches and "entity" not in self.query.scope.kinds:
            total = self._total()
            entities = entities[best(total[entities], len(entities))]
            kept = np.maximum(ENTITY ** np.arange(1, len(entities) + 1).clip(max=10), 0.25)
            self._give("entity", entities, total[entities] * (kept - 1))

    def _discount_stale(self, shown: Mask, limit: int) -> None:
        """Git may have to be asked about each, so this ends once enough are known to keep their places."""
        total, order = self._total(), np.argsort(-self._total(), kind="stable")
        places, digests = order[shown[order]], self.columns["digest"][self.rows]
        losses, sound = dict[int, float](), set[int]()
        for place, memory in zip(places.tolist(), self.view.table.ids(self.rows[places]), strict=True):
            if share := self.viewpoint.discount(memory):
                losses[place] = -share * total[place]
            else:
                sound.add(digests[place])
            if len(sound) > limit:
                break
        if losses:
            self._give("checkout", [*losses], [*losses.values()])

    def _grouped(self, places: list[int]) -> list[list[int]]:
        """Those with equal `deduplication.content` together, found without reading their records."""
        if not self.query.distinct:
            return [[place] for place in places]
        digests, statuses = (self.columns[name][self.rows].tolist() for name in ("digest", "status"))
        lowered = (self.parts.get("checkout", np.zeros(len(self.rows))) != 0).tolist()
        groups: dict[Hashable, list[int]] = {}
        for place in places:
            content = (digests[place], statuses[place], lowered[place], self.heirs.get(place))
            groups.setdefault(content, []).append(place)
        return list(groups.values())

    def results(self, limit: int) -> Ranking:
        self._hand_over()
        wanted = self.allowed[self.rows]
        if self.query.asked_as:
            wanted &= self._relevant(self.query.asked_as)
        shown = wanted.copy()
        if not self.query.superseded:
            shown[list(self.heirs)] = False
        self._discount(shown, limit)
        total = self._total()
        # Ties go to the more similar, and then to the newer.
        order = np.lexsort([-self.columns["number"][self.rows], -np.fmax(self.similarity, -1), -total])
        found = self._explained(self._grouped(order[shown[order]].tolist())[:limit], total)
        hidden = wanted & ~shown & ((total >= _MATCH) | (self.parts.get("keyword", 0) > 0))
        if len(found) == limit:
            hidden &= total >= found[-1].score - 1e-6
        return Ranking(found, self.view.table.ids(self.rows[order[hidden[order]]]))

    def _explained(self, groups: list[list[int]], total: Floats) -> list[Ranked]:
        places = [group[0] for group in groups]
        parts = np.array([part[places] for part in self.parts.values()]).T.tolist()
        shared = self.matches.terms_of(self.rows[places]) if self.matches else [()] * len(places)
        found = []
        for group, place, amounts, terms in zip(groups, places, parts, shared, strict=True):
            row, similarity = int(self.rows[place]), float(self.similarity[place])
            reasons = tuple(
                Reason(signal, amount, " ".join(terms) if signal == "keyword" else self._lender(signal, row))
                for signal, amount in zip(self.parts, amounts, strict=True)
                if amount
            )
            memory, *copies = self.view.table.ids(self.rows[group])
            known = None if math.isnan(similarity) else similarity
            found.append(Ranked(memory, float(total[place]), known, terms, reasons, tuple(copies)))
        return found

    def _lender(self, signal: str, row: int) -> str | None:
        if signal not in self.lenders:
            return None
        lender, relation = self.lenders[signal][row]
        memory = self.store.catalog.memory(lender)
        return f"{relation}: {memory.key}" if memory else relation
