"""What the journal holds: changes, the chain that seals them, and embeddings."""

import functools
import hashlib
import os
from collections.abc import Iterable, Iterator
from datetime import datetime
from typing import NamedTuple, Protocol

import msgspec

from kgraph.clock import from_micros, micros
from kgraph.errors import Damaged
from kgraph.model import Edge, Memory, Note, Stored

#: The version of the journal and of export files.
FORMAT_VERSION = 1
SALT_BYTES = 16
#: The topic of the note that a purge leaves: whose changes were erased, and up to which number.
ERASURE = "erasure"
_NAMES = {Memory: "memory", Edge: "edge", Note: "note"}
_DECODERS = {name: msgspec.json.Decoder(kind) for kind, name in _NAMES.items()}


class Change(msgspec.Struct, frozen=True, gc=False):
    """One record put or deleted. It holds the outcome, so replaying it reads no clock."""

    number: int
    time: datetime
    request: str
    record: Stored
    deleted: bool = False

    @property
    def action(self) -> str:
        return f"{_NAMES[type(self.record)]}.{'delete' if self.deleted else 'put'}"


class Head(NamedTuple):
    """The end of the chain. `time` is in microseconds."""

    number: int = 0
    time: int = 0
    hash: bytes = bytes(32)


class Entry(NamedTuple):
    """A change as it is kept: a header without any of the user's text, and a body that can be erased."""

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
    def head(self) -> Head:
        text = f"{self.number}|{self.time}|{self.request}|{self.action}|{self.subject}|{self.memories}|"
        return Head(
            self.number, self.time, hashlib.sha256(text.encode() + self.digest + self.previous).digest()
        )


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
        return hashlib.sha256(text.encode()).digest()[:16]


def stamp(model: str, memory: Memory) -> str:
    """Names a memory's searchable text under a model, so that its embedding outlives other edits."""
    return hashlib.sha256(msgspec.json.encode((model, memory.key, memory.tags, memory.digest))).hexdigest()[
        :32
    ]


def not_embedded(memory: Memory) -> Embedding:
    """The mark, kept among the embeddings, of a memory that its writer wants no model to embed."""
    return Embedding(memory.id, stamp("", memory), b"")


def memories_of(record: Stored) -> list[str]:
    """The ids of the memories whose erasure must also erase this record."""
    if isinstance(record, Edge):
        return [record.source, record.target]
    return record.memories if isinstance(record, Note) else [record.id]


def _salts() -> Iterator[bytes]:
    while True:  # One system call for each would slow a bulk load.
        pool = os.urandom(SALT_BYTES * 64)
        yield from (pool[start : start + SALT_BYTES] for start in range(0, len(pool), SALT_BYTES))


def seal(changes: Iterable[Change], head: Head, codec: Codec) -> Iterator[Entry]:
    """Chain changes onto the head."""
    time, encode = functools.lru_cache(maxsize=1)(micros), msgspec.json.Encoder().encode
    for change, salt in zip(changes, _salts(), strict=False):
        body = salt + encode(change.record)
        entry = Entry(
            change.number,
            time(change.time),
            change.request,
            change.action,
            change.record.id,
            " ".join(memories_of(change.record)),
            hashlib.sha256(body).digest(),
            head.hash,
            codec.encode(body),
        )
        head = entry.head
        yield entry


def unseal(entries: Iterable[Entry], codec: Codec) -> Iterator[Change]:
    """The changes that have not been erased."""
    for entry in entries:
        if entry.body is not None:
            name, _, verb = entry.action.partition(".")
            record = _DECODERS[name].decode(_body(entry, codec)[SALT_BYTES:])
            yield Change(entry.number, from_micros(entry.time), entry.request, record, verb == "delete")


def _body(entry: Entry, codec: Codec) -> bytes:
    try:
        body = codec.decode(entry.body or b"")
        if hashlib.sha256(body).digest() == entry.digest:
            return body
    except (Damaged, TypeError):
        pass
    raise Damaged(f"change {entry.number} was edited: its body does not match its digest")


def verify(entries: Iterable[Entry], codec: Codec) -> Head:
    """Walk the whole chain and return its head, or raise `Damaged`, naming the first change that is wrong."""
    head, remaining = Head(), iter(entries)
    erased: list[Entry] = []
    purged: dict[str, int] = {}
    try:
        for entry in remaining:
            if entry.number != head.number + 1:
                raise Damaged(f"change {head.number + 1} is missing")
            if entry.previous != head.hash:
                raise Damaged(_break_at(entry, next(remaining, None)))
            if entry.body is None:
                erased.append(entry)
            elif ERASURE.encode() in _body(entry, codec) and entry.action == "note.put":
                note = next(unseal([entry], codec)).record
                if isinstance(note, Note) and note.topic == ERASURE:
                    purged |= dict.fromkeys(note.data["memories"], note.data["until"])
            head = entry.head
    except (TypeError, msgspec.DecodeError):
        raise Damaged(f"change {head.number + 1} was edited: its header cannot be read") from None
    for entry in erased:
        if all(purged.get(memory, 0) < entry.number for memory in entry.memories.split()):
            raise Damaged(f"change {entry.number} was emptied, and no purge asked for that")
    return head


def _break_at(entry: Entry, following: Entry | None) -> str:
    """Of two changes that do not link up, the later is sound if the one after it vouches for it."""
    if following is None and entry.number > 1:
        return f"change {entry.number - 1} or the last one, {entry.number}, was edited or moved"
    sound = following is not None and following.previous == entry.head.hash and entry.number > 1
    return f"change {entry.number - sound} was edited or moved"
