"""The export format."""

from collections.abc import Iterable
from datetime import datetime
from typing import Literal

import msgspec
from msgspec.structs import replace

from kgraph.model import Edge, Memory, Note, Stored
from kgraph.store.changes import FORMAT_VERSION, ORDERS, JournalChange, memories_of
from kgraph.store.witnesses import Signature

FORMAT = "kgraph-export"


class Step(msgspec.Struct, frozen=True, omit_defaults=True, gc=False):
    """One change in the history. It has no record if it is a deletion, or the one that made the present record."""

    time: datetime
    action: Literal["put", "delete"]
    id: str
    memory: Memory | None = None
    edge: Edge | None = None
    note: Note | None = None

    @property
    def record(self) -> Stored | None:
        return self.memory or self.edge or self.note


class ExportedVectors(msgspec.Struct, frozen=True):
    model: str
    #: By memory id: little-endian float32 rows, as base64.
    embeddings: dict[str, bytes]


class ChainHead(msgspec.Struct, frozen=True):
    """Where the exporting store's chain ended. Signed, it shows later whether that end was cut off."""

    store: str
    number: int
    hash: str
    signatures: list[Signature] = []

    @property
    def covers(self) -> list[str]:
        return [self.store, str(self.number), self.hash]


class Document(msgspec.Struct, frozen=True, kw_only=True):
    format: str
    version: int
    exported_at: datetime
    namespace: str | None = None
    head: ChainHead | None = None
    memories: list[Memory]
    edges: list[Edge]
    notes: list[Note] = []
    history: list[Step] = []
    not_embedded: list[str] = []
    vectors: ExportedVectors | None = None

    @property
    def graph(self) -> list[Memory | Edge]:
        return [*self.memories, *self.edges]

    @property
    def records(self) -> list[Stored]:
        return [*self.memories, *self.edges, *self.notes]


class DocumentRecords:
    """A document's records, looked up as a store's are."""

    def __init__(self, document: Document) -> None:
        self._memories = {memory.id: memory for memory in document.memories}
        self._edges = {(edge.source, edge.relation, edge.target): edge for edge in document.edges}

    def memory(self, wanted: str) -> Memory | None:
        return self._memories.get(wanted)

    def edge(self, source: str, relation: str, target: str) -> Edge | None:
        return self._edges.get((source, relation, target))


def unique_name(record: Stored) -> tuple[str, ...]:
    """What no two records of one type may share."""
    if isinstance(record, Memory):
        return record.namespace, record.key
    if isinstance(record, Edge):
        return record.source, record.relation, record.target
    return record.topic, record.name


def from_changes(changes: Iterable[JournalChange], now: datetime) -> Document:
    """The document for a journal. Whatever refers to a memory that is not there is left out."""
    steps = [change for change in changes if getattr(change.record, "topic", None) not in ORDERS]
    last = {change.record.id: change for change in steps}
    live = {identity: change.record for identity, change in sorted(last.items()) if not change.deleted}
    present = [record for record in live.values() if all(each in live for each in memories_of(record))]
    history = []
    for change in steps:
        record = change.record
        past = {} if change.deleted or last[record.id] is change else {type(record).__name__.lower(): record}
        history.append(Step(change.time, "delete" if change.deleted else "put", record.id, **past))  # type: ignore[arg-type]
    return Document(
        format=FORMAT,
        version=FORMAT_VERSION,
        exported_at=now,
        memories=[record for record in present if isinstance(record, Memory)],
        edges=[record for record in present if isinstance(record, Edge)],
        notes=[record for record in present if isinstance(record, Note)],
        history=history,
    )


def only(document: Document, wanted: set[str]) -> Document:
    """The part of a document that is about these memories alone."""

    def inside(record: Stored) -> bool:
        return wanted.issuperset(memories_of(record) or [""])

    edges, notes = list(filter(inside, document.edges)), list(filter(inside, document.notes))
    ids = wanted | {edge.id for edge in edges} | {note.id for note in notes}
    ids |= {step.id for step in document.history if step.record and inside(step.record)}
    vectors = document.vectors
    return replace(
        document,
        memories=list(filter(inside, document.memories)),
        edges=edges,
        notes=notes,
        history=[step for step in document.history if step.id in ids],
        not_embedded=[each for each in document.not_embedded if each in wanted],
        vectors=vectors
        and ExportedVectors(vectors.model, {k: v for k, v in vectors.embeddings.items() if k in wanted}),
    )
