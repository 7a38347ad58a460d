"""Which memories or edges a question means, as conditions in the catalogue's SQL."""

from collections.abc import Sequence
from datetime import datetime
from typing import Any, NamedTuple

from kgraph.clock import micros
from kgraph.model import (
    Memory,
    has_expired,
    is_mention,
    number,
)
from kgraph.store.facets import facets
from kgraph.store.paging import Window


class Filter(NamedTuple):
    """Which memories are meant. A memory needs all of the tags; `since` and `until` bound `occurred_at`."""

    #: Leave out what has expired by then.
    visible_at: datetime | None = None
    namespaces: Sequence[str] = ()
    kinds: Sequence[str] = ()
    tiers: Sequence[str] = ()
    tags: Sequence[str] = ()
    session: str | None = None
    prefix: str | None = None
    since: datetime | None = None
    until: datetime | None = None
    #: Whether to include entities that exist only because some text names them.
    mentions: bool = False
    #: Only what was first stored after the record of this number.
    after: int = -1
    agents: Sequence[str] = ()
    #: One that ends in `*` stands for all that start so.
    sources: Sequence[str] = ()
    #: A memory needs one facet of each group.
    facets: Sequence[Sequence[str]] = ()

    def admits(self, memory: Memory) -> bool:
        """What `sql` selects, for a memory that is at hand."""
        choices = (
            (memory.namespace, self.namespaces),
            (memory.kind, self.kinds),
            (memory.tier, self.tiers),
            (memory.agent, self.agents),
        )
        own = facets(memory.metadata) if self.facets else ""
        return (
            (self.mentions or not is_mention(memory))
            and number(memory.id) > self.after
            and all(value in allowed for value, allowed in choices if allowed)
            and set(self.tags).issubset(memory.tags)
            and self.session in (None, memory.session)
            and memory.key.startswith(self.prefix or "")
            and not (self.visible_at and has_expired(memory, self.visible_at))
            and (self.since or memory.occurred_at) <= memory.occurred_at <= (self.until or memory.occurred_at)
            and (not self.sources or any(_is_source(memory.source, each) for each in self.sources))
            and all(any(facet in own for facet in group) for group in self.facets)
        )

    def sql(self) -> tuple[Any, ...]:
        """A condition, and then its parameters."""
        terms: list[tuple[Any, ...]] = [("mention <= ?", self.mentions)]
        if self.after >= 0:
            terms.append(("n > ?", self.after))
        choices = {"namespace": self.namespaces, "kind": self.kinds, "tier": self.tiers, "agent": self.agents}
        for column, values in choices.items():
            if values:
                terms.append((one_of(column, values), *values))
        if tags := set(self.tags):
            having = f"{one_of('tag', [*tags])} GROUP BY n HAVING count(*) = {len(tags)}"
            terms.append((f"n IN (SELECT n FROM tags WHERE {having})", *tags))
        if self.session is not None:
            terms.append(("session = ?", self.session))
        if self.prefix:
            terms.append(_starts_with("key", self.prefix))
        if self.sources:
            terms.append(_any_of([_source_term(each) for each in self.sources]))
        terms += [_any_of([("instr(facets, ?)", facet) for facet in group]) for group in self.facets]
        times = (
            ("(expires IS NULL OR expires > ?)", self.visible_at),
            ("occurred >= ?", self.since),
            ("occurred <= ?", self.until),
        )
        terms += [(term, micros(time)) for term, time in times if time]
        return all_of(terms)


class EdgeFilter(NamedTuple):
    """Which edges are meant: those of some relations, or into or out of one memory."""

    relations: Sequence[str] = ()
    memory: str | None = None

    def sql(self) -> tuple[Any, ...]:
        terms: list[tuple[Any, ...]] = [("1",)]
        if self.relations:
            terms.append((one_of("relation", self.relations), *self.relations))
        if self.memory:
            terms.append(("(source = ? OR target = ?)", number(self.memory), number(self.memory)))
        return all_of(terms)


def all_of(terms: Sequence[tuple[Any, ...]]) -> tuple[Any, ...]:
    return " AND ".join(term[0] for term in terms), *(value for term in terms for value in term[1:])


def _any_of(terms: Sequence[tuple[Any, ...]]) -> tuple[Any, ...]:
    return f"({' OR '.join(term[0] for term in terms)})", *(value for term in terms for value in term[1:])


def _starts_with(column: str, start: str) -> tuple[Any, ...]:
    return f"({column} >= ? AND {column} < CAST(? AS TEXT))", start, start.encode() + b"\xff"


def _source_term(pattern: str) -> tuple[Any, ...]:
    if pattern.endswith("*"):
        return _starts_with("memories.source", pattern[:-1])
    return "memories.source = ?", pattern


def _is_source(source: str | None, pattern: str) -> bool:
    if source is not None and pattern.endswith("*"):
        return source.startswith(pattern[:-1])
    return source == pattern


def order_columns(window: Window) -> list[str]:
    return ["n"] if window.order == "created" else [window.order, "n"]


def within(chosen: Filter | EdgeFilter, window: Window) -> tuple[Any, ...]:
    terms, columns = [chosen.sql()], order_columns(window)
    for sign, bound in zip("><", window.bounds(), strict=True):
        if bound:
            marks = ",".join("?" * len(columns))
            terms.append((f"({','.join(columns)}) {sign} ({marks})", *bound[: len(columns)]))
    return all_of(terms)


def one_of(column: str, texts: Sequence[str]) -> str:
    """A condition with a parameter for each text. SQLite's JSON functions would cut a text at a NUL."""
    return f"{column} IN ({','.join('?' * len(texts))})"
