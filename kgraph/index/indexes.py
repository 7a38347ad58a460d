"""A store's keyword and vector indexes."""

from __future__ import annotations

import contextlib
import time
from collections.abc import Sequence
from typing import TYPE_CHECKING

from kgraph import calls
from kgraph.errors import Unavailable
from kgraph.index.embedder import BUILT_IN, Model
from kgraph.index.feeder import Feeder
from kgraph.index.pieces import PIECE_CHARACTERS
from kgraph.model import Memory
from kgraph.store.store import Store

if TYPE_CHECKING:
    from pathlib import Path

    from kgraph.index.calibration import Calibration
    from kgraph.index.columns import Floats
    from kgraph.index.view import SearchView

SIGNATURE = "search 8"
#: A search waits a little for a backlog of up to so many memories: to be embedded, or read from the journal.
SMALL_BACKLOG, _SMALL_TO_READ = 200, 10_000
_QUERIES_KEPT = 512
#: By the name of the model, since the stores of a process often share one.
_calibrations: dict[str, Calibration] = {}


class Indexes:
    """The part through which all other work reaches the indexes and the model.

    Every similarity that leaves the index is on the default model's scale, and none rests on text that the model cannot
    read. So compare vectors with `similarities` or `similarity`, never by their own dot product.
    """

    def __init__(self, store: Store) -> None:
        self.store = store
        self._follower = store.follower("search", self._make_view, SIGNATURE, eager=True)
        self._feeder = Feeder(store, self._follower)
        self._worker = self._feeder.worker
        #: Seconds that searches have spent waiting for the present backlog.
        self._waited = 0.0
        self._calibration: Calibration | None = None

    def start(self) -> None:
        self._worker.start()

    @property
    def loaded(self) -> bool:
        return self._follower.loaded

    @property
    def model_tried(self) -> bool:
        return self._feeder.tried

    def _make_view(self, folder: Path | None) -> SearchView:
        from kgraph.index.view import SearchView

        return SearchView(self.store, folder)

    def view(self) -> SearchView:
        """The indexes with every acknowledged write in them. Hold the view's `lock` to read it."""
        view = self._follower.current()
        if self._calibration:
            view.calibration = self._calibration
        return view

    def warm(self) -> None:
        """Get ready for the first search: open the indexes, and load the model if it needs no download."""
        self._worker.wake()
        embedder = self.store.embedder
        try:
            self.view()
            if isinstance(embedder, Model) and embedder.downloaded:
                self._calibrate(self._feeder.embed([""])[0])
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

    def _calibrate(self, sample: Floats) -> Calibration:
        """`sample` is any vector from the model. Raises `Unavailable` if the model fails."""
        from kgraph.index.calibration import TEXTS, Calibration, calibrate, counts_words

        name = self.store.embedder.name
        if self._calibration is None and counts_words(sample):
            self._calibration = Calibration()
        elif self._calibration is None:
            if name not in _calibrations:
                _calibrations[name] = calibrate(*self._feeder.probe(TEXTS), is_default=name in BUILT_IN)
            self._calibration = _calibrations[name]
        return self._calibration

    def query_vector(self, text: str) -> Floats | None:
        """The vector of a query, cached. None, and the caller is told, if the model fails or cannot read it."""
        try:
            vector = self._query_vector(text[:PIECE_CHARACTERS])
        except Unavailable as error:
            calls.notice("no-model", f"Searched by keyword only. {error}", warning=True)
            return None
        if vector is None:
            calls.notice("unreadable", "Searched by keyword only: the `model` cannot read this text.")
        return vector

    def _query_vector(self, text: str) -> Floats | None:
        if self._follower.loaded:
            known = self.view().queries
            with contextlib.suppress(KeyError):
                return known[text]
        else:
            self._worker.wake()  # It opens the indexes while this thread loads the model.
        vector = self._feeder.embed([text], queries=True)[0]
        found = vector if self._calibrate(vector).queries.reads(text, vector) else None
        view = self.view()
        with view.lock:
            if len(view.queries) >= _QUERIES_KEPT:
                del view.queries[next(iter(view.queries))]
            view.queries[text] = found
        return found

    def vectors(self, ids: Sequence[str]) -> dict[str, Floats]:
        """The vector of the first piece of each of these memories, if it has one and the model can read it."""
        import numpy as np

        view = self.view()
        with view.lock:
            rows = {each: row for each in ids if (row := view.table.row(each)) is not None}
            leading = view.leading(np.array(list(rows.values()), np.intp))
        found = {each: vector for each, vector in zip(rows, leading, strict=True) if vector.any()}
        if not found:
            return {}
        try:
            scale = self._calibrate(next(iter(found.values()))).memories
        except Unavailable as error:
            calls.log.info("Memories cannot be compared: %s", error)
            return {}
        readable = scale.readable(np.array(list(found.values())))
        return {each: found[each] for each, kept in zip(found, readable, strict=True) if kept}

    def similarities(self, ids: Sequence[str]) -> Floats:
        """How alike each two of these memories are, as a square table. NaN where `vectors` has none for either."""
        import numpy as np

        vectors = self.vectors(ids)
        blank = np.full_like(next(iter(vectors.values()), np.zeros(1)), np.nan)
        matrix = np.array([vectors.get(each, blank) for each in ids]).reshape(len(ids), len(blank))
        return self.view().calibration.memories.similarity(matrix @ matrix.T)

    def similarity(self, query: str, text: str) -> float | None:
        """How alike two texts are that need not be stored. None if the model fails or cannot read them."""
        if (vector := self.query_vector(query)) is None:
            return None
        try:
            other = self._feeder.embed([text[:PIECE_CHARACTERS]])
        except Unavailable as error:
            calls.notice("no-model", f"Compared by keyword only. {error}", warning=True)
            return None
        calibration = self._calibrate(vector)
        if not calibration.memories.reads(text, other[0]):
            return None
        return float(calibration.queries.similarity(other @ vector)[0])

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

    def wait(self, timeout: float) -> int:
        """Wait for the backlog, and then for the vector index to be tuned. Returns the backlog that is left."""
        deadline, total = time.monotonic() + timeout, self.backlog()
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
