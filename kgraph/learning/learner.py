"""The part of a store that learns, in the background, from what the hooks report."""

import threading
from collections import deque
from collections.abc import Iterator
from contextlib import contextmanager
from typing import Any

from kgraph import calls
from kgraph.ingest import project
from kgraph.learning import lesson_store
from kgraph.learning.events import ToolCall
from kgraph.learning.queue import ReflectionQueue, kind_of
from kgraph.learning.sessions import Due, Session
from kgraph.memories.sessions import Sessions
from kgraph.model import Edge
from kgraph.retrieval.retriever import Retriever
from kgraph.store.journal import Commit
from kgraph.store.worker import Worker

_SESSIONS_KEPT = 256
_RELABEL_SECONDS = 3_600
#: Long enough for the hook that reported a call to have exited.
_DELAY_SECONDS = 0.01


class Learner:
    def __init__(self, retriever: Retriever, scratch: Sessions[Any]) -> None:
        self.store, self.retriever, self._scratch = retriever.store, retriever, scratch
        self._sessions: dict[str, Session] = {}
        self._lock = threading.Lock()
        #: What went wrong in the background, free of users' text, until a hook takes it to the log of faults.
        self.faults: deque[str] = deque(maxlen=10)
        #: Set once a search no longer has to wait for the model or the indexes.
        self.warm = threading.Event()
        self.reflections = ReflectionQueue(retriever.indexes, self.faults.append)
        self._observer = Worker("learning", self.settle, delay=_DELAY_SECONDS)
        self._upkeep = Worker("lessons", self._keep_up, every=_RELABEL_SECONDS)
        self._projects: deque[tuple[str, dict[str, str] | None]] = deque()
        self._importer = Worker("project", self._import)
        self.store.on_commit(self._committed)

    def _session(self, name: str) -> Session:
        """The caller holds `_lock`. Sessions are kept in the order of their last use."""
        session = self._sessions.pop(name, None) or Session(self.retriever.indexes, name)
        self._sessions[name] = session
        oldest = next(iter(self._sessions.values()))
        if len(self._sessions) > _SESSIONS_KEPT and not oldest.inbox:
            del self._sessions[oldest.name]
        return session

    def owed(self, name: str) -> dict[str, Due]:
        """What a session's agents are owed, without waiting for what it is busy with."""
        with self._lock:
            return self._session(name).owed

    def observe(self, name: str, call: ToolCall) -> None:
        with self._lock:
            session = self._session(name)
            session.directory = calls.current().directory
            session.inbox.append(call)
        self._observer.wake()

    @contextmanager
    def session(self, name: str) -> Iterator[Session]:
        """A session, locked, with all its calls taken in."""
        with self._lock:
            session = self._session(name)
        with session.lock:
            self._settle(session)
            yield session

    def settle(self) -> None:
        """Finish learning from every call reported so far."""
        with self._lock:
            sessions = list(self._sessions.values())
        for session in sessions:
            with session.lock:
                if session.inbox:
                    self._settle(session)

    def _settle(self, session: Session) -> None:
        waiting = True
        while waiting:
            before = len(session.inbox)
            try:
                # These writes are not the caller's: if it asks again, they must not pass for its own.
                with calls.serving(calls.Call(directory=session.directory)):
                    session.settle()
            except Exception as error:  # noqa: BLE001 (one call that cannot be learned from must not stop the rest)
                self.faults.append(f"learning from a tool call failed ({kind_of(error)})")
            waiting = 0 < len(session.inbox) != before

    def end(self, name: str) -> None:
        self._scratch.end(name)
        with self.session(name) as session, calls.serving(calls.Call()):
            session.end()
        self.reflections.add(name)

    def take_faults(self) -> list[str]:
        with self._lock:
            return [self.faults.popleft() for _ in range(len(self.faults))]

    def prepare(self) -> None:
        """Get ready to answer, and catch up on what time has done to the lessons."""
        self._upkeep.wake()

    def catch_up(self, folder: str, variables: dict[str, str] | None) -> None:
        """Import what is new in a project."""
        if (folder, variables) not in self._projects:
            self._projects.append((folder, variables))
        self._importer.wake()

    def _import(self) -> None:
        while self._projects and not self.store.closing:
            try:
                project.sync(self.retriever.indexes, *self._projects.popleft())
            except Exception as error:  # noqa: BLE001 (nobody waits for it; `doctor` shows the fault)
                fault = f"importing the project failed ({kind_of(error)}); `kgraph ingest .` says why"
                self.faults.append(fault)

    def _keep_up(self) -> None:
        lesson_store.relabel(self.store)
        if not self.warm.is_set():
            self.retriever.indexes.warm()
            self.warm.set()

    def _committed(self, commit: Commit) -> None:
        edges = (each.record for each in commit.changes if isinstance(each.record, Edge))
        if self._upkeep.started and (commit.staged or any(edge.relation == "contradicts" for edge in edges)):
            self._upkeep.wake()

    def close(self) -> None:
        for part in (self._observer, self._upkeep, self._importer, self.reflections):
            part.close()
        self.settle()
