"""The throwaway stores that answer `as_of`."""

import functools
from collections.abc import Callable
from contextlib import AbstractContextManager
from datetime import datetime
from typing import Generic

from kgraph.clock import from_micros, micros
from kgraph.errors import InvalidInput
from kgraph.memories import compaction
from kgraph.store.pool import Pool, T
from kgraph.store.store import Store

_KEPT = 3


class Replays(Generic[T]):
    """Keeps the last few replays, since a look at the past is rarely one question."""

    def __init__(self, store: Store, build: Callable[[Store], T]) -> None:
        self._store, self._build = store, build
        self._position = functools.lru_cache(_KEPT)(self._find_position)
        self._pool = Pool[T](_KEPT)

    def _find_position(self, time: datetime, latest: int) -> int:
        journal = self._store.journal
        position = min(journal.number_at(micros(time)), latest)
        horizon = compaction.horizon(self._store)
        if horizon and position < horizon.until:
            raise InvalidInput(
                f"as_of: `compact` dropped the history before {horizon.time:%Y-%m-%d %H:%M:%S} UTC. Ask for that "
                "time or a later one, or restore an older backup into another store."
            )
        if position == 0:
            first = next(journal.blocks(0, min(1, latest)), None)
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

    def at(self, time: datetime) -> AbstractContextManager[T]:
        position = self._position(time, self._store.acknowledged)
        return self._pool.using(
            (time, position, self._store.generation), lambda: self._build(self._store.replay(position, time))
        )

    def close(self) -> None:
        self._pool.close()
