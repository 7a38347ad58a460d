"""Callers' filters and paging arguments, checked."""

from collections.abc import Callable
from typing import Any

from kgraph.clock import optional_end, optional_time
from kgraph.errors import InvalidInput
from kgraph.kinds import kinds
from kgraph.memories import fields
from kgraph.model import TIERS, Memory, Texts, Time
from kgraph.store import facets, paging, references
from kgraph.store.catalog_filters import Filter
from kgraph.store.store import Store

MAX_VALUES = 100


def make_filter(
    store: Store,
    *,
    namespace: Texts | None = None,
    kind: Texts | None = None,
    tags: Texts | None = None,
    tier: Texts | None = None,
    session: str | None = None,
    prefix: str | None = None,
    since: Time | None = None,
    until: Time | None = None,
    metadata: dict[str, Any] | None = None,
    agent: Texts | None = None,
    source: Texts | None = None,
) -> Filter:
    """Entities that are only mentioned count only when entities are asked for."""
    wanted = tuple(fields.choice(each, "kind", kinds()) for each in fields.several(kind))
    sources = tuple(fields.several(source))
    _check_size(len(sources), "source")
    return Filter(
        visible_at=store.now(),
        namespaces=tuple(fields.several(namespace)),
        kinds=wanted,
        tiers=tuple(fields.choice(each, "tier", TIERS) for each in fields.several(tier)),
        tags=tuple(fields.tags(tags)),
        session=session,
        prefix=prefix,
        since=optional_time(since, "since"),
        until=optional_end(until, "until"),
        mentions="entity" in wanted,
        agents=tuple(fields.several(agent)),
        sources=sources,
        facets=_facets(metadata or {}),
    )


def _check_size(count: int, field: str) -> None:
    if count > MAX_VALUES:
        raise InvalidInput(f"{field}: a filter can list at most {MAX_VALUES} values, not {count:,}.")


def _facets(metadata: dict[str, Any]) -> tuple[tuple[str, ...], ...]:
    groups = tuple(_choices(fields.metadata(metadata), ())) if metadata else ()
    _check_size(sum(map(len, groups)), "metadata")
    return groups


def _choices(wanted: Any, path: facets.JsonPath) -> list[tuple[str, ...]]:
    """For each field under this path, the facets of which a memory needs one."""
    if isinstance(wanted, dict) and wanted:
        return [group for name, inner in wanted.items() for group in _choices(inner, (*path, name))]
    values = wanted if isinstance(wanted, list) else [wanted]
    if not values or any(isinstance(value, dict | list) for value in values):
        raise InvalidInput(
            f"metadata: {'.'.join(path)[:60]!r} needs a value, or a list of values of which one must match, "
            'as in {"service": ["cart", "checkout"]}.'
        )
    return [tuple(facets.facet(path, value) for value in values)]


def full_cursor(text: str | None, order: str, find: Callable[[str], Memory | None]) -> str | None:
    """A memory's id stands for the place that it has now."""
    memory = find(text) if text and order != "created" and references.is_id(text) else None
    return paging.cursor(memory, order) if memory else text


def make_window(order: str, descending: bool, after: str | None, before: str | None) -> paging.Window:
    start = None if after is None else paging.read_cursor(after, order, "after")
    end = None if before is None else paging.read_cursor(before, order, "before")
    return paging.Window(order, descending, start, end)


def check_sizes(limit: int | None, last: int | None, offset: int = 0) -> None:
    for field, value in (("limit", limit), ("last", last), ("offset", offset)):
        fields.count(value, field)
    if limit is not None and last is not None:
        raise InvalidInput("Give `limit` for the start of the list or `last` for its end, not both.")
