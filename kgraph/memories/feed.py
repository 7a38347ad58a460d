"""The list of changes to the graph, for those who follow it."""

import functools
import itertools
import time
from collections.abc import Iterator
from datetime import datetime
from typing import Any

from kgraph import calls
from kgraph.errors import InvalidInput
from kgraph.memories import compaction, fields, filters, history
from kgraph.model import Edge, Memory, Record, Texts, Time
from kgraph.store.catalog_filters import Filter
from kgraph.store.changes import JournalChange, decode
from kgraph.store.store import Store

MAX_WAIT_SECONDS = 60
MAX_CHANGES = 10_000
#: The code of the notice whose count is the number of the last change that a filter passed over.
POSITION = "position"
_PAGE = 1_000


class Change(Record, frozen=True):
    """One change to the graph.

    Attributes:
        number: Its place in the list of changes. Ask for those after it to resume.
        time: When it was committed.
        action: memory.put, memory.delete, edge.put or edge.delete.
        memory: The memory as that change left it, or as it was when deleted.
        edge: The edge, likewise.
    """

    number: int
    time: datetime
    action: str
    memory: Memory | None = None
    edge: Edge | None = None


class _Selection:
    """Which changes concern the memories that a filter admits. It goes by what they were at each change."""

    def __init__(self, store: Store, chosen: Filter) -> None:
        self._store, self._chosen = store, chosen
        self._verdicts = functools.lru_cache(_PAGE * 100)(self._read_verdicts)

    def _admits(self, memory: Memory) -> bool:
        """A purged memory has lost its key and all else that it could match by, and every copy of it must go."""
        return not memory.key or self._chosen.admits(memory)

    def _read_verdicts(self, memory: str) -> list[tuple[int, bool]]:
        """The number of each change to a memory, and whether the filter admits what that change left."""
        known = history.changes_of(self._store, memory)
        return [(each.number, self._admits(each.record)) for each in known if isinstance(each.record, Memory)]

    def _admitted(self, memory: str, before: int) -> bool:
        """One write may put an edge before the new memory that it joins. Then the first version counts."""
        verdicts = self._verdicts(memory)
        earlier = [verdict for verdict in verdicts if verdict[0] < before] or verdicts[:1]
        return bool(earlier) and earlier[-1][1]

    def includes(self, change: JournalChange) -> bool:
        record = change.record
        if isinstance(record, Edge):
            return any(self._admitted(end, change.number) for end in (record.source, record.target))
        if not isinstance(record, Memory):
            return False
        is_new = record.version <= 1 and record.updated_at == record.created_at == change.time
        return self._admits(record) or (not is_new and self._admitted(record.id, change.number))


def _between(store: Store, after: int, until: int, chosen: Filter | None) -> Iterator[Change]:
    selection = _Selection(store, chosen) if chosen else None
    for start in range(after, until, _PAGE):
        entries = list(store.journal.entries(start, min(until, start + _PAGE)))
        for each in decode(entries):
            if selection and not selection.includes(each):
                continue
            if isinstance(each.record, Memory):
                yield Change(each.number, each.time, each.action, memory=each.record)
            elif isinstance(each.record, Edge):
                (edge,) = store.show_edges([each.record], store.now())
                yield Change(each.number, each.time, each.action, edge=edge)


def position(store: Store) -> int:
    """The number of the latest change. It is a cheap way to see whether anyone has changed the store."""
    return store.acknowledged


def changes(
    store: Store,
    after: int = 0,
    *,
    limit: int = 1_000,
    wait: float = 0,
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
) -> list[Change]:
    """The changes to memories and edges after a given one, in order.

    The filters are those of `memories`. A change passes if its memory matched before it or matches after it, so
    you learn when one leaves the selection. An edge's change passes if either end matched at the time.

    Args:
        after: The `number` of the last change seen. `position` is the latest.
        limit: The most to return, up to 10,000.
        wait: If there is none yet, how many seconds to wait for one, up to 60.
        namespace: Only these namespaces.
        kind: Only these kinds.
        tags: Only memories with all of these tags.
        tier: Only these tiers.
        session: Only this session's.
        prefix: Only keys that start with this.
        since: Only what occurred at or after this time.
        until: Only what occurred at or before this time.
        metadata: Only memories whose metadata has all of these fields, with this value or with one of a list.
        agent: Only what one of these agents wrote.
        source: Only what came from one of these sources. End one with `*` for all that start so.
    """
    fields.count(after, "after")
    if not 0 < limit <= MAX_CHANGES:
        raise InvalidInput(f"limit: must be from 1 to {MAX_CHANGES:,}, not {limit}.")
    if not 0 <= wait <= MAX_WAIT_SECONDS:
        raise InvalidInput(f"wait: must be from 0 to {MAX_WAIT_SECONDS} seconds, not {wait}.")
    if after > store.acknowledged:
        raise InvalidInput(
            f"after: this store's latest change is {store.acknowledged}, not {after}. Start from 0."
        )
    horizon = compaction.horizon(store)
    if horizon and 0 < after < horizon.until:
        text = f"`compact` dropped the deletions up to change {horizon.until}. To be sure of a copy, start from 0."
        calls.notice("history-dropped", text, warning=True)
    asked = filters.make_filter(
        store,
        namespace=namespace,
        kind=kind,
        tags=tags,
        tier=tier,
        session=session,
        prefix=prefix,
        since=since,
        until=until,
        metadata=metadata,
        agent=agent,
        source=source,
    )._replace(visible_at=None)
    chosen = None if asked == Filter() else asked
    position, deadline = after, time.monotonic() + wait
    while True:
        latest = store.acknowledged
        found = list(itertools.islice(_between(store, position, latest, chosen), limit))
        position = latest
        if found or store.closing or time.monotonic() >= deadline:
            break
        store.wait_for_change(position, deadline - time.monotonic())
    if chosen and len(found) < limit and position > (found[-1].number if found else after):
        text = f"No other change up to {position} matches. Ask for those after it."
        calls.notice(POSITION, text, count=position)
    return found
