"""From a question's options to the part of the graph that it is about."""

import functools
from collections.abc import Sequence
from typing import NamedTuple, get_args

from kgraph.algorithms.definitions import ALGORITHMS, Algorithm, Direction
from kgraph.algorithms.engines import Engines
from kgraph.algorithms.scope import Question, Scope
from kgraph.clock import micros, optional_end, optional_time, parse_duration
from kgraph.errors import InvalidInput, NotFound
from kgraph.memories import fields
from kgraph.model import ANCHORED, Duration, Edge, Memory, Ref, Texts, Time, number
from kgraph.relations import SECTION_OF, STRUCTURAL, Relations
from kgraph.store.references import is_edge_id
from kgraph.store.store import Store

DIRECTIONS = get_args(Direction)
MAX_LEFT_OUT = 10_000
_UNFOLLOWED = ("mentions", "contradicts", ANCHORED, SECTION_OF)

#: Memories, edges, edge ids, or `a -> b` for every edge from a to b.
Without = Sequence[Ref | Edge] | Ref | Edge


class _Crossing(NamedTuple):
    """The fields of a scope that say which relations are followed, and which way."""

    relations: frozenset[str]
    direction: str = "out"
    reversed: frozenset[str] = frozenset()

    def within(self, base: Scope) -> Scope:
        return Scope(base.at, base.since, base.min_strength, *self, base.edges, base.keeping, base.without)


def algorithm_named(name: str) -> Algorithm:
    return ALGORITHMS[fields.choice(name, "algorithm", ALGORITHMS)]


def bounded(value: int, most: int, field: str) -> int:
    if not 1 <= value <= most:
        raise InvalidInput(f"{field}: choose a number from 1 to {most:,}, not {value}.")
    return value


def ask(
    engines: Engines,
    refs: Sequence[Ref],
    direction: str,
    at: Time | None = None,
    relation: Texts | None = None,
    min_strength: float = 0.0,
    without: Without | None = None,
    trusted: bool = False,
    window: Duration | None = None,
) -> Question:
    """Its scopes name only the relations that the store has edges of, which keeps the queries short."""
    store = engines.store
    direction = fields.choice(direction, "direction", DIRECTIONS)
    outline = engines.outline
    time, end = optional_time(at, "at") or store.now(), optional_end(at, "at")
    if end and end > time:
        time = outline.settled(time, end)
    in_gap = store.catalog.in_gap(time)
    base = _filtered(engines, micros(time), min_strength, without, trusted, window)
    if in_gap:
        base = base.leaving_out([], in_gap)
    subjects = [_subject(store, ref, base) for ref in refs]
    commits, edges = store.viewpoint().left_out()
    if edges or commits:
        base = _without_abandoned(store, base, commits, edges, subjects)
    later = outline.later_than(end) if end else None
    if later:
        base = base._replace(without=base.without | (later - {number(each.id) for each in subjects}))

    asked = tuple(fields.tags(relation))
    followed, ranked, explaining, passed = _crossings(
        store.relations, store.catalog.relations(), asked, direction
    )
    return Question(
        scope=followed.within(base),
        ranked=ranked.within(base),
        explaining=explaining.within(Scope(base.at, edges=frozenset(in_gap))),
        passed=[each.within(base) for each in passed],
        subjects=subjects,
    )


@functools.lru_cache(64)
def _crossings(
    table: Relations, stored: frozenset[str], asked: tuple[str, ...], direction: str
) -> tuple[_Crossing, _Crossing, _Crossing, list[_Crossing]]:
    """Those of a `Question`'s scopes, in its order."""
    causal = frozenset(filter(table.cause, stored))
    backward = frozenset(each for each in causal if table.cause(each) == "target")

    def from_cause(relations: frozenset[str]) -> _Crossing:
        return _Crossing(relations, "out", backward & relations)

    ranked = table.among(stored, asked) if asked else stored - table.among(stored, _UNFOLLOWED)
    notable = stored - table.among(stored, STRUCTURAL)
    if direction == "causal":
        followed = from_cause(ranked if asked else causal)
        passed = [from_cause(causal - followed.relations)]
        notable -= causal
    else:
        followed = _Crossing(ranked, direction, _asked_in_reverse(table, ranked, asked))
        passed = []
    passed.append(_Crossing(notable - followed.relations, "both"))
    explaining = from_cause(frozenset(filter(table.explains, stored)))._replace(direction="in")
    return followed, _Crossing(ranked), explaining, [each for each in passed if each.relations]


def _without_abandoned(
    store: Store, scope: Scope, commits: list[int], edges: list[int], subjects: Sequence[Memory]
) -> Scope:
    """An abandoned commit that is asked about keeps its edges."""
    asked = store.viewpoint().abandoned.intersection(each.id for each in subjects)
    kept = {*map(number, asked), *(number(edge.id) for edge in store.catalog.edges_of(*asked))}
    return scope.leaving_out([*set(commits) - kept], [*set(edges) - kept])


def _asked_in_reverse(table: Relations, stored: frozenset[str], asked: Sequence[str]) -> frozenset[str]:
    """The stored names that read the other way round than those asked for, as `caused` does to `caused by`."""
    meanings = {table.read(each) for each in asked}
    return frozenset(each for each in stored if asked and table.read(each) not in meanings)


def _filtered(
    engines: Engines,
    at: int,
    min_strength: float,
    without: Without | None,
    trusted: bool,
    window: Duration | None,
) -> Scope:
    scope = Scope(at, min_strength=fields.fraction(min_strength, "min_strength"))
    if window is not None:
        scope = scope._replace(since=at - round(parse_duration(window, "window").total_seconds() * 1e6))
    if trusted:
        scope = scope._replace(edges=engines.trusted_edges(), keeping=True)
    return scope.leaving_out(*left_out(engines.store, without)) if without else scope


def left_out(store: Store, without: Without) -> tuple[list[int], list[int]]:
    """The numbers of the memories and of the edges that `without` names."""
    items = [without] if isinstance(without, str | Memory | Edge) else without
    if len(items) > MAX_LEFT_OUT:
        raise InvalidInput(f"without: it takes at most {MAX_LEFT_OUT:,} items, not {len(items):,}.")
    ids = [each for item in items for each in _named(store, item if isinstance(item, str) else item.id)]
    return [number(each) for each in ids if each[0] == "m"], [number(each) for each in ids if each[0] == "e"]


def _named(store: Store, text: str) -> list[str]:
    if is_edge_id(text) and store.catalog.by_id(Edge, [text]):
        return [text]
    try:
        return [store.resolve(text, expired=True).id]
    except NotFound as error:
        if is_edge_id(text):
            raise NotFound(f"without: there is no edge {text}.") from None
        if text.count("->") != 1:
            raise NotFound(f"without: {error}") from None
    source, target = (store.resolve(end.strip(), expired=True) for end in text.split("->"))
    edges = [edge for edge in store.catalog.edges_between(source.id, target.id) if edge.source == source.id]
    if not edges:
        raise NotFound(
            f"without: no edge runs from {source.key!r} to {target.key!r}. Name its ends as stored."
        )
    return [edge.id for edge in edges]


def _subject(store: Store, ref: Ref, scope: Scope) -> Memory:
    """A memory that a question is about."""
    memory = store.resolve(ref)
    if number(memory.id) in scope.without:
        raise InvalidInput(
            f"without: {memory.key!r} is what the question is about, so it cannot be left out."
        )
    return memory
