"""What the journal holds: changes, the blocks that they are kept in, and embeddings."""

import functools
from collections.abc import Callable, Iterable, Iterator
from datetime import datetime
from hashlib import sha256
from typing import Any, NamedTuple, Protocol

import msgspec

from kgraph.clock import from_micros
from kgraph.model import STATED_IN, Edge, Memory, Note, Stored

#: The version of the journal and of export files.
FORMAT_VERSION = 2
#: The `meta` that holds a journal's earlier format, from when its version is raised until its records are upgraded.
UPGRADE_FROM = "upgrade_from"
SALT_BYTES = 16
#: The topic of the note that a purge leaves: whose changes were erased, and up to which number.
ERASURE = "erasure"
#: The topic of the note that `compact` leaves: up to which number the changes that no longer stood were dropped.
COMPACTION = "compaction"
#: Such notes speak of one journal's numbers, and so are never exported or imported.
ORDERS = (ERASURE, COMPACTION)
#: The action of a block that holds many changes.
BATCH = "batch"
_VERBS = {
    kind: (f"{kind.__name__.lower()}.put", f"{kind.__name__.lower()}.delete") for kind in (Memory, Edge, Note)
}
_ACTIONS: dict[str, tuple[Callable[[bytes], Any], bool]] = {
    action: (msgspec.json.Decoder(kind).decode, action == pair[1])
    for kind, pair in _VERBS.items()
    for action in pair
}


class JournalChange(msgspec.Struct, frozen=True, gc=False):
    """One record put or deleted. It holds the outcome, so replaying it reads no clock."""

    number: int
    time: datetime
    request: str
    record: Stored
    deleted: bool = False

    @property
    def action(self) -> str:
        return _VERBS[type(self.record)][self.deleted]


class Head(NamedTuple):
    """The end of the chain. `time` is in microseconds."""

    number: int = 0
    time: int = 0
    hash: bytes = bytes(32)


class Block(NamedTuple):
    """A link of the chain: a header without any of the user's text, and a body that can be erased.

    It holds one change, or a batch of them. A batch has the `number` of its last, and their count for a `subject`.
    """

    number: int
    time: int
    request: str
    action: str
    subject: str
    memories: str
    digest: bytes
    previous: bytes
    body: bytes | None

    @property
    def first(self) -> int:
        """The number of its first change."""
        return self.number - int(self.subject) + 1 if self.action == BATCH else self.number

    @property
    def head(self) -> Head:
        number, time, request, action, subject, memories, digest, previous, _ = self
        header = f"{number}|{time}|{request}|{action}|{subject}|{memories}|".encode()
        return Head(number, time, sha256(header + digest + previous).digest())


class Entry(NamedTuple):
    """One change out of its block. `record` is JSON that matches the salted `digest`, or None if it was erased."""

    number: int
    action: str
    subject: str
    memories: str
    digest: bytes
    record: bytes | None
    block: Block


class Embedding(NamedTuple):
    """A memory's text under one model: little-endian float32 rows, one for each piece of the text."""

    memory: str
    stamp: str
    vectors: bytes


class Codec(Protocol):
    """What every body, embedding, reply and usage event passes through on its way to disk."""

    def encode(self, data: bytes) -> bytes: ...

    def decode(self, data: bytes) -> bytes:
        """Raises `Damaged` for data that it did not encode."""

    def blind(self, text: str) -> bytes:
        """A look-up key for the text."""


class Plain:
    """The codec of a store that is not encrypted."""

    def encode(self, data: bytes) -> bytes:
        return data

    def decode(self, data: bytes) -> bytes:
        return data

    def blind(self, text: str) -> bytes:
        return sha256(text.encode()).digest()[:16]


def stamp(model: str, memory: Memory) -> str:
    """Names a memory's searchable text under a model, so that its embedding outlives other edits."""
    return sha256(msgspec.json.encode((model, memory.key, memory.tags, memory.digest))).hexdigest()[:32]


def not_embedded(memory: Memory) -> Embedding:
    """The mark, kept among the embeddings, of a memory that its writer wants no model to embed."""
    return Embedding(memory.id, stamp("", memory), b"")


def memories_of(record: Stored) -> list[str]:
    """The ids of the memories whose erasure must also erase this record."""
    if isinstance(record, Edge):
        return [record.source, record.target]
    return record.memories if isinstance(record, Note) else [record.id]


def quoted(record: Stored) -> str:
    """For a header: those memories, and the one whose sentence is the evidence of an edge or an occurrence."""
    if isinstance(record, Memory):
        return record.id
    if isinstance(record, Edge):
        ids, data = f"{record.source} {record.target}", record.metadata
    else:
        ids, data = " ".join(record.memories), record.data
    if data and isinstance(data, dict) and str(data.get(STATED_IN, "")).isalnum():
        return f"{ids} {data[STATED_IN]}".lstrip()
    return ids


def decode(entries: Iterable[Entry]) -> Iterator[JournalChange]:
    """The changes that have not been erased."""
    moment = functools.lru_cache(maxsize=1)(from_micros)
    for number, action, _, _, _, record, block in entries:
        if record is not None:
            read, deleted = _ACTIONS[action]
            yield JournalChange(number, moment(block.time), block.request, read(record), deleted)
