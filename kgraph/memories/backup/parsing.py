"""The checks that an export file must pass before any of it is believed."""

import re
from datetime import datetime
from typing import Annotated, TypeVar

import msgspec
from msgspec.structs import replace

from kgraph.clock import optional_time, parse_time
from kgraph.errors import InvalidInput, Refused
from kgraph.kinds import kinds
from kgraph.memories import fields, proposals, stated_causes, validity
from kgraph.memories.backup.document import FORMAT, Document, Step, unique_name
from kgraph.model import DURABLE, NOT_STORED, TIERS, TRACK_RECORD, Edge, Memory, Note, is_placeholder
from kgraph.relations import DEFAULT, hyphenated
from kgraph.store.changes import FORMAT_VERSION, ORDERS, memories_of
from kgraph.store.occurrence_notes import OCCURRENCE, edge_of, from_note, name_of
from kgraph.store.references import ALIAS

_ID = re.compile(r"[men][0-3][0-9a-f]{15}")
_MemoryId = Annotated[str, msgspec.Meta(pattern=r"^m[0-7][0-9a-f]{15}$")]
R = TypeVar("R", Memory, Edge, Note)


class _Merged(msgspec.Struct):
    merged: _MemoryId


class _Heading(msgspec.Struct):
    format: object = None
    version: object = None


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
    seen: set[object] = set()
    for record in document.records:
        for name in (record.id, unique_name(record)):
            if (type(record), name) in seen:
                raise InvalidInput(f"{name} is listed twice")
            seen.add((type(record), name))
    known = {memory.id for memory in document.memories}
    for record in document.records:
        if missing := set(memories_of(record)) - known:
            raise InvalidInput(
                f"{record.id} refers to the memory {missing.pop()}, which is not in `memories`"
            )
    return document


def _step(step: Step) -> Step:
    if not _ID.fullmatch(step.id) or (step.record and step.record.id != step.id):
        raise InvalidInput(f"history: {step.id[:40]!r} is not the id of its record")
    records = {
        name: _record(getattr(step, name)) for name in ("memory", "edge", "note") if getattr(step, name)
    }
    return replace(step, time=parse_time(step.time, "time"), **records)


def _check_note(note: Note) -> None:
    """Notes that later calls rely on must have their shape."""
    if note.topic in ORDERS:
        raise InvalidInput("topic: an erasure belongs to the store that made it")
    try:
        if note.topic == ALIAS:
            msgspec.convert((note.data, note.memories), tuple[_Merged | _MemoryId | None, tuple[_MemoryId]])
            msgspec.json.decode(note.name, type=tuple[str, str | None])
        elif note.topic == OCCURRENCE:
            _check_occurrence(note)
        elif note.topic == TRACK_RECORD:
            msgspec.convert(note.data, dict[str, tuple[bool, float | None, float]])
        elif note.topic == stated_causes.MADE:
            msgspec.convert(note.data, list[tuple[_MemoryId, str, _MemoryId, str]])
        elif note.topic == proposals.PROPOSAL:
            msgspec.convert((note.data, note.memories[:1]), tuple[proposals.Proposed, tuple[_MemoryId]])
    except msgspec.DecodeError:
        raise InvalidInput(f"data: this is not what a note of the topic {note.topic!r} holds") from None


def _check_occurrence(note: Note) -> None:
    seen = from_note(note)
    fields.optional(seen.evidence, "evidence", fields.MAX_VALUE_BYTES)
    date = parse_time(seen.occurred_at, "occurred_at")
    name = name_of(edge_of(note), seen.evidence, date if seen.dated else None)
    if date != seen.occurred_at or note.name != str(name) or not _ID.fullmatch(name.edge):
        raise InvalidInput("name: it does not match the occurrence's date and evidence")


def _record(record: R) -> R:
    """The record under the same rules as a write, with times in UTC and nothing that is worked out on reading."""
    try:
        ids = (record.id, *memories_of(record))
        if not all(map(_ID.fullmatch, ids)) or record.id[0] != type(record).__name__[0].lower():
            raise InvalidInput("id: not an id that kgraph gives")
        if isinstance(record, Note):
            _check_note(record)
            return record
        times = {
            name: optional_time(value, name)
            for name in record.__struct_fields__
            if isinstance(value := getattr(record, name), datetime)
        }
        fields.fraction(record.confidence, "confidence")
        fields.metadata(record.metadata)
        if isinstance(record, Edge):
            return replace(_edge(record), **times)  # type: ignore[return-value]
        return replace(_memory(record), **times)
    except InvalidInput as error:
        raise InvalidInput(f"{getattr(record, 'key', record.id)[:80]!r}, {error}") from None


def _edge(edge: Edge) -> Edge:
    if edge.source == edge.target:
        raise InvalidInput("target: a memory cannot be linked to itself")
    DEFAULT.read(edge.relation)  # Only a check: a signature covers the relation as it is spelled.
    fields.validity(optional_time(edge.valid_from, "valid_from"), optional_time(edge.valid_to, "valid_to"))
    edge = replace(edge, gaps=validity.gaps(edge.gaps))
    shown = dict.fromkeys(
        (
            "source_key",
            "target_key",
            "source_namespace",
            "target_namespace",
            "occurrence_count",
            "occurrences",
        ),
        NOT_STORED,
    )
    return replace(
        edge, relation=hyphenated(edge.relation), decay=fields.decay(edge.decay), strength=0.0, **shown
    )


def _memory(memory: Memory) -> Memory:
    fields.count(memory.version, "version")
    return replace(
        memory,
        version=1 if is_placeholder(memory) and memory.value else memory.version,  # Filled in by an edit.
        key=fields.key(memory.key),
        namespace=fields.name(memory.namespace, "namespace"),
        kind=fields.choice(memory.kind, "kind", kinds()),
        tier=fields.choice(memory.tier, "tier", TIERS),
        tags=fields.tags(memory.tags),
        digest=fields.digest(fields.text(memory.value, "value")),
        expired=False,
        superseded_by=None,
        status=None,
        stale=None,
        route=DURABLE,
    )
