"""The throwaway stores that answer `as_of`."""

from contextlib import AbstractContextManager
from datetime import datetime

from kgraph.clock import from_micros, micros
from kgraph.errors import InvalidInput
from kgraph.store.pool import Pool
from kgraph.store.store import Store

_KEPT = 3


class Past:
    """Keeps the last few replays, since a look at the past is rarely one question."""

    def __init__(self, store: Store) -> None:
        self._store = store
        self._pool = Pool(_KEPT)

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

    def at(self, time: datetime) -> AbstractContextManager[Store]:
        position = self._position(time)
        return self._pool.using(
            (time, position, self._store.generation), lambda: self._store.replay(position, time)
        )

    def close(self) -> None:
        self._pool.close()
