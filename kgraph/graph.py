"""The one public object. It delegates: each method is an operation defined in the package that does the work."""

import os
import threading
from pathlib import Path
from types import TracebackType
from typing import Any, Protocol, Self
from weakref import WeakSet

from kgraph import calls
from kgraph.algorithms.operations import Reasoning
from kgraph.audit.operations import Auditing
from kgraph.clock import parse_time
from kgraph.errors import InvalidInput, Unavailable
from kgraph.ingest.operations import Ingestion
from kgraph.learning.operations import Learning
from kgraph.lifecycle.operations import Lifecycle
from kgraph.memories.operations import Memories
from kgraph.model import Displayed, Notice, Ref, Results, Time
from kgraph.operation import OPERATIONS, Operation, operation
from kgraph.progress import Bars
from kgraph.retrieval.operations import Retrieval
from kgraph.store.store import Store
from kgraph.trust.operations import Trust

__all__ = ["OPEN_GRAPHS", "OPERATIONS", "Connection", "Graph"]

#: Where a notebook looks up the keys of an edge's ends.
OPEN_GRAPHS: WeakSet["Graph"] = WeakSet()


class Connection(Protocol):
    """Carries a call to wherever the store is open."""

    @property
    def folder(self) -> Path | None: ...

    def call(self, operation: Operation, arguments: dict[str, Any], call: calls.Call) -> Any: ...

    def close(self) -> None: ...


def _ready(store: Store) -> None:
    """Does nothing, so that only a store that cannot be opened fails it."""


class Graph(Reasoning, Retrieval, Ingestion, Lifecycle, Learning, Trust, Memories, Auditing, Displayed):
    """A memory graph, from `kgraph.open()`. It is safe to share between threads.

    A memory is referred to by its id, by its key where only one namespace has it, or as `namespace:key`.
    Times are datetimes or text, in UTC unless they say otherwise. Durations are seconds or text such as `7d`.
    """

    _ready = operation(_ready)

    def __init__(
        self, connection: Connection, *, session: str | None = None, as_of: str | None = None
    ) -> None:
        if not isinstance(session, str | None):
            raise InvalidInput(f"session: must be text, such as {str(session)[:60]!r}.")
        self._connection, self._session, self._as_of = connection, session, as_of
        self._last = threading.local()
        self._closed = False
        #: The last warning of each kind, which a loop of calls need not log again.
        self._logged: dict[str, str] = {}
        if not isinstance(self, _View):
            OPEN_GRAPHS.add(self)

    @property
    def notices(self) -> list[Notice]:
        """What this thread's last call said beside its result, such as why there is no path."""
        return list(getattr(self._last, "notices", ()))

    def _call(self, described: Operation, arguments: dict[str, Any]) -> Any:
        if self._closed:
            raise Unavailable("This graph has been closed. Open it again with kgraph.open().")
        notices: list[Notice] = []
        self._last.notices = notices
        said: set[Notice] = set()
        bars = Bars()

        def listen(event: calls.Event) -> None:
            if "progress" in event:
                bars.show(**event["progress"])
            elif (notice := Notice(**event["notice"])) not in said:
                said.add(notice)
                notices.append(notice)
                if notice.warning and self._logged.get(notice.code) != notice.text:
                    self._logged[notice.code] = notice.text
                    calls.log.warning("%s", notice.text)

        call = calls.Call(
            listen, session=self._session or os.environ.get("KGRAPH_SESSION"), as_of=self._as_of
        )
        try:
            result = self._connection.call(described, arguments, call)
        finally:
            bars.close()
        return Results(result, notices) if isinstance(result, list) else result

    def _view(self, *, session: str | None = None, as_of: str | None = None) -> "Graph":
        """The same store for another session or time. Closing it leaves this graph open."""
        view = _View(self._connection, session=session or self._session, as_of=as_of or self._as_of)
        view._logged = self._logged
        return view

    def in_session(self, session: str) -> "Graph":
        """This graph as a session sees it, with its own short-lived paths such as `/scratch/`."""
        if not session:
            raise InvalidInput("session: must not be empty.")
        view = self._view(session=session)
        OPEN_GRAPHS.add(view)
        return view

    def as_of(self, time: Time) -> "Graph":
        """A read-only graph of what the store knew at a moment, before later edits, deletions and reinforcements.

        Its clock stands at that moment. To ask how strong edges were at a time, given all that is known today,
        pass `at` to an algorithm instead.
        """
        past = self._view(as_of=parse_time(time, "as_of").isoformat())
        past._ready()
        return past

    def graphql(self, query: str, variables: dict[str, Any] | None = None) -> dict[str, Any]:
        """Run a GraphQL query or mutation, and return its response: `data`, and `errors` if there were any."""
        from kgraph.api.execution import execute

        return execute(self, query, variables)

    def explore(self, ref_or_query: Ref | None = None) -> Any:
        """An interactive view for a notebook, opened on a memory or on what a search finds."""
        from kgraph.notebook.widget import explore

        return explore(self, ref_or_query)

    def close(self) -> None:
        """Let go of the store. If this process owned it, the next caller takes over."""
        if not self._closed:
            self._closed = True
            OPEN_GRAPHS.discard(self)
            self._connection.close()

    def __enter__(self) -> Self:
        return self

    def __exit__(self, kind: type | None, error: BaseException | None, trace: TracebackType | None) -> None:
        self.close()

    def __repr__(self) -> str:
        past = f" as of {self._as_of}" if self._as_of else ""
        return f"<kgraph.Graph {self._connection.folder or ':memory:'}{past}>"


class _View(Graph):
    def close(self) -> None:
        self._closed = True
