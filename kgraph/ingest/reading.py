"""The caller's half of an import: it reads its own files, and sends the rows to the store's owner."""

from collections import Counter
from collections.abc import Sequence

from kgraph import calls
from kgraph.errors import InvalidInput
from kgraph.ingest import pages, readers
from kgraph.ingest.endpoints import check_namespace
from kgraph.ingest.readers.source import Source
from kgraph.ingest.records import Batch, EdgeRow, MemoryRow, pack


def read(source: Source, format: str | None, namespace: str | None) -> tuple[bytes, bool, bool]:
    """The packed rows, whether they are transcripts, which are learned from, and whether any row was bad."""
    if not isinstance(namespace, str | None) or not isinstance(format, str | None):
        raise InvalidInput("namespace and format: each must be text.")
    batches = readers.read(source, format)
    formats = {batch.format for batch in batches}
    if "transcript" in formats and len(formats) > 1:
        raise InvalidInput("source: transcripts are learned from, not loaded. Ingest them by themselves.")
    if namespace is not None:
        if "transcript" in formats:
            raise InvalidInput("namespace: lessons from transcripts have a namespace of their own.")
        for batch in batches:
            check_namespace(batch, namespace)
        confine(batches, namespace)
    return pack(batches), "transcript" in formats, any(batch.problems for batch in batches)


def confine(batches: Sequence[Batch], namespace: str) -> None:
    """Keys that only their namespaces told apart become `namespace:key`, so that neither is lost."""
    names = {
        (row.namespace or batch.namespace, row.key)
        for batch in batches
        for row in pages.rows(batch, MemoryRow)
    }
    uses = Counter(key for _, key in names)
    keys = {name: name[1] if uses[name[1]] == 1 else ":".join(name) for name in names}
    spelled = {":".join(name): key for name, key in keys.items() if ":".join(name) not in uses}
    if shared := sorted(key for key, count in uses.items() if count > 1):
        text = f"Keys that are in several namespaces, such as {shared[0]!r}, were stored as namespace:key."
        calls.notice("renamed", text, count=len(shared))

    def confine_batch(batch: Batch) -> None:
        def key_of(space: str | None, key: str) -> str:
            return keys.get((space or batch.namespace, key)) or spelled.get(key, key)

        def confine_memory(row: MemoryRow) -> None:
            row.namespace, row.key = None, key_of(row.namespace, row.key)

        def confine_edge(edge: EdgeRow) -> None:
            edge.source_namespace, edge.source = None, key_of(edge.source_namespace, edge.source)
            edge.target_namespace, edge.target = None, key_of(edge.target_namespace, edge.target)

        pages.rewrite(batch, MemoryRow, confine_memory)
        pages.rewrite(batch, EdgeRow, confine_edge)
        batch.deletions = [(None, key) for _, key in batch.deletions if key not in uses]
        batch.namespace, batch.confined = namespace, True

    for batch in batches:
        confine_batch(batch)
