"""The hash chain: sealing changes into its blocks, opening those, and checking it from end to end."""

import itertools
import os
from collections.abc import Callable, Iterable, Iterator, Sequence
from datetime import datetime
from hashlib import sha256
from operator import attrgetter
from typing import NamedTuple

import msgspec

from kgraph.clock import micros
from kgraph.errors import Damaged
from kgraph.model import Note
from kgraph.store import batches
from kgraph.store.changes import (
    BATCH,
    COMPACTION,
    ERASURE,
    SALT_BYTES,
    Block,
    Codec,
    Entry,
    Head,
    JournalChange,
    quoted,
)

#: This many changes of one write and one time are kept in batches. Fewer get a block each, which is quicker to read.
BATCH_FROM = 256
_NOTE = msgspec.json.Decoder(Note)


class Staged(NamedTuple):
    """Changes that were packed before their write had its turn. They go before its other changes.

    Attributes:
        unembedded: Whether some of its memories came without vectors, and without the mark that they want none.
        adopt: Makes the catalogue show them. It is called once they are in the journal, under the writer's lock.
        update_search: Makes search find them. It is called after that, while other writes go on.
    """

    changes: int
    batches: Iterable[batches.Packed]
    time: datetime
    request: str
    unembedded: bool
    adopt: Callable[[], None]
    update_search: Callable[[], None]


def seal(
    changes: Sequence[JournalChange], head: Head, codec: Codec, staged: Staged | None
) -> Iterator[Block]:
    """Chain changes onto the head."""
    previous = head.hash
    for block in _unchained(changes, head.number, codec, staged):
        block = block._replace(previous=previous)
        previous = block.head.hash
        yield block


def _unchained(
    changes: Sequence[JournalChange], last: int, codec: Codec, staged: Staged | None
) -> Iterator[Block]:
    if staged:
        yield from _batch_blocks(staged.batches, last, staged.time, staged.request)
    for (time, request), group in itertools.groupby(changes, attrgetter("time", "request")):
        alike = list(group)
        if len(alike) >= BATCH_FROM:
            yield from _batch_blocks(batches.pack(alike, codec), alike[0].number - 1, time, request)
            continue
        for change in alike:
            body = os.urandom(SALT_BYTES) + msgspec.json.encode(change.record)
            header = (change.number, micros(time), request, change.action, change.record.id)
            yield Block(*header, quoted(change.record), sha256(body).digest(), b"", codec.encode(body))


def _batch_blocks(
    packed: Iterable[batches.Packed], last: int, time: datetime, request: str
) -> Iterator[Block]:
    for count, digest, body in packed:
        last += count
        yield Block(last, micros(time), request, BATCH, str(count), "", digest, b"", body)


def entries_of(block: Block, codec: Codec) -> list[Entry]:
    """Raises `Damaged` unless they match the block's digest."""
    if block.action == BATCH:
        return batches.entries(block, codec)
    record = None if block.body is None else _checked(block, block.body, codec)[SALT_BYTES:]
    return [Entry(block.number, block.action, block.subject, block.memories, block.digest, record, block)]


def _checked(block: Block, body: bytes, codec: Codec) -> bytes:
    try:
        body = codec.decode(body)
        if sha256(body).digest() == block.digest:
            return body
    except (Damaged, TypeError):
        pass
    raise Damaged(f"change {block.number} was edited: its body does not match its digest")


class _Erasures:
    """Finds the changes that were emptied though neither a purge nor a compaction asked for that."""

    def __init__(self) -> None:
        self._erased: list[tuple[int, str]] = []
        self._purged: dict[str, int] = {}
        self._compacted = 0
        #: For each record whose latest change is erased, that change. And for each erased change, when it was undone.
        self._latest: dict[str, int] = {}
        self._undone: dict[int, int] = {}

    def add(self, entry: Entry) -> None:
        if entry.subject in self._latest:
            self._undone[self._latest.pop(entry.subject)] = entry.number
        if entry.record is None:
            self._erased.append((entry.number, entry.memories))
            if entry.action.endswith(".delete"):
                self._undone[entry.number] = entry.number
            else:
                self._latest[entry.subject] = entry.number
        elif entry.action == "note.put":
            note = _NOTE.decode(entry.record)
            if note.topic == ERASURE:
                self._purged |= dict.fromkeys(note.data["memories"], note.data["until"])
            elif note.topic == COMPACTION:
                self._compacted = max(self._compacted, note.data["until"])

    def check(self) -> None:
        for number, memories in self._erased:
            is_purged = any(self._purged.get(memory, 0) >= number for memory in memories.split())
            is_compacted = number in self._undone and self._undone[number] <= self._compacted
            if not is_purged and not is_compacted:
                raise Damaged(f"change {number} was emptied, and no purge asked for that")


def verify(blocks: Iterable[Block], codec: Codec, *, open_batches: bool = True) -> Head:
    """Walk the whole chain and return its head, or raise `Damaged`, naming the first change that is wrong.

    Without `open_batches` it goes by their checksums, which is many times quicker. Reading one still checks it.
    """
    head, erasures, has_read_all = Head(), _Erasures(), True
    remaining = iter(blocks)
    try:
        for block in remaining:
            if block.first != head.number + 1:
                raise Damaged(f"change {head.number + 1} is missing")
            if block.previous != head.hash:
                raise Damaged(_break_at(block, next(remaining, None)))
            if block.action == BATCH and not open_batches:
                batches.subjects(block, codec)
                has_read_all = False
            else:
                for entry in entries_of(block, codec):
                    erasures.add(entry)
            head = block.head
    except (TypeError, ValueError):
        raise Damaged(f"change {head.number + 1} was edited: its header cannot be read") from None
    if has_read_all:
        erasures.check()
    return head


def _break_at(block: Block, following: Block | None) -> str:
    """Of two blocks that do not link up, the later is sound if the one after it vouches for it."""
    if following is None and block.first > 1:
        return f"change {block.first - 1} or the last one, {block.number}, was edited or moved"
    sound = following is not None and following.previous == block.head.hash and block.first > 1
    return f"change {block.first - sound} was edited or moved"
