"""Writing a store, as of one change, into an export document."""

from itertools import chain
from typing import Any

import msgspec
from msgspec.structs import replace

from kgraph import calls
from kgraph.errors import NotFound
from kgraph.memories import compaction
from kgraph.memories.backup.document import ChainHead, Document, ExportedVectors, from_changes
from kgraph.memories.backup.partial import in_namespace
from kgraph.memories.entities import NAMED_IN_TEXT
from kgraph.model import Record
from kgraph.store import unembedded
from kgraph.store.changes import ERASURE, decode, stamp
from kgraph.store.store import Store
from kgraph.store.views import Moved


class Exported(Record, frozen=True):
    """What an export file holds.

    Attributes:
        memories: The number of memories, entities included.
        edges: The number of edges.
        changes: The number of changes in its history.
        vectors: The number of memories whose vectors it holds.
    """

    memories: int
    edges: int
    changes: int
    vectors: int


def counts(document: Document) -> Exported:
    vectors = len(document.vectors.embeddings) if document.vectors else 0
    return Exported(len(document.memories), len(document.edges), len(document.history), vectors)


def _whole(store: Store) -> Document:
    """Only a purge or a compaction alters the journal up to a fixed change, so writers need not be stopped."""
    journal, position = store.journal, store.acknowledged
    document = from_changes(decode(compaction.untorn(store, journal.entries(0, position))), store.now())
    if not store.read_only and any(note.data["until"] >= position for note in store.catalog.notes(ERASURE)):
        raise Moved
    head = ChainHead(journal.meta("id") or "", position, store.fingerprint(position) or "")
    return replace(document, head=head)


def _one_namespace(whole: Document, namespace: str) -> Document:
    document = replace(in_namespace(whole, namespace, whole.exported_at), history=[])
    own = {memory.id for memory in document.memories if memory.namespace == namespace}
    if not own:
        text = f"The namespace {namespace[:256]!r} has no memories, so the export has none."
        calls.notice("empty", text, warning=True)
    kept = {edge.id for edge in document.edges}
    stated = (edge for edge in whole.edges if edge.evidence != NAMED_IN_TEXT and edge.id not in kept)
    if cut := sum(edge.source in own or edge.target in own for edge in stated):
        calls.notice("edges-left-out", f"{cut:,} edges to other namespaces were left out.", count=cut)
    return document


def _snapshot(store: Store, document: Document, namespace: str | None, include_vectors: bool) -> Document:
    journal = store.journal
    if namespace is not None:
        document = _one_namespace(document, namespace)
    marked = unembedded.among(store, document.memories)
    document = replace(document, not_embedded=sorted(marked))
    if not include_vectors:
        return document
    model = store.embedder.name
    found = journal.embeddings([(memory.id, stamp(model, memory)) for memory in document.memories])
    if waiting := len(document.memories) - len(marked.union(each.memory for each in found)):
        text = f"{waiting:,} memories have not been embedded yet and go without vectors."
        calls.notice("backlog", text, count=waiting)
    return replace(document, vectors=ExportedVectors(model, {each.memory: each.vectors for each in found}))


def export_text(
    store: Store, namespace: str | None = None, include_vectors: bool = False
) -> tuple[str, Exported]:
    """An empty file, for a name that was mistyped, must not take the place of a backup."""
    whole = _whole(store)
    if store.folder and not store.acknowledged:
        raise NotFound(f"Nothing has ever been stored in {store.folder}, so there is nothing to export.")
    ever = chain(whole.memories, (step.memory for step in whole.history))
    if namespace is not None and not any(each and each.namespace == namespace for each in ever):
        raise NotFound(f"There is no namespace {namespace[:256]!r}, so there is nothing to export.")
    document = _snapshot(store, whole, namespace, include_vectors)
    return as_text(document), counts(document)


def as_text(document: Document) -> str:
    """JSON with a line for each record, which keeps it readable and its diffs small."""

    def encoded(value: object) -> str:
        if isinstance(value, list) and value:
            return "[\n" + ",\n".join(msgspec.json.encode(item).decode() for item in value) + "\n]"
        return msgspec.json.encode(value).decode()

    parts = msgspec.structs.asdict(document).items()
    return "{\n" + ",\n".join(f'"{name}": {encoded(value)}' for name, value in parts) + "\n}\n"


def export_document(
    store: Store, *, namespace: str | None = None, include_vectors: bool = False
) -> dict[str, Any]:
    """Everything in the store, history included, as the JSON document of an export file.

    Args:
        namespace: Only this namespace's present memories and edges, without any history.
        include_vectors: Include the embeddings, which spares the importing machine computing them.
    """
    return dict(msgspec.to_builtins(_snapshot(store, _whole(store), namespace, include_vectors)))
