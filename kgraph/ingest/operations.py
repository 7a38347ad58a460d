"""The graph's methods for importing. The caller reads its own files, and the store's owner loads the rows."""

import os
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import Any

from kgraph import calls
from kgraph.ingest import loader, past, readers
from kgraph.ingest.confining import confine
from kgraph.ingest.ends import check_namespace
from kgraph.ingest.readers.source import Columns, Source, repository_of
from kgraph.ingest.report import IngestReport
from kgraph.memories import fields
from kgraph.model import Notice
from kgraph.operation import Operations, operation
from kgraph.progress import Bars

FilePath = str | os.PathLike[str]


@contextmanager
def _listening() -> Iterator[list[Notice]]:
    """Reading happens outside any operation, so it needs a call of its own for bars and notices."""
    notices: list[Notice] = []
    bars = Bars()

    def listen(event: calls.Event) -> None:
        if "progress" in event:
            bars.show(**event["progress"])
        else:
            notices.append(notice := Notice(**event["notice"]))
            if notice.warning:
                calls.log.warning("%s", notice.text)

    try:
        with calls.serving(calls.Call(listen)):
            yield notices
    finally:
        bars.close()


class Ingestion(Operations):
    _last: Any
    _load_batches = operation(loader.load, writes=True)
    _unknown_keys = operation(loader.unknown)
    _earlier_imports = operation(past.earlier)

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
            source: A path or an object.
            format: jsonl, json, csv, graphml, adr, git, markdown, claude, ruflo or mcp-memory; by default it is
                told from the source. With `claude`, a project's folder stands for its auto-memory.
            namespace: Put everything here, and look for the ends of edges only here.
            embed: False leaves what is written to keyword search, until it is ingested again with True.
            columns: The source's own name for each field, like `{"source": "cause.label"}`; or, for a file without
                a header, the names of its columns in order.
            skip_invalid: Load the good rows and report the bad ones, instead of refusing all.
            all_projects: Read Claude Code's auto-memory of every project.
        """
        if namespace is not None:
            fields.name(namespace, "namespace")
        with _listening() as notices:
            batches = readers.read(
                self._source(source, namespace, columns=columns, all_projects=all_projects), format
            )
            if namespace is not None:
                for batch in batches:
                    check_namespace(batch, namespace)
                confine(batches, namespace)
        report = self._load_batches(batches, embed=embed, skip_invalid=skip_invalid)
        self._last.notices[:0] = notices
        return report

    def _source(self, data: Any, chosen: str | None = None, **options: Any) -> Source:
        return Source(
            data,
            unknown=lambda keys, namespace: self._unknown_keys(list(keys), chosen or namespace),
            earlier=lambda format, namespace: self._earlier_imports(format, chosen or namespace),
            **options,
        )

    def _ingest_project(self, folder: FilePath) -> IngestReport:
        """What a session's start brings in: auto-memory, new commits and decision records, as far as there are any."""
        source = self._source(Path(folder).resolve(), routine=True)
        batches = readers.read(source, "claude")
        if repository_of(source.path):
            batches += readers.read(source, "git")
        return self._load_batches(batches, skip_invalid=True, routine=True)
