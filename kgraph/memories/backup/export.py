"""Writing a store, as of one change, into an export document."""

from typing import Any

import msgspec
from msgspec.structs import replace

from kgraph import calls
from kgraph.memories.backup.document import ChainHead, Document, Vectors, from_changes, in_namespace
from kgraph.model import Record
from kgraph.store.changes import not_embedded, stamp, unseal
from kgraph.store.store import Store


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


def snapshot(store: Store, namespace: str | None = None, include_vectors: bool = False) -> Document:
    # The journal up to a fixed change cannot change, so writers need not be stopped.
    journal, position = store.journal, store.acknowledged
    head = ChainHead(journal.meta("id") or "", position, store.fingerprint(position) or "")
    changes = unseal(journal.entries(0, position), journal.codec)
    document = whole = replace(from_changes(changes, store.now()), head=head)
    if namespace is not None:
        document = in_namespace(whole, namespace)
        own = {memory.id for memory in document.memories if memory.namespace == namespace}
        if cut := len({edge.id for edge in whole.edges if own & {edge.source, edge.target}}) - len(
            document.edges
        ):
            calls.notice("edges-left-out", f"{cut:,} edges to other namespaces were left out.", count=cut)
    marks = journal.embeddings([not_embedded(memory)[:2] for memory in document.memories])
    document = replace(document, not_embedded=sorted(mark.memory for mark in marks))
    if not include_vectors:
        return document
    model = store.embedder.name
    found = journal.embeddings([(memory.id, stamp(model, memory)) for memory in document.memories])
    if waiting := len(document.memories) - len({each.memory for each in (*found, *marks)}):
        calls.notice(
            "backlog",
            f"{waiting:,} memories have not been embedded yet and go without vectors.",
            count=waiting,
        )
    return replace(document, vectors=Vectors(model, {each.memory: each.vectors for each in found}))


def export_text(
    store: Store, namespace: str | None = None, include_vectors: bool = False
) -> tuple[str, Exported]:
    document = snapshot(store, namespace, include_vectors)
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
        namespace: Only this namespace.
        include_vectors: Include the embeddings, which spares the importing machine computing them.
    """
    return dict(msgspec.to_builtins(snapshot(store, namespace, include_vectors)))
