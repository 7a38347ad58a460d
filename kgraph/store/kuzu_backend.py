"""The embedded back end."""

from __future__ import annotations

import concurrent.futures.thread  # noqa: F401 (Kùzu needs it, and it cannot be imported once Python is exiting)
import importlib
import sys
from contextlib import AbstractContextManager
from pathlib import Path
from typing import TYPE_CHECKING

from kgraph import calls
from kgraph.errors import Error, Unavailable
from kgraph.store.database import Reader
from kgraph.store.store import Store
from kgraph.store.worker import Worker

if TYPE_CHECKING:
    from kgraph.store.kuzu_graph import KuzuGraph

_FOLLOW_DELAY = 1.0


class Embedded:
    """Kùzu or Ladybug. On disk it follows the journal in the background; in memory it waits for a reader."""

    def __init__(self, store: Store) -> None:
        self._store = store
        self._engine = "ladybug" if store.settings.engine == "ladybug" else "kuzu"
        self._follower = store.follower("graph", self._open, f"{self._engine} 3")
        self._worker: Worker | None = None
        self._written = False
        if store.views:
            self._worker = Worker("graph", self._follower.current, delay=_FOLLOW_DELAY)
            store.on_commit(lambda commit: self._wake(at_once=commit.staged is not None))

    def start(self) -> None:
        if self._worker:
            self._worker.start()

    def _wake(self, *, at_once: bool) -> None:
        self._written = True
        if self._worker:
            self._worker.wake(at_once=at_once)

    def recover(self) -> None:
        if self._store.catalog_follower.was_behind and self._store.acknowledged:
            self._wake(at_once=True)

    def _open(self, folder: Path | None) -> KuzuGraph:
        from kgraph.store.kuzu_graph import KuzuGraph

        engine, other = self._engine, "kuzu" if self._engine == "ladybug" else "ladybug"
        if other in sys.modules:  # Their extensions register the same types, so the second one fails to load.
            if self._store.views or self._store.settings.backend == engine:
                raise Unavailable(
                    f"Kùzu and Ladybug cannot be loaded in one process, and this one has loaded {other}. "
                    f"Open this store in a new process, or set `backend: {other}` for it too."
                )
            engine = other
        try:
            module = importlib.import_module(engine)
        except ImportError as error:
            how = "Install kgraph again"
            if engine == "ladybug":
                how = "In kgraph's clone, pip install '.[ladybug]'"
            raise Unavailable(f"The back end {engine} cannot be loaded ({error}). {how}.") from error
        return KuzuGraph(module, folder, self._store.settings.checkpoint_bytes)

    @property
    def at_hand(self) -> bool:
        return self._follower.loaded or self._store.views is not None

    def reading(self, position: int = 0) -> AbstractContextManager[Reader]:
        if self._follower.position < position:
            self._follower.catch_up(position)
        return self._follower.reading()

    def close(self) -> None:
        if self._worker:
            self._worker.close()
        if self._written and self._store.views and self._store.views.is_dir():
            try:
                self._follower.current()
            except (Error, OSError, RuntimeError) as error:
                calls.log.info("The graph will catch up when next needed: %s", type(error).__name__)
