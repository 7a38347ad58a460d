"""The one public object. It inherits every operation, and adds the methods that use the caller's own files."""

import functools
import os
import threading
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from pathlib import Path
from typing import Any, Protocol, Self

import msgspec

from kgraph import calls, location
from kgraph.clock import parse_time
from kgraph.errors import InvalidInput, Unavailable
from kgraph.ingest import pages, project, readers, reading, writers
from kgraph.ingest.readers.source import Columns, Source
from kgraph.ingest.report import AutoMemoryStatus, IngestReport, Written
from kgraph.memories.backup import export, restore
from kgraph.memories.backup.files import read_export, write_export
from kgraph.model import Displayed, Edge, Notice, Ref, Results, Texts, Time
from kgraph.operation import Operation
from kgraph.progress import Bars
from kgraph.registry import Operations
from kgraph.trust import keys, signing, verification

FilePath = str | os.PathLike[str]


class Connection(Protocol):
    """Carries a call to wherever the store is open."""

    @property
    def folder(self) -> Path | None: ...

    def call(self, operation: Operation, arguments: dict[str, Any], call: calls.Call) -> Any: ...

    def close(self) -> None: ...


class Doors(Protocol):
    """What `graphql` and `explore` call. Both are built on the graph, so `kgraph.open()` hands them to it."""

    def graphql(self, graph: "Graph", query: str, variables: dict[str, Any] | None) -> dict[str, Any]: ...

    def explore(self, graph: "Graph", ref_or_query: object) -> Any: ...


class Graph(Operations, Displayed):
    """A memory graph, from `kgraph.open()`. It is safe to share between threads.

    A memory is referred to by its id, by its key where only one namespace has it, or as `namespace:key`.
    Times are datetimes or text, in UTC unless they say otherwise. Durations are seconds or text such as `7d`.
    """

    def __init__(
        self, connection: Connection, *, session: str | None = None, doors: Doors | None = None
    ) -> None:
        if not isinstance(session, str | None):
            raise InvalidInput(f"session: must be text, such as {str(session)[:60]!r}.")
        self._connection, self._session, self._doors = connection, session, doors
        self._as_of: str | None = None
        self._directory: str | None = None
        self._last = threading.local()
        self._closed = False
        #: The last warning of each kind, which a loop of calls need not log again.
        self._logged: dict[str, str] = {}

    @property
    def notices(self) -> list[Notice]:
        """What this thread's last call said beside its result, such as why there is no path."""
        return list(getattr(self._last, "notices", ()))

    @contextmanager
    def _calling(self) -> Iterator[calls.Call]:
        """A call whose notices and progress reach this thread's caller."""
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

        try:
            yield calls.Call(
                listen,
                session=self._session or os.environ.get("KGRAPH_SESSION"),
                as_of=self._as_of,
                directory=self._directory or location.working_directory(),
            )
        finally:
            self._last.notices = notices  # A call that this one made has put its own there.
            bars.close()

    def _view(
        self, *, session: str | None = None, as_of: str | None = None, directory: str | None = None
    ) -> "Graph":
        """The same store for another session, time or worktree. Closing it leaves this graph open."""
        view = _View(self._connection, session=session or self._session, doors=self._doors)
        view._as_of, view._logged = as_of or self._as_of, self._logged
        view._directory = directory or self._directory
        return view

    def in_session(self, session: str) -> "Graph":
        """This graph as a session sees it, with its own short-lived paths such as `/scratch/`."""
        if not session:
            raise InvalidInput("session: must not be empty.")
        return self._view(session=session)

    def as_of(self, time: Time) -> "Graph":
        """A read-only graph of what the store knew at a moment, before later edits, deletions and reinforcements.

        Its clock stands at that moment. To ask how strong edges were at a time, given all that is known today,
        pass `at` to an algorithm instead.
        """
        past = self._view(as_of=parse_time(time, "as_of").isoformat())
        past._ready()
        return past

    def ingest(
        self,
        source: Any,
        *,
        format: str | None = None,
        namespace: str | None = None,
        embed: bool = True,
        columns: Columns | None = None,
        skip_invalid: bool = False,
        all_projects: bool = False,
    ) -> IngestReport:
        """Bring in a file, a folder, a git repository, a DataFrame, a NetworkX graph or an iterable of dicts.

        A row with `key` and `value` is a memory, and one with `source` and `target` is an edge. It all goes in at
        once or not at all, is found by keyword when this returns, and is embedded in the background. Run again, it
        brings in only what changed in the source or is missing from the store.

        Args:
            source: A path, a list of paths, or an object.
            format: jsonl, json, csv, xlsx, parquet, graphml, adr, git, markdown, claude, transcript, ruflo or
                mcp-memory; by default it is told from the source. With `claude`, a project's folder stands for its
                auto-memory.
            namespace: Put everything here, and look for the ends of edges only here.
            embed: False leaves what is written to keyword search, until it is ingested again with True.
            columns: The source's own name for each field, like `{"source": "cause.label"}`; or, for a file without
                a header, the names of its columns in order.
            skip_invalid: Load the good rows and report the bad ones, instead of refusing all.
            all_projects: Read Claude Code's auto-memory of every project.
        """
        wanted = self._source(source, namespace, columns=columns, all_projects=all_projects)
        with pages.spooling():
            with self._calling() as call, calls.serving(call):
                packed, transcripts, has_bad_rows = reading.read(wanted, format, namespace)
            notices = self.notices
            if has_bad_rows and not (transcripts or skip_invalid):
                self._refuse_batches(packed)
            if transcripts:
                report = self._learn_from_transcripts(packed)
            else:
                report = self._load_batches(packed, embed=bool(embed), skip_invalid=bool(skip_invalid))
        self._last.notices[:0] = notices
        return report

    def _source(self, data: Any, chosen: str | None = None, **options: Any) -> Source:
        return Source(
            data,
            unknown=lambda keys, namespace: self._unknown_keys(list(keys), chosen or namespace),
            earlier=functools.cache(
                lambda format, namespace: self._earlier_imports(format, chosen or namespace)
            ),
            **options,
        )

    def auto_memory_status(
        self, folder: FilePath = ".", *, all_projects: bool = False
    ) -> list[AutoMemoryStatus]:
        """How far Claude Code's auto-memory has been imported, for each project. This changes nothing.

        Args:
            folder: A project's folder, or a folder of memories.
            all_projects: Every project that Claude Code has memories of.
        """
        source = self._source(readers.existing(folder), all_projects=all_projects)
        return Results(project.auto_memory(source, self._rehearse_batches))

    def write_graph(
        self, path: FilePath, *, format: str | None = None, namespace: Texts | None = None
    ) -> Written:
        """Write memories and edges to a file for other tools, and return how many of each. `ingest` reads it back.

        Args:
            path: The file, which is replaced.
            format: csv or graphml; by default it is told from the file's name.
            namespace: Only these namespaces, and the edges within them.
        """
        return writers.write(Path(path), format, lambda: self._contents(namespace))

    def export_file(
        self, path: FilePath, *, namespace: str | None = None, include_vectors: bool = False
    ) -> export.Exported:
        """Back up everything, history included, to one JSON file. It is consistent even while others write.

        Args:
            path: The file. It is replaced in one step, and only you can read it.
            namespace: Only this namespace.
            include_vectors: Include the embeddings, which spares the importing machine computing them.
        """
        text, exported = self._export_text(namespace, include_vectors)
        write_export(path, text)
        return exported

    def import_file(
        self,
        path: FilePath,
        *,
        namespace: str | None = None,
        replace: bool = False,
        trusted: bool = False,
    ) -> restore.Imported:
        """Import an export file, whole or not at all.

        It restores what is missing or was deleted, keeps the newer of two versions, and reports conflicts.

        Args:
            path: The file.
            namespace: Only this namespace.
            replace: Make the store, or the namespace, exactly what the file holds, deleting all else.
            trusted: Import only what a trusted witness has signed.
        """
        return self._import_text(read_export(path), os.fspath(path), namespace, replace, trusted)

    def verify(self, manifest: FilePath | dict[str, Any] | None = None) -> verification.Verification:
        """Check the hash chain of changes, and the signatures in the store or in a manifest.

        Args:
            manifest: A signed export, as a file or as a document. Its signatures are checked in place of the
                store's, and the chain is checked against its signed head, which also finds an end that was cut off.
        """
        if isinstance(manifest, str | os.PathLike):
            return self._verify_text(read_export(manifest), os.fspath(manifest))
        if manifest:
            return self._verify_text(msgspec.json.encode(manifest).decode(), "The manifest")
        return super().verify()

    def sign(
        self,
        private_key: FilePath,
        *,
        manifest: FilePath | None = None,
        only: Sequence[Ref | Edge] | None = None,
    ) -> signing.Signed:
        """Sign memories and edges, which then carry the key's `witness_id`. The key never leaves this process.

        Args:
            private_key: The file that `kgraph.keygen` wrote.
            manifest: An export file to sign. The signatures go into it, and into the store for what is the same
                there. By default, what the store holds now is signed.
            only: These memories and edges, or edge ids; by default all.
        """
        key = keys.private_key_in(private_key)
        text = self._export_text()[0] if manifest is None else read_export(manifest)
        return signing.sign(key, text, manifest, only, self.get, self._add_signatures)

    def graphql(self, query: str, variables: dict[str, Any] | None = None) -> dict[str, Any]:
        """Run a GraphQL query or mutation, and return its response: `data`, and `errors` if there were any."""
        return self._open_doors().graphql(self, query, variables)

    def explore(self, ref_or_query: object = None) -> Any:
        """An interactive view for a notebook, opened on a memory, a search or any result; by default the overview."""
        return self._open_doors().explore(self, ref_or_query)

    def _open_doors(self) -> Doors:
        if self._doors is None:
            raise Unavailable("graphql() and explore() need a graph from kgraph.open().")
        return self._doors

    def close(self) -> None:
        """Let go of the store. If this process owned it, the next caller takes over."""
        if not self._closed:
            self._closed = True
            self._connection.close()

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *exception: object) -> None:
        self.close()

    def __repr__(self) -> str:
        past = f" as of {self._as_of}" if self._as_of else ""
        return f"<kgraph.Graph {self._connection.folder or ':memory:'}{past}>"


class _View(Graph):
    def close(self) -> None:
        self._closed = True
