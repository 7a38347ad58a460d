"""Many changes in one block of the journal, compressed, of which any one can still be erased.

The block's digest covers the changes' headers and a salted digest of each record. The salts come from one seed, so they
take no room. A purge destroys the seed, and writes out the salts of the records that stay and the others' digests.
"""

from collections.abc import Callable, Iterator, Sequence
from hashlib import sha256, shake_128
from itertools import chain
from os import urandom
from typing import NamedTuple

import msgspec
import xxhash

from kgraph.errors import Damaged
from kgraph.model import number
from kgraph.store.changes import SALT_BYTES, Block, Codec, Entry, JournalChange, quoted

#: Reading one change opens its whole batch, which at this size takes a third of a millisecond.
MOST_CHANGES = 256
_MOST_BYTES = 4 << 20
_DIGEST_BYTES, _CHECKSUM_BYTES = 32, 16
_json_lines = msgspec.json.Encoder().encode_lines


class Packed(NamedTuple):
    """A batch that has no place in the chain yet."""

    changes: int
    digest: bytes
    body: bytes


class _Contents(msgspec.Struct, array_like=True):
    """`lines` has each change's header and then its record, which is empty once erased. So they compress best."""

    lines: bytes
    seed: bytes
    salts: bytes = b""
    erased_digests: bytes = b""

    def split(self) -> tuple[list[bytes], list[bytes]]:
        """The headers and the records."""
        lines = self.lines.split(b"\n")
        return lines[::2], lines[1::2]

    def all_salts(self, count: int) -> list[bytes]:
        return _pieces(
            shake_128(self.seed).digest(count * SALT_BYTES) if self.seed else self.salts, SALT_BYTES
        )

    def digests(self, records: list[bytes]) -> list[bytes]:
        erased = iter(_pieces(self.erased_digests, _DIGEST_BYTES))
        return [
            sha256(salt + record).digest() if record else next(erased, b"")
            for salt, record in zip(self.all_salts(len(records)), records, strict=True)
        ]


def _joined(headers: list[bytes], records: list[bytes]) -> bytes:
    return b"\n".join(chain.from_iterable(zip(headers, records, strict=True)))


def _digest(headers: list[bytes], digests: list[bytes]) -> bytes:
    return sha256(sha256(b"\n".join(headers)).digest() + b"".join(digests)).digest()


class _Frame(msgspec.Struct, array_like=True):
    """A body, after its checksum. `subjects` has the first and the last number of each unbroken run of ids."""

    subjects: list[tuple[int, int]]
    size: int
    compressed: bytes


_FRAME, _CONTENTS = msgspec.msgpack.Decoder(_Frame), msgspec.msgpack.Decoder(_Contents)


def _pieces(data: bytes, size: int) -> list[bytes]:
    return [data[start : start + size] for start in range(0, len(data), size)]


def _runs(ids: list[str]) -> list[tuple[int, int]]:
    """No run is longer than a batch, which bounds the search for the runs that hold a number."""
    first, last = number(ids[0]), number(ids[-1])
    if last - first + 1 == len(set(ids)) == len(ids) and ids == sorted(ids) and ids[0][0] == ids[-1][0]:
        return [(first, last)]
    numbers = set(map(number, ids))
    starts = sorted(each for each in numbers if each - 1 not in numbers)
    ends = sorted(each for each in numbers if each + 1 not in numbers)
    return list(zip(starts, ends, strict=True))


def _body(contents: _Contents, subjects: list[tuple[int, int]], codec: Codec) -> bytes:
    import pyarrow as pa

    data = msgspec.msgpack.encode(contents)
    frame = msgspec.msgpack.encode(_Frame(subjects, len(data), pa.compress(data, "zstd", asbytes=True)))
    return codec.encode(xxhash.xxh3_128_digest(frame) + frame)


def pack(changes: Sequence[JournalChange], codec: Codec) -> Iterator[Packed]:
    for start in range(0, len(changes), MOST_CHANGES):
        yield from _pack(changes[start : start + MOST_CHANGES], codec)


def _pack(changes: Sequence[JournalChange], codec: Codec) -> Iterator[Packed]:
    lines = _json_lines([change.record for change in changes])
    if len(lines) > _MOST_BYTES and len(changes) > 1:
        yield from _pack(changes[: len(changes) // 2], codec)
        yield from _pack(changes[len(changes) // 2 :], codec)
        return
    text = "\n".join([f"{each.action} {each.record.id} {quoted(each.record)}" for each in changes])
    headers, records = text.encode().split(b"\n"), lines.split(b"\n")[:-1]
    contents = _Contents(_joined(headers, records), urandom(_DIGEST_BYTES))
    digest = _digest(headers, contents.digests(records))
    yield Packed(len(changes), digest, _body(contents, _runs([each.record.id for each in changes]), codec))


def _edited(block: Block) -> Damaged:
    return Damaged(
        f"one of the changes {block.first} to {block.number} was edited: their batch does not match"
    )


def _frame(block: Block, codec: Codec) -> _Frame:
    try:
        body = codec.decode(block.body or b"")
        if xxhash.xxh3_128_digest(body[_CHECKSUM_BYTES:]) == body[:_CHECKSUM_BYTES]:
            return _FRAME.decode(body[_CHECKSUM_BYTES:])
    except (Damaged, TypeError, msgspec.DecodeError):
        pass
    raise _edited(block)


def subjects(block: Block, codec: Codec) -> list[tuple[int, int]]:
    """The runs of the numbers of its records' ids. This finds damage to the batch, but not a forgery."""
    return _frame(block, codec).subjects


def _contents(block: Block, codec: Codec) -> _Contents:
    import pyarrow as pa

    frame = _frame(block, codec)
    try:
        return _CONTENTS.decode(pa.decompress(frame.compressed, frame.size, "zstd"))
    except (pa.ArrowException, OSError, ValueError, OverflowError):
        raise _edited(block) from None


def entries(block: Block, codec: Codec) -> list[Entry]:
    """Raises `Damaged` unless they match the block's digest."""
    contents = _contents(block, codec)
    headers, records = contents.split()
    numbers = range(block.first, block.number + 1)
    if not len(numbers) == len(records) == len(contents.all_salts(len(records))):
        raise _edited(block)
    digests = contents.digests(records)
    if _digest(headers, digests) != block.digest:
        raise _edited(block)
    found = []
    for place, header, digest, record in zip(numbers, headers, digests, records, strict=True):
        action, subject, memories = header.decode().split(" ", 2)
        found.append(Entry(place, action, subject, memories, digest, record or None, block))
    return found


def is_about(block: Block, codec: Codec, memories: set[str]) -> bool:
    headers, _ = _contents(block, codec).split()
    return not memories.isdisjoint(b" ".join(headers).decode().split())


def without(block: Block, codec: Codec, unwanted: Callable[[Entry], bool], *, purge: bool) -> bytes:
    """Its body without some records. After a `purge`, not even a right guess at one of them can be confirmed."""
    contents, held = _contents(block, codec), entries(block, codec)
    records = [b"" if unwanted(entry) else entry.record or b"" for entry in held]
    if purge or not contents.seed:
        salts = zip(contents.all_salts(len(held)), records, strict=True)
        contents.salts = b"".join(salt if record else bytes(SALT_BYTES) for salt, record in salts)
        contents.seed = b""
    contents.lines = _joined(contents.split()[0], records)
    erased = (entry for entry, record in zip(held, records, strict=True) if not record)
    contents.erased_digests = b"".join(entry.digest for entry in erased)
    return _body(contents, subjects(block, codec), codec)
