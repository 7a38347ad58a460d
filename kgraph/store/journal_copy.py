"""Copying one journal into another, block for block, and comparing the two."""

import hashlib
import itertools
from collections.abc import Callable, Iterable, Iterator, Sequence
from typing import NamedTuple, Protocol, TypeVar

from kgraph import calls
from kgraph.store.chain import entries_of, verify
from kgraph.store.changes import Block, Embedding, Head
from kgraph.store.journal import Journal

T = TypeVar("T")
#: What one transaction carries, and so the most that an interruption undoes.
BATCH_CHANGES, BATCH_BYTES = 5_000, 16 << 20


class Movable(Journal, Protocol):
    def append(self, blocks: Iterable[Block], embeddings: Iterable[Embedding] = ()) -> None: ...


class JournalCounts(NamedTuple):
    """What a journal holds. `chain` covers all of its history, and `contents` what stands at its end."""

    changes: int
    memories: int
    edges: int
    embeddings: int
    chain: str
    contents: str


def continues(journal: Journal, head: Head) -> bool:
    """Whether the journal begins with the very changes that lead up to that head."""
    return not head.number or [each.head for each in journal.blocks(head.number - 1, head.number)] == [head]


def _batches(items: Iterable[T], size: Callable[[T], tuple[int, int]]) -> Iterator[list[T]]:
    """`size` gives the number of changes in an item, and its bytes."""
    batch: list[T] = []
    count = held = 0
    for item in items:
        batch.append(item)
        changes, length = size(item)
        count, held = count + changes, held + length
        if count >= BATCH_CHANGES or held >= BATCH_BYTES:
            yield batch
            batch, count, held = [], 0, 0
    if batch:
        yield batch


def copy_changes(source: Journal, target: Movable, before: Callable[[Sequence[Block]], None]) -> None:
    """Append what the target lacks. `before` sees each batch first."""
    until = source.head().number
    blocks = source.blocks(target.head().number, until)
    for batch in _batches(blocks, lambda block: (block.number - block.first + 1, len(block.body or b""))):
        before(batch)
        target.append(batch)
        calls.progress("Moving changes", batch[-1].number, until)


def _digest(embedding: Embedding) -> bytes:
    return hashlib.sha256(f"{embedding.memory} {embedding.stamp} ".encode() + embedding.vectors).digest()


def copy_embeddings(source: Journal, target: Movable) -> None:
    """Make the target's embeddings the source's, writing only those that differ."""
    present = {each[:2]: _digest(each) for each in target.all_embeddings()}
    missing = (each for each in source.all_embeddings() if present.pop(each[:2], None) != _digest(each))
    done = 0
    for batch in _batches(missing, lambda each: (1, len(each.vectors))):
        target.append((), batch)
        calls.progress("Moving embeddings", done := done + len(batch), None)
    target.forget_embeddings(list(present))


def tally(journal: Journal) -> JournalCounts:
    """Read all of it back. Raises `Damaged` if its chain breaks or a body does not match its digest."""
    standing: dict[str, bytes] = {}
    until = journal.head().number

    def replayed() -> Iterator[Block]:
        for block in journal.blocks(0, until):
            for entry in entries_of(block, journal.codec):
                if entry.action.endswith(".put") and entry.record is not None:
                    standing[entry.subject] = entry.digest
                else:
                    standing.pop(entry.subject, None)
                if entry.number % BATCH_CHANGES == 0:
                    calls.progress("Comparing", entry.number, until)
            yield block

    head = verify(replayed(), journal.codec)
    vectors = [_digest(each) for each in journal.all_embeddings()]
    contents = hashlib.sha256(b"".join(sorted(itertools.chain(standing.values(), vectors))))
    memories, edges = (sum(subject[0] == kind for subject in standing) for kind in "me")
    return JournalCounts(head.number, memories, edges, len(vectors), head.hash.hex(), contents.hexdigest())
