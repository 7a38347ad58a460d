"""Giving memories their vectors: small writes in the writer's thread, and all else in the background."""

from __future__ import annotations

import contextlib
import threading
import time
from collections.abc import Callable, Iterator, Sequence
from typing import TYPE_CHECKING

from kgraph import calls
from kgraph.errors import Error, Unavailable
from kgraph.index.embedder import Model
from kgraph.index.pieces import PIECE_CHARACTERS, pieces
from kgraph.model import Memory, is_mention
from kgraph.store import unembedded
from kgraph.store.changes import Embedding, not_embedded, stamp
from kgraph.store.journal import Commit
from kgraph.store.store import Store
from kgraph.store.views import Follower
from kgraph.store.worker import Worker

if TYPE_CHECKING:
    from kgraph.index.columns import Floats
    from kgraph.index.view import SearchView

#: A write of no more memories and text than this is embedded before it is answered.
INLINE_MEMORIES, INLINE_CHARACTERS = 16, 128 * PIECE_CHARACTERS
#: On a shared journal, how long the server that took a write has to embed it before another does.
GRACE_SECONDS = 5.0
_LEASE_SECONDS = 30
#: How much of this work counts towards saving the indexes. After a kill, vectors are read from the journal again, which
#: takes longer than attaching them did; and searches go on, more slowly, while the graph of vectors is linked again.
_ATTACHING_COUNTS, _TUNING_COUNTS = 4, 0.1
_BATCH, _PAGE = 16, 500


class Feeder:
    """Vectors that the journal has are always used before any are computed."""

    def __init__(self, store: Store, follower: Follower[SearchView]) -> None:
        self._store, self._follower = store, follower
        #: Why the model failed the last time that it was used, if it did.
        self.fault: str | None = None
        #: Whether the model has been used, and so is loaded if it can be.
        self.tried = False
        #: The memories that their writers are embedding, and whose writes have not been answered yet.
        self.claimed: set[str] = set()
        #: What this process imported into a shared journal. It need give nobody else time to embed that.
        self._imported: set[str] = set()
        self._first_missed: dict[str, float] = {}
        self._progress = threading.Condition()
        self.worker = Worker("embedding", self._work, every=2 if self._shared else None)
        store.on_commit(self._committed)

    @property
    def _shared(self) -> bool:
        return self._store.journal.shared and not self._store.read_only

    @contextlib.contextmanager
    def _using_model(self) -> Iterator[None]:
        try:
            yield
        except Exception as error:
            name = self._store.embedder.name
            self.fault = str(error) if isinstance(error, Error) else f"The embedder {name} failed: {error}."
            raise Unavailable(self.fault) from error
        finally:
            self.tried = True

    def embed(self, texts: Sequence[str], *, queries: bool = False) -> Floats:
        """One unit vector for each text. Raises `Unavailable` if the model fails."""
        embedder = self._store.embedder
        embed = getattr(embedder, "embed_queries", embedder.embed) if queries else embedder.embed
        return self._checked(embed, texts)

    def _embed_in_background(self, texts: Sequence[str]) -> Floats:
        embedder = self._store.embedder
        return self._checked(
            embedder.embed_in_background if isinstance(embedder, Model) else embedder.embed, texts
        )

    def _checked(self, embed: Callable[[Sequence[str]], object], texts: Sequence[str]) -> Floats:
        import numpy as np

        embedder = self._store.embedder
        with self._using_model():
            vectors = np.asarray(embed(texts), dtype=np.float32)
            if vectors.shape != (len(texts), embedder.width) or not np.isfinite(vectors).all():
                raise ValueError(f"it must give {embedder.width} finite numbers for each text")
        self.fault = None
        lengths = np.maximum(np.linalg.norm(vectors, axis=1, keepdims=True), 1e-30)
        return np.asarray(vectors / lengths, np.float32)

    def probe(self, texts: Sequence[str]) -> tuple[Floats, Floats]:
        """The vectors of many texts, as queries and as memories."""
        import numpy as np

        embedder = self._store.embedder
        if isinstance(embedder, Model):
            with self._using_model():
                as_queries, as_memories = embedder.probed(texts)
            return as_queries, as_memories
        batches = [texts[start : start + _BATCH] for start in range(0, len(texts), _BATCH)]
        as_queries = as_memories = np.concatenate([self.embed(batch) for batch in batches])
        if hasattr(embedder, "embed_queries"):
            as_queries = np.concatenate([self.embed(batch, queries=True) for batch in batches])
        return as_queries, as_memories

    def pause(self) -> None:
        """Let the background thread get a little further."""
        with self._progress:
            self.worker.wake()
            self._progress.wait(0.1)

    def _committed(self, commit: Commit) -> None:
        model = self._store.embedder.name
        latest = {change.record.id: change for change in commit.changes if isinstance(change.record, Memory)}
        written = [c.record for c in latest.values() if isinstance(c.record, Memory) and not c.deleted]
        supplied = {each[:2] for each in commit.embeddings}
        self._take_supplied(commit.embeddings, written)
        is_large = len(written) >= unembedded.SPAN_FROM
        marked = unembedded.in_spans(self._store.catalog, written) if is_large else set()
        wanting = [
            memory
            for memory in written
            if not is_mention(memory)
            and memory.id not in marked
            and not (supplied and supplied & {(memory.id, stamp(model, memory)), not_embedded(memory)[:2]})
        ]
        try:
            characters = sum(len(memory.value) for memory in wanting)
            has_more = bool(commit.staged and commit.staged.unembedded)
            if (
                isinstance(self._store.embedder, Model)
                and self._store.embedder.deferred
                and (wanting or has_more)
            ):
                self.worker.wake()
            elif len(wanting) <= INLINE_MEMORIES and characters <= INLINE_CHARACTERS and not has_more:
                self._embed_now(wanting)
            else:
                self._imported.update(memory.id for memory in wanting if self._shared)
                if isinstance(self._store.embedder, Model) and not self._store.embedder.downloaded:
                    self.embed([""])  # Here, so that the writer sees the download.
                self.worker.wake()
        except Unavailable as error:
            calls.notice("no-model", f"Stored, and for now found only by keyword. {error}", warning=True)
        if self._follower.loaded and (self._follower.current().untuned or not commit.changes):
            self.worker.wake()

    def _take_supplied(self, embeddings: Sequence[Embedding], written: Sequence[Memory]) -> None:
        """A commit may bring vectors for a text that the view has already, with or without vectors."""
        known = {memory.id: memory for memory in written if memory.version == 1}
        if ids := [each.memory for each in embeddings if each.vectors and each.memory not in known]:
            memories, model = self._store.catalog.by_id(Memory, ids), self._store.embedder.name
            pairs = [(memories[each.memory], each) for each in embeddings if each.memory in memories]
            current = [(memory, each) for memory, each in pairs if each.stamp == stamp(model, memory)]
            self._follower.current().attach(current, replace=True)

    def _embed_now(self, memories: Sequence[Memory]) -> None:
        ids = {memory.id for memory in memories}
        self.claimed |= ids
        try:
            if memories:
                self._compute(self._without_kept(memories), self.embed, lambda: False)
        finally:
            self.claimed -= ids

    def _without_kept(self, memories: Sequence[Memory]) -> list[Memory]:
        """Use the vectors that the journal has, and return the memories for which it has none."""
        from kgraph.index.view import kept_embeddings

        kept = kept_embeddings(self._store, memories)
        self._attach([(memory, kept[memory.id]) for memory in memories if memory.id in kept])
        return [memory for memory in memories if memory.id not in kept]

    def _attach(self, embedded: Sequence[tuple[Memory, Embedding]]) -> None:
        if embedded and self._follower.loaded:
            view, start = self._follower.current(), time.perf_counter()
            view.attach(embedded)
            self._follower.worked((time.perf_counter() - start) * _ATTACHING_COUNTS)
            with self._progress:
                self._progress.notify_all()

    def _compute(
        self,
        memories: Sequence[Memory],
        embed: Callable[[Sequence[str]], Floats],
        stopped: Callable[[], bool],
    ) -> None:
        fits = getattr(self._store.embedder, "fits", lambda _: True)
        with self._using_model():
            texts = [pieces(memory, fits) for memory in memories]
        flat, rows = [text for each in texts for text in each], []
        for start in range(0, len(flat), _BATCH):
            if stopped():
                return
            rows += [vector.astype("<f4").tobytes() for vector in embed(flat[start : start + _BATCH])]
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
        stopped = self.worker.stopping.is_set
        try:
            while not stopped():
                self._check_journal()
                if stopped() or not (self._embed_next() or self._tune()):
                    break
        except Unavailable as error:
            self.fault = str(error)
            while not stopped() and self._tune():
                pass
        finally:
            with self._progress:
                self._progress.notify_all()

    def _memories(self, ids: Sequence[str]) -> list[Memory]:
        found = self._store.catalog.by_id(Memory, ids)
        return [found[each] for each in ids if each in found and each not in self.claimed]

    def _check_journal(self) -> None:
        """After a restart or a change of settings, most vectors only need to be read."""
        view = self._follower.current()
        if view.unchecked:
            ids = view.waiting()
            for start in range(0, len(ids), _PAGE):
                if self.worker.stopping.is_set():
                    return
                self._without_kept(self._memories(ids[start : start + _PAGE]))
            view.unchecked = False

    def _embed_next(self) -> bool:
        view, shared = self._follower.current(), self._shared
        before = view.waiting(_PAGE if shared else _BATCH)
        missing = self._without_kept(self._memories(before))
        if shared:
            now = time.monotonic()
            self._first_missed = {each.id: self._first_missed.get(each.id, now) for each in missing}
            overdue = {each for each, since in self._first_missed.items() if now - since >= GRACE_SECONDS}
            missing = [each for each in missing if each.id in overdue or each.id in self._imported]
            if not before:
                self._imported.clear()
        if missing:
            stopping = self.worker.stopping
            self._compute(
                missing[:_BATCH],
                self._embed_in_background,
                lambda: stopping.is_set() or (shared and not self._lease()),
            )
        return bool(before) and view.waiting(len(before)) != before

    def _lease(self) -> bool:
        return self._store.journal.lease("embedding", _LEASE_SECONDS)

    def _tune(self) -> bool:
        view = self._follower.current()
        if untuned := view.untuned:
            start = time.perf_counter()
            view.tune()
            self._follower.worked((time.perf_counter() - start) * _TUNING_COUNTS)
        return untuned
