"""The throwaway stores that answer `as_of`."""

import threading
from collections import Counter
from collections.abc import Iterator
from contextlib import contextmanager
from datetime import datetime

from kgraph.clock import from_micros, micros
from kgraph.errors import InvalidInput
from kgraph.store.store import Store

_KEPT = 3


class Past:
    """Keeps the last few replays, since a look at the past is rarely one question."""

    def __init__(self, store: Store) -> None:
        self._store = store
        self._replays: dict[tuple[datetime, int, int], Store] = {}
        self._users: Counter[tuple[datetime, int, int]] = Counter()
        self._lock = threading.Lock()

    def _position(self, time: datetime) -> int:
        journal = self._store.journal
        position = min(journal.number_at(micros(time)), self._store.acknowledged)
        if position == 0:
            first = next(journal.entries(0, min(1, self._store.acknowledged)), None)
            began = (
                f"its first write was at {from_micros(first.time):%Y-%m-%d %H:%M:%S} UTC"
                if first
                else "it is empty"
            )
            raise InvalidInput(
                f"as_of: this store knew nothing at {time:%Y-%m-%d %H:%M:%S} UTC; {began}. `as_of` goes by when "
                "things were written, not by when they happened. For the strength and validity of edges at that "
                "time use `at`; for memories of what had happened by then use `until`."
            )
        return position

    @contextmanager
    def at(self, time: datetime) -> Iterator[Store]:
        key = (time, self._position(time), self._store.generation)
        with self._lock:
            replay = self._replays[key] = self._replays.pop(key, None) or self._store.replay(key[1], time)
            self._users[key] += 1
        try:
            yield replay
        finally:
            with self._lock:
                self._users -= Counter([key])
                for old in list(self._replays)[:-_KEPT]:
                    if not self._users[old]:
                        self._replays.pop(old).close()

    def close(self) -> None:
        with self._lock:
            while self._replays:
                self._replays.popitem()[1].close()
