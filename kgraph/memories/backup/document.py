"""The export format, and the checks that a file must pass before any of it is believed."""

import hashlib
import re
from collections.abc import Iterable
from datetime import datetime
from typing import Literal, TypeVar

import msgspec
from msgspec.structs import replace

from kgraph.clock import optional_time, parse_time
from kgraph.errors import InvalidInput, Refused
from kgraph.memories import fields
from kgraph.model import DURABLE, KINDS, TIERS, Edge, Memory, Note, Stored, is_placeholder
from kgraph.store.changes import ERASURE, FORMAT_VERSION, Change, memories_of
from kgraph.store.witnesses import Signature

FORMAT = "kgraph-export"
_ID = re.compile(r"[men][0-3][0-9a-f]{15}")
R = TypeVar("R", Memory, Edge, Note)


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


class Vectors(msgspec.Struct, frozen=True):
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
    vectors: Vectors | None = None

    @property
    def graph(self) -> list[Memory | Edge]:
        return [*self.memories, *self.edges]

    @property
    def records(self) -> list[Stored]:
        return [*self.memories, *self.edges, *self.notes]


class Contents:
    """A document's records, looked up as a store's are."""

    def __init__(self, document: Document) -> None:
        self._memories = {memory.id: memory for memory in document.memories}
        self._edges = {(edge.source, edge.relation, edge.target): edge for edge in document.edges}

    def memory(self, wanted: str) -> Memory | None:
        return self._memories.get(wanted)

    def edge(self, source: str, relation: str, target: str) -> Edge | None:
        return self._edges.get((source, relation, target))


class _Heading(msgspec.Struct):
    format: object = None
    version: object = None


def from_changes(changes: Iterable[Change], now: datetime) -> Document:
    """The document for a journal. Whatever refers to a memory that is not there is left out."""
    steps = [change for change in changes if getattr(change.record, "topic", None) != ERASURE]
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
        and Vectors(vectors.model, {k: v for k, v in vectors.embeddings.items() if k in wanted}),
    )


def in_namespace(document: Document, namespace: str) -> Document:
    """One namespace's memories, with the entities that they are linked to."""
    past = [step.memory for step in document.history if step.memory]
    latest = {memory.id: memory for memory in (*past, *document.memories)}
    own = {identity for identity, memory in latest.items() if memory.namespace == namespace}
    linked = {end for edge in document.edges if own & {edge.source, edge.target} for end in memories_of(edge)}
    return replace(
        only(document, own | {each for each in linked if is_placeholder(latest[each])}), namespace=namespace
    )


def parse(text: str | bytes, origin: str = "The document") -> Document:
    try:
        heading = msgspec.json.decode(text, type=_Heading)
    except msgspec.ValidationError:
        heading = _Heading()
    except (msgspec.DecodeError, RecursionError) as error:
        raise InvalidInput(
            f"{origin} is not one whole JSON document ({error}). If it is an export, it was cut off or edited; "
            "for other formats use `kgraph ingest`."
        ) from None
    if heading.format != FORMAT or type(heading.version) is not int:
        raise InvalidInput(
            f"{origin} was not written by `kgraph memory export`. For other formats use `kgraph ingest`."
        )
    if heading.version > FORMAT_VERSION:
        raise Refused(
            f"{origin} has format version {heading.version}, and this kgraph reads up to version {FORMAT_VERSION}. "
            "Upgrade kgraph. Nothing was imported."
        )
    try:
        return _checked(msgspec.json.decode(text, type=Document))
    except (msgspec.DecodeError, InvalidInput, RecursionError) as error:
        raise InvalidInput(
            f"{origin} cannot be imported: {str(error).rstrip('.')}. Nothing was imported."
        ) from None


def _checked(document: Document) -> Document:
    document = replace(
        document,
        memories=[_record(each) for each in document.memories],
        edges=[_record(each) for each in document.edges],
        notes=[_record(each) for each in document.notes],
        history=[_step(each) for each in document.history],
    )
    memories, edges, notes = document.memories, document.edges, document.notes
    names: list[list[object]] = [
        [(memory.namespace, memory.key) for memory in memories],
        [(edge.source, edge.relation, edge.target) for edge in edges],
        [(note.topic, note.name) for note in notes],
        [record.id for record in document.records],
    ]
    for listed in names:
        seen: set[object] = set()
        for name in listed:
            if name in seen:
                raise InvalidInput(f"{name} is listed twice")
            seen.add(name)
    known = {memory.id for memory in memories}
    for record in document.records:
        if missing := set(memories_of(record)) - known:
            raise InvalidInput(
                f"{record.id} refers to the memory {missing.pop()}, which is not in `memories`"
            )
    return document


def _step(step: Step) -> Step:
    if not _ID.fullmatch(step.id) or (step.record and step.record.id != step.id):
        raise InvalidInput(f"history: {step.id[:40]!r} is not the id of its record")
    return Step(
        parse_time(step.time, "time"),
        step.action,
        step.id,
        step.memory and _record(step.memory),
        step.edge and _record(step.edge),
        step.note and _record(step.note),
    )


def _record(record: R) -> R:
    """The record under the same rules as a write, with times in UTC and nothing that is worked out on reading."""
    try:
        ids = (record.id, *memories_of(record))
        if not all(map(_ID.fullmatch, ids)) or record.id[0] != type(record).__name__[0].lower():
            raise InvalidInput("id: not an id that kgraph gives")
        if isinstance(record, Note):
            if record.topic == ERASURE:
                raise InvalidInput("topic: an erasure belongs to the store that made it")
            return record
        times = {
            name: optional_time(value, name)
            for name in record.__struct_fields__
            if isinstance(value := getattr(record, name), datetime)
        }
        fields.fraction(record.confidence, "confidence")
        fields.metadata(record.metadata)
        if isinstance(record, Edge):
            if record.source == record.target:
                raise InvalidInput("target: a memory cannot be linked to itself")
            relation, reverse = fields.relation(record.relation)
            if reverse:
                raise InvalidInput("relation: write `caused`, with the cause as the source")
            return replace(record, relation=relation, decay=fields.decay(record.decay), strength=0.0, **times)
        fields.count(record.version, "version")
        return replace(
            record,
            key=fields.key(record.key),
            namespace=fields.name(record.namespace, "namespace"),
            kind=fields.choice(record.kind, "kind", KINDS),
            tier=fields.choice(record.tier, "tier", TIERS),
            tags=fields.tags(record.tags),
            digest=hashlib.sha256(fields.text(record.value, "value").encode()).hexdigest(),
            expired=False,
            superseded_by=None,
            route=DURABLE,
            **times,
        )
    except InvalidInput as error:
        raise InvalidInput(f"{getattr(record, 'key', record.id)[:80]!r}, {error}") from None
