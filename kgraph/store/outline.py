"""Small views that spare a causal question a scan for when things happened."""

from datetime import UTC, date, datetime

from kgraph.kinds import kind
from kgraph.model import Memory, bounds, number
from kgraph.store.store import Store
from kgraph.store.views import Delta, Snapshot, View


def is_dated(memory: Memory) -> bool:
    """Whether it is an event whose time was given. A time that may be only that of its storing says nothing."""
    return kind(memory.kind).happens and not memory.created_at <= memory.occurred_at <= memory.updated_at


class _Dates(View):
    batch = 50_000

    def __init__(self, store: Store) -> None:
        self._store = store
        self.times: dict[int, datetime] = {}
        #: None of them is later than this.
        self.latest = datetime.min.replace(tzinfo=UTC)

    def load(self, snapshot: Snapshot) -> None:
        for page in self._store.catalog.backdated():
            self.apply(Delta(page, [], [], [], [], []))

    def apply(self, delta: Delta) -> None:
        for memory in (*delta.memories, *delta.deleted_memories):
            self.times.pop(number(memory.id), None)
        for memory in filter(is_dated, delta.memories):
            self.times[number(memory.id)] = memory.occurred_at
            self.latest = max(self.latest, memory.occurred_at)


class _Days(View):
    """For each day, the last moment at which an edge began or ended."""

    batch = 50_000

    def __init__(self, store: Store) -> None:
        self._store = store
        self.last: dict[date, datetime] = {}

    def load(self, snapshot: Snapshot) -> None:
        for page in self._store.catalog.bounded_edges():
            self.apply(Delta([], page, [], [], [], []))

    def apply(self, delta: Delta) -> None:
        for edge in delta.edges:
            for time in bounds(edge):
                self.last[time.date()] = max(time, self.last.get(time.date(), time))


class Outline:
    """Each view is loaded when it is first needed."""

    def __init__(self, store: Store) -> None:
        self._dates = store.follower("dates", lambda _: _Dates(store))
        self._days = store.follower("days", lambda _: _Days(store))

    def later_than(self, time: datetime) -> frozenset[int]:
        """The numbers of the memories that had not happened yet."""
        if time >= self._dates.current().latest:
            return frozenset()
        with self._dates.reading() as dates:
            return frozenset(each for each, occurred in dates.times.items() if occurred > time)

    def settled(self, start: datetime, end: datetime) -> datetime:
        """The first moment of a period from which the same edges hold as at its end."""
        with self._days.reading() as days:
            return max((time for time in days.last.values() if start <= time <= end), default=start)
