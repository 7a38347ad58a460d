"""A store's keyword and vector indexes, and the embedding that feeds them."""

from __future__ import annotations

import threading
import time
from collections.abc import Callable, Sequence
from typing import TYPE_CHECKING

from kgraph import calls
from kgraph.errors import Error, Unavailable
from kgraph.index.embedder import Model
from kgraph.index.pieces import PIECE_CHARACTERS, pieces
from kgraph.model import Memory, is_mention
from kgraph.store.changes import Embedding, not_embedded, stamp
from kgraph.store.journal import Commit
from kgraph.store.store import Store
from kgraph.store.worker import Worker

if TYPE_CHECKING:
    from pathlib import Path

    from kgraph.index.columns import Floats
    from kgraph.index.table import Scope
    from kgraph.index.view import SearchView

SIGNATURE = "search 2"
#: A write of no more memories and text than this is embedded before it is answered.
INLINE_MEMORIES, INLINE_CHARACTERS = 16, 128 * PIECE_CHARACTERS
#: A search waits a little for a backlog of up to this many memories, and not at all for a larger one.
SMALL_BACKLOG = 200
#: On a shared journal, how long the server that took a write has to embed it before another does.
GRACE_SECONDS = 5.0
_LEASE_SECONDS = 30
_BATCH, _PAGE = 16, 500
_QUERIES_KEPT = 512


class Indexes:
    """Small writes are embedded by their writer, and everything else by one background thread."""

    def __init__(self, store: Store) -> None:
        self._store = store
        self._follower = store.follower("search", self._make_view, SIGNATURE, eager=True)
        self._fault: str | None = None
        self._claimed: set[str] = set()
        self._first_missed: dict[str, float] = {}
        self._progress = threading.Condition()
        shared = store.journal.shared and not store.read_only
        self._worker = Worker("embedding", self._work, every=2 if shared else None)
        store.on_commit(self._committed)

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
        """How many memories wait to be embedded."""
        if count := self.view().backlog():
            self._worker.wake()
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
        return self._fault or self._worker.fault

    def close(self) -> None:
        self._worker.close()

    # Vectors for other work

    def embed(self, texts: Sequence[str]) -> Floats:
        """One unit vector for each text. Raises `Unavailable` if the model fails."""
        import numpy as np

        embedder = self._store.embedder
        try:
            vectors = np.asarray(embedder.embed(texts), dtype=np.float32)
            if vectors.shape != (len(texts), embedder.width) or not np.isfinite(vectors).all():
                raise ValueError(f"it must give {embedder.width} finite numbers for each text")
        except Exception as error:
            self._fault = (
                str(error) if isinstance(error, Error) else f"The embedder {embedder.name} failed: {error}."
            )
            raise Unavailable(self._fault) from error
        self._fault = None
        return vectors / np.maximum(np.linalg.norm(vectors, axis=1, keepdims=True), 1e-30)  # type: ignore[no-any-return]

    def query_vector(self, text: str) -> Floats | None:
        """The vector of a query, cached. None, with a warning to the caller, if the model cannot be used."""
        text = text[: 2 * PIECE_CHARACTERS]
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
        count, deadline = self.backlog(), time.monotonic() + patience
        if self._store.read_only or (count and self.view().unchecked) or 0 < count <= SMALL_BACKLOG:
            while count and time.monotonic() < deadline and not self.fault():
                self._pause()
                count = self.backlog()
        if count:
            text = f"{count:,} {'memory is' if count == 1 else 'memories are'} found only by keyword until embedded."
            calls.notice("backlog", text, count=count, warning=True)

    def wait(self, timeout: float | None) -> int:
        """Wait for the backlog, and then for the vector index to be tuned. Returns the backlog that is left."""
        deadline, total = time.monotonic() + (float("inf") if timeout is None else timeout), self.backlog()
        self._fault = self._worker.fault = None
        while ((count := self.backlog()) or self.view().untuned) and time.monotonic() < deadline:
            if fault := self._worker.fault or (count and self._fault):
                raise Unavailable(f"{count:,} memories are not embedded yet. {fault}")
            if self._worker.stopping.is_set():
                raise Unavailable("The store has been closed. Open it again.")
            total = max(total, count)
            calls.progress(
                "Embedding" if count else "Tuning the vector index", total - count, total if count else None
            )
            self._pause()
        if total:
            calls.progress("Embedding", total - count, total)
        return count

    def _pause(self) -> None:
        with self._progress:
            self._worker.wake()
            self._progress.wait(0.1)

    # Embedding

    def _committed(self, commit: Commit) -> None:
        model = self._store.embedder.name
        latest = {change.record.id: change for change in commit.changes if isinstance(change.record, Memory)}
        written = [c.record for c in latest.values() if isinstance(c.record, Memory) and not c.deleted]
        supplied = {each[:2] for each in commit.embeddings}
        self._take_supplied(commit.embeddings, written)
        wanting = [
            memory
            for memory in written
            if not is_mention(memory)
            and not (supplied and supplied & {(memory.id, stamp(model, memory)), not_embedded(memory)[:2]})
        ]
        try:
            if (
                len(wanting) <= INLINE_MEMORIES
                and sum(len(each.value) for each in wanting) <= INLINE_CHARACTERS
            ):
                self._embed_now(wanting)
            else:
                if isinstance(embedder := self._store.embedder, Model) and not embedder.downloaded:
                    self.embed([""])  # Here, so that the writer sees the download.
                self._worker.wake()
        except Unavailable as error:
            calls.notice("no-model", f"Stored, and for now found only by keyword. {error}", warning=True)
        if self._follower.loaded and (self.view().untuned or not commit.changes):
            self._worker.wake()

    def _take_supplied(self, embeddings: Sequence[Embedding], written: Sequence[Memory]) -> None:
        """A commit may bring vectors for a text that the view has already, with or without vectors."""
        known = {memory.id: memory for memory in written if memory.version == 1}
        if ids := [each.memory for each in embeddings if each.vectors and each.memory not in known]:
            memories, model = self._store.catalog.by_id(Memory, ids), self._store.embedder.name
            pairs = [(memories[each.memory], each) for each in embeddings if each.memory in memories]
            self.view().attach(
                [pair for pair in pairs if pair[1].stamp == stamp(model, pair[0])], replace=True
            )

    def _embed_now(self, memories: Sequence[Memory]) -> None:
        ids = {memory.id for memory in memories}
        self._claimed |= ids
        try:
            if memories:
                self._compute(self._without_kept(memories), lambda: False)
        finally:
            self._claimed -= ids

    def _without_kept(self, memories: Sequence[Memory]) -> list[Memory]:
        """Use the vectors that the journal has, and return the memories for which it has none."""
        from kgraph.index.view import kept_embeddings

        kept = kept_embeddings(self._store, memories)
        self._attach([(memory, kept[memory.id]) for memory in memories if memory.id in kept])
        return [memory for memory in memories if memory.id not in kept]

    def _attach(self, embedded: Sequence[tuple[Memory, Embedding]]) -> None:
        if embedded and self._follower.loaded:
            self.view().attach(embedded)
            with self._progress:
                self._progress.notify_all()

    def _compute(self, memories: Sequence[Memory], stopped: Callable[[], bool]) -> None:
        texts = [pieces(memory) for memory in memories]
        flat, rows = [text for each in texts for text in each], []
        for start in range(0, len(flat), _BATCH):
            if stopped():
                return
            rows += [vector.astype("<f4").tobytes() for vector in self.embed(flat[start : start + _BATCH])]
            if len(flat) > 2 * _BATCH:
                calls.progress("Embedding", len(rows), len(flat))
        made, model = iter(rows), self._store.embedder.name
        embeddings = [
            Embedding(memory.id, stamp(model, memory), b"".join(next(made) for _ in each))
            for memory, each in zip(memories, texts, strict=True)
        ]
        if embeddings and not self._store.read_only:
            self._save(embeddings)
        self._attach(list(zip(memories, embeddings, strict=True)))

    def _save(self, embeddings: Sequence[Embedding]) -> None:
        self._store.journal.save_embeddings(embeddings)
        # A memory may have been erased while it was being embedded, and its vectors must not outlast it.
        present = self._store.catalog.by_id(Memory, [each.memory for each in embeddings])
        if gone := [each[:2] for each in embeddings if each.memory not in present]:
            self._store.journal.forget_embeddings(gone)

    def _work(self) -> None:
        stopped = self._worker.stopping.is_set
        try:
            while not stopped() and (self._check_journal() or self._embed_next() or self._tune()):
                pass
        except Unavailable as error:
            self._fault = str(error)
            while not stopped() and self._tune():
                pass
        finally:
            with self._progress:
                self._progress.notify_all()

    def _memories(self, ids: Sequence[str]) -> list[Memory]:
        found = self._store.catalog.by_id(Memory, ids)
        return [found[each] for each in ids if each in found and each not in self._claimed]

    def _check_journal(self) -> bool:
        """After a restart or a change of settings, most vectors only need to be read."""
        view = self.view()
        if view.unchecked:
            ids = view.waiting()
            for start in range(0, len(ids), _PAGE):
                if self._worker.stopping.is_set():
                    return False
                self._without_kept(self._memories(ids[start : start + _PAGE]))
            view.unchecked = False
        return False

    def _embed_next(self) -> bool:
        view, store = self.view(), self._store
        shared = store.journal.shared and not store.read_only
        before = view.waiting(_PAGE if shared else _BATCH)
        missing = self._without_kept(self._memories(before))
        if shared:
            now = time.monotonic()
            self._first_missed = {each.id: self._first_missed.get(each.id, now) for each in missing}
            missing = [each for each in missing if now - self._first_missed[each.id] >= GRACE_SECONDS][
                :_BATCH
            ]
        if missing:
            stopping = self._worker.stopping
            self._compute(missing, lambda: stopping.is_set() or (shared and not self._lease()))
        return bool(before) and view.waiting(len(before)) != before

    def _lease(self) -> bool:
        return self._store.journal.lease("embedding", _LEASE_SECONDS)

    def _tune(self) -> bool:
        view = self.view()
        if untuned := view.untuned:
            view.tune()
        return untuned
