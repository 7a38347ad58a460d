"""A store's keyword and vector indexes."""

from __future__ import annotations

import time
from collections.abc import Sequence
from typing import TYPE_CHECKING

from kgraph import calls
from kgraph.errors import Unavailable
from kgraph.index.embedder import Model
from kgraph.index.feeder import Feeder
from kgraph.index.pieces import PIECE_CHARACTERS
from kgraph.model import Memory
from kgraph.store.store import Store

if TYPE_CHECKING:
    from pathlib import Path

    from kgraph.index.columns import Floats
    from kgraph.index.table import Scope
    from kgraph.index.view import SearchView

SIGNATURE = "search 3"
#: A search waits a little for a backlog of up to so many memories: to be embedded, or read from the journal.
SMALL_BACKLOG, _SMALL_TO_READ = 200, 10_000
_QUERIES_KEPT = 512


class Indexes:
    """The store's part through which all other work reaches the indexes and the model."""

    def __init__(self, store: Store) -> None:
        self._store = store
        self._follower = store.follower("search", self._make_view, SIGNATURE, eager=True)
        self._feeder = Feeder(store, self._follower)
        self._worker = self._feeder.worker
        #: Seconds that searches have spent waiting for the present backlog.
        self._waited = 0.0

    def _make_view(self, folder: Path | None) -> SearchView:
        from kgraph.index.view import SearchView

        return SearchView(self._store, folder)

    def view(self) -> SearchView:
        """The indexes with every acknowledged write in them. Hold the view's `lock` to read it."""
        return self._follower.current()

    def warm(self) -> None:
        """Get ready for the first search: open the indexes, and load the model if it needs no download."""
        self._worker.wake()
        embedder = self._store.embedder
        try:
            if isinstance(embedder, Model) and embedder.downloaded:
                self.embed([""])
            self.view()
        except Unavailable as error:
            calls.log.info("Not ready for searches yet: %s", error)

    def backlog(self) -> int:
        """How many memories wait to be embedded. Writes that are still being answered do not count."""
        if count := self.view().backlog(self._feeder.claimed.copy()):
            self._worker.wake()
        else:
            self._waited = 0
        return count

    def enqueue(self, memories: Sequence[Memory]) -> None:
        """Embed these in the background, now that their `not_embedded` marks are gone."""
        self.view().enqueue(memories)
        self._worker.wake()

    def size(self) -> int:
        """The bytes that the keyword and vector indexes hold."""
        return self.view().size()

    def fault(self) -> str | None:
        """Why the model or the background embedding does not work, if so."""
        return self._feeder.fault or self._worker.fault

    def close(self) -> None:
        self._worker.close()

    # Vectors for other work

    def embed(self, texts: Sequence[str]) -> Floats:
        """One unit vector for each text. Raises `Unavailable` if the model fails."""
        return self._feeder.embed(texts)

    def query_vector(self, text: str) -> Floats | None:
        """The vector of a query, cached. None, with a warning to the caller, if the model cannot be used."""
        text = text[:PIECE_CHARACTERS]
        if not self._follower.loaded:
            self._worker.wake()  # It opens the indexes while this thread loads the model.
        elif (known := self.view().queries.get(text)) is not None:
            return known
        try:
            vector: Floats = self.embed([text])[0]
        except Unavailable as error:
            calls.notice("no-model", f"Searched by keyword only. {error}", warning=True)
            return None
        view = self.view()
        with view.lock:
            if len(view.queries) >= _QUERIES_KEPT:
                del view.queries[next(iter(view.queries))]
            view.queries[text] = vector
        return vector

    def vectors(self, ids: Sequence[str]) -> dict[str, Floats]:
        """The vector of the first piece of each of these memories that has one."""
        import numpy as np

        view = self.view()
        with view.lock:
            rows = {each: row for each in ids if (row := view.table.row(each)) is not None}
            found = view.leading(np.array(list(rows.values()), np.intp))
        return {each: vector for each, vector in zip(rows, found, strict=True) if vector.any()}

    def nearest(self, vector: Floats, limit: int, scope: Scope) -> list[tuple[str, float]]:
        """The ids and cosines of the most similar memories in the scope, best first. Superseded ones count."""
        view = self.view()
        with view.lock:
            rows, similarities = view.nearest(vector, limit, view.within(scope, self._store.now()))
            return list(zip(view.table.ids(rows), similarities.tolist(), strict=True))

    # Waiting

    def settle(self, patience: float) -> None:
        """Before a search by meaning: wait some seconds for a small backlog, and tell the caller of what is left."""
        start = time.monotonic()
        deadline = start + patience - self._waited
        while (count := self.backlog()) and time.monotonic() < deadline and not self.fault():
            if count > (_SMALL_TO_READ if self.view().unchecked else SMALL_BACKLOG):
                break
            self._feeder.pause()
            self._waited += time.monotonic() - start
            start = time.monotonic()
        if count:
            text = f"{count:,} {'memory is' if count == 1 else 'memories are'} found only by keyword until embedded."
            calls.notice("backlog", text, count=count, warning=True)

    def wait(self, timeout: float | None) -> int:
        """Wait for the backlog, and then for the vector index to be tuned. Returns the backlog that is left."""
        deadline, total = time.monotonic() + (float("inf") if timeout is None else timeout), self.backlog()
        self._feeder.fault = self._worker.fault = None
        while ((count := self.backlog()) or self.view().untuned) and time.monotonic() < deadline:
            if fault := self._worker.fault or (count and self._feeder.fault):
                raise Unavailable(f"Indexing has stopped, with {count:,} memories still to embed. {fault}")
            if self._worker.stopping.is_set():
                raise Unavailable("The store has been closed. Open it again.")
            total = max(total, count)
            if count:
                calls.progress("Embedding", total - count, total)
            else:
                calls.progress("Linking vectors", *self.view().linked())
            self._feeder.pause()
        if total:
            calls.progress("Embedding", total - count, total)
        return count
