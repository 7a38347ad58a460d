"""Views: everything that can be rebuilt from the journal, and the follower that keeps one current."""

import math
import threading
import time
from collections.abc import Callable, Iterable, Iterator, Sequence
from contextlib import contextmanager, nullcontext
from pathlib import Path
from typing import Generic, NamedTuple, Protocol, TypeVar

from kgraph.bulk import uncollected
from kgraph.calls import log
from kgraph.errors import Damaged, Refused, Unavailable
from kgraph.model import Edge, Memory, Note
from kgraph.store.changes import JournalChange
from kgraph.store.lock import ReadWriteLock
from kgraph.store.view_files import ViewFiles

#: A view is saved once the work that a kill would undo has taken this many times as long as saving it, and this long.
_SAVE_RATIO, _SAVE_SECONDS = 2, 0.25
MANY_DELETED = 200


class Moved(Exception):
    """A write overtook a read that takes several steps. The operation is run again."""


class Delta(NamedTuple):
    """The net effect of some changes. No id is both put and deleted.

    Apply deletions first. A view may meet a put that it already has, or a deletion of what it never had.
    A deleted memory's edges are listed too, here or in an earlier delta.
    """

    memories: list[Memory]
    edges: list[Edge]
    notes: list[Note]
    deleted_memories: list[Memory]
    deleted_edges: list[Edge]
    deleted_notes: list[Note]

    @classmethod
    def of(cls, changes: Iterable[JournalChange]) -> "Delta":
        delta = cls([], [], [], [], [], [])
        places = {Memory: 0, Edge: 1, Note: 2}
        for change in {change.record.id: change for change in changes}.values():
            delta[places[type(change.record)] + 3 * change.deleted].append(change.record)  # type: ignore[arg-type]
        return delta


class Snapshot(Protocol):
    """All that is stored, in pages by rising id, expired memories included. Read the memories first."""

    def memories(self) -> Iterator[list[Memory]]: ...

    def edges(self) -> Iterator[list[Edge]]:
        """Only those between the memories that were read."""

    def occurrences(self) -> Iterator[list[Note]]:
        """The notes that hold occurrences, of any edge."""

    def lines(self, kind: type[Memory | Edge]) -> Iterator[bytes]:
        """The records as JSON, one on each line, for a view that has no use for objects. No edge is left out."""


class View:
    """Made with a folder to keep its files in, or None to live in memory.

    The folder is either empty, and `load` follows, or exactly as a `save` left it.
    Any exception from a view makes the follower discard and rebuild it.
    """

    #: The most changes to apply at once. Readers get their turn in between.
    batch = 2_000
    #: Whether loading it anew beats applying changes that are a third of the journal.
    is_quick_to_load = True

    def load(self, snapshot: Snapshot) -> None:
        """Fill an empty view in bulk."""
        for memories in snapshot.memories():
            self.apply(Delta(memories, [], [], [], [], []))
        for edges in snapshot.edges():
            self.apply(Delta([], edges, [], [], [], []))

    def apply(self, delta: Delta) -> None:
        raise NotImplementedError

    def ready(self) -> None:
        """Called once, when it has first caught up with the journal."""

    def worn(self) -> bool:
        """Whether overwriting has left so much waste that it should be rebuilt."""
        return False

    def shrink(self) -> bool:
        """Give back the space of what was overwritten or deleted. False if only rebuilding can."""
        return True

    def save(self) -> None:
        """Bring the files up to date. Until the next time, leave them alone if possible: other files are scratch."""

    def close(self) -> None:
        """Let go of everything."""


class Feed(Protocol):
    """What a follower needs of its store."""

    #: The last change that every read must see.
    acknowledged: int

    def changes(self, after: int, until: int) -> Sequence[JournalChange]: ...

    def fingerprint(self, number: int) -> str | None:
        """Tells this journal's change of that number from any other journal's; None if there is none."""


V = TypeVar("V", bound=View)


class Follower(Generic[V]):
    """Opens a view when it is first needed, keeps it up with the journal, and rebuilds it when in doubt.

    `snapshot` gives a position and the state at or after it; without it the journal is replayed from its start.
    A view's files are saved with their checksums and its position, so after a kill only what followed is replayed.
    """

    def __init__(
        self,
        feed: Feed,
        make: Callable[[Path | None], V],
        folder: Path | None,
        signature: str,
        snapshot: Callable[[], tuple[int, Snapshot]] | None,
    ) -> None:
        self._feed, self._make, self._snapshot = feed, make, snapshot
        self.files = ViewFiles(folder, signature, feed.fingerprint) if folder else None
        self.position = 0
        #: Why the view was last rebuilt for a reason other than being new.
        self.fault: str | None = None
        #: Whether the view had to be built or brought up to date when it was opened, as after a kill.
        self.was_behind = False
        #: The seconds of work since it was saved.
        self._unsaved = 0.0
        self._view: V | None = None
        #: The view, while it lacks changes that were skipped. It is not saved until they have been made up.
        self._lacking: V | None = None
        self._on_disk = self._ready = False
        self._closed = False
        self._advancing = threading.RLock()
        self._lock = ReadWriteLock()

    @property
    def folder(self) -> Path | None:
        return self.files.folder if self.files else None

    def holds(self, view: V) -> bool:
        return self._view is view

    @property
    def loaded(self) -> bool:
        return self._view is not None

    def current(self) -> V:
        """The view with every acknowledged write in it, for a view that does its own locking."""
        view = self._view
        if view is None or self.position < self._feed.acknowledged:
            view = self.catch_up(self._feed.acknowledged)
        return view

    @contextmanager
    def reading(self) -> Iterator[V]:
        """The current view, kept still for the block. Do not read another follower inside it."""
        while True:
            if not self._lock.is_reader():
                self.current()
            with self._lock.reading():
                if self._view is not None:
                    yield self._view
                    return

    def catch_up(self, target: int) -> V:
        with self._advancing:
            if self._closed:
                raise Unavailable("The store has been closed. Open it again.")
            # A full disk must not stop reads, so the last try keeps the view in memory.
            for _ in range(2):
                try:
                    return self._advance_until_still(target, self.folder)
                except (Damaged, Refused, Unavailable):
                    raise
                except Exception as error:  # noqa: BLE001 (whatever broke the view, the journal can rebuild it)
                    self.fault = f"{type(error).__name__}: {error}"[:300]
                    log.info("Rebuilding a view after %s", type(error).__name__)
                    self.discard()
            return self._advance_until_still(target, None)

    def _advance_until_still(self, target: int, folder: Path | None) -> V:
        while True:
            try:
                return self._advance(target, folder)
            except Moved:  # The catalogue was discarded or replaced while this view read it.
                self.discard()

    def _advance(self, target: int, folder: Path | None) -> V:
        view = self._view or self._open(folder)
        is_far_behind = target - self.position > max(view.batch, self.position // 2)
        if is_far_behind and view.is_quick_to_load and self._snapshot:
            self.discard()
            view = self._open(folder)
        start = time.perf_counter()
        while self.position < target:
            until = min(target, self.position + view.batch)
            with uncollected():
                self._apply(view, Delta.of(self._feed.changes(self.position, until)), until)
        if not self._ready:
            view.ready()
            self._ready = True
        if view.worn():
            self.discard()
            self._view = self._view or self._open(folder)
            return self._advance(target, folder) if self.position < target else self._view
        self._view = view
        self.worked(time.perf_counter() - start)
        return view

    def worked(self, seconds: float) -> None:
        """Count work that a kill would undo, and save the view if that is due or its saved files have been altered."""
        with self._advancing:
            self._unsaved += seconds
            files = self.files
            if files and (self._unsaved > max(_SAVE_SECONDS, _SAVE_RATIO * files.seconds) or files.altered):
                self.save()

    def save(self) -> None:
        with self._advancing:
            if self._view is None or not (files := self._own_files()):
                return
            start = time.perf_counter()
            has_news = self.position != files.position or self._unsaved > _SAVE_SECONDS
            with files.spared() if has_news else nullcontext():
                with self._lock.writing(), self._discarding_on_failure():
                    self._view.save()
                files.mark(self.position, time.perf_counter() - start)
            self._unsaved = 0.0

    def shrink(self) -> None:
        with self._advancing:
            view = self.current()
            self.save()  # Only then do its files show what the latest changes take.
            with self._discarding_on_failure():
                if not view.shrink():
                    self.discard()
            self.current()
            self.save()

    @contextmanager
    def _discarding_on_failure(self) -> Iterator[None]:
        """After Ctrl-C too: a view that is half changed or half saved must not be read."""
        try:
            yield
        except BaseException:
            self.discard()
            raise

    def _own_files(self) -> ViewFiles | None:
        """Where the view can be saved, if it can."""
        is_whole = self._lacking is not self._view
        return (
            self.files if is_whole and self._on_disk and self.files and self.files.folder.is_dir() else None
        )

    def folder_for_copy(self) -> Path | None:
        """An empty folder for a view that this one may `adopt`. None if that has to live in memory."""
        if not (files := self._own_files()):
            return None
        self.save()
        files.remove_draft()
        files.draft.mkdir(0o700)
        return files.draft

    def remove_copy(self) -> None:
        if self.files:
            self.files.remove_draft()

    def adopt(self, view: V, folder: Path | None, position: int) -> None:
        """Take another view, which is whole up to that position, in the place of this one."""
        with self._advancing:
            with self._lock.writing():
                old, self._view, self.position, self._on_disk = self._view, view, position, False
            if old:
                old.close()
            if folder and self.files:
                self.files.adopt_draft()
                self._on_disk = True
                self.save()

    def skip(self, after: int, until: int) -> None:
        """If the view is open, pass over these changes, so that later ones need not wait. `make_up` must follow."""
        if self.loaded:
            with self._advancing:
                self._lacking = self.catch_up(after)
                self.position = max(self.position, until)

    def make_up(self, deltas: Iterable[Callable[[], Delta]]) -> None:
        """Each function gives the present state of some of the records that were skipped."""
        if not (view := self._lacking):
            return
        start = time.perf_counter()
        try:
            for read in deltas:
                position, delta = self.position, read()
                with self._advancing:
                    if self._view is not view:
                        return
                    self._apply(view, delta if self.position == position else read(), self.position)
            self._lacking = None
            self.worked(time.perf_counter() - start)
        except Exception as error:  # noqa: BLE001 (whatever broke the view, the journal can rebuild it)
            log.info("Rebuilding a view after %s", type(error).__name__)

    def discard_if_lacking(self) -> None:
        """Call this after `skip`, whatever has happened since."""
        if view := self._lacking:
            with self._advancing:
                if self._view is view:
                    self.discard()
                self._lacking = None

    def _apply(self, view: V, delta: Delta, position: int) -> None:
        with self._lock.writing(), self._discarding_on_failure():
            view.apply(delta)
            self.position = position
            if len(delta.deleted_memories) + len(delta.deleted_edges) >= MANY_DELETED:
                self._unsaved = math.inf  # Saving gives their space back.

    def _open(self, folder: Path | None) -> V:
        position = self.files.open() if folder and self.files else None
        self.was_behind, self._ready, self._unsaved = position != self._feed.acknowledged, False, 0.0
        view = self._make(folder)
        try:
            if position is None and self._snapshot:
                start = time.perf_counter()
                position, snapshot = self._snapshot()
                with uncollected():
                    view.load(snapshot)
                self._unsaved = time.perf_counter() - start
        except BaseException:
            view.close()
            raise
        self.position, self._on_disk, self._view = position or 0, folder is not None, view
        return view

    def _release(self) -> None:
        with self._lock.writing():
            view, self._view = self._view, None
            try:
                if view:
                    view.close()
            except Exception as error:  # noqa: BLE001 (files that do not match their mark are not opened)
                log.info("A view did not close cleanly: %s", type(error).__name__)

    def discard(self) -> None:
        """Drop the view and its files. The next reader rebuilds it."""
        with self._advancing:
            self._release()
            if self.files:
                self.files.remove()

    def close(self) -> None:
        with self._advancing:
            self._closed = True
            try:
                self.save()
            except Exception as error:  # noqa: BLE001 (it has been discarded, and is rebuilt when next needed)
                log.info("A view could not be saved: %s", type(error).__name__)
            self._release()
