"""What a back end must offer as the list of changes."""

import functools
from collections.abc import Callable, Iterable, Iterator, Sequence
from typing import NamedTuple, Protocol

from kgraph.store import batches
from kgraph.store.chain import Staged, entries_of, verify
from kgraph.store.changes import BATCH, Block, Codec, Embedding, Entry, Head, JournalChange

#: How many replies are kept for callers that have to ask again.
REPLIES_KEPT = 5_000
_BATCHES_KEPT_OPEN = 8


class Commit(NamedTuple):
    """What one write adds, whole or not at all. `reply` answers the same request if it comes again."""

    changes: Sequence[JournalChange] = ()
    embeddings: Sequence[Embedding] = ()
    reply: bytes | None = None
    staged: Staged | None = None


#: Given the head and the reply kept for this request, if any, works out what to commit. It may run twice.
Prepare = Callable[[Head, bytes | None], Commit]


class Journal(Protocol):
    """Safe to use from any thread. A failure of the back end is raised as a `kgraph.Error`."""

    codec: Codec

    @property
    def shared(self) -> bool:
        """Whether other processes append to it too."""

    def head(self) -> Head: ...

    def commit(self, request: str, prepare: Prepare) -> Commit:
        """Lock the head, prepare, then seal and append durably."""

    def blocks(
        self, after: int = 0, until: int | None = None, *, only_batches: bool = False
    ) -> Iterator[Block]:
        """Those that hold the changes numbered in (after, until], in order."""

    def blocks_about(self, subject: str) -> list[Block]:
        """Those that hold changes to one record, in order."""

    def rewrite(self, numbers: Sequence[int], edit: Callable[[Block], bytes | None]) -> None:
        """Give these blocks the body that `edit` makes of each, while nobody else can change it."""

    def entries(self, after: int = 0, until: int | None = None) -> Iterator[Entry]:
        """The changes numbered in (after, until], in order."""
        until = self.head().number if until is None else until
        for block in self.blocks(after, until):
            yield from self._entries_of(block)[max(0, after + 1 - block.first) : until + 1 - block.first]

    def about(self, subject: str) -> list[Entry]:
        """The changes to one record, in order."""
        held = (entry for block in self.blocks_about(subject) for entry in self._entries_of(block))
        return [entry for entry in held if entry.subject == subject]

    def _entries_of(self, block: Block) -> list[Entry]:
        return self._opened(block) if block.action == BATCH else entries_of(block, self.codec)

    @functools.cached_property
    def _opened(self) -> "functools._lru_cache_wrapper[list[Entry]]":
        return functools.lru_cache(_BATCHES_KEPT_OPEN)(functools.partial(entries_of, codec=self.codec))

    def drop(self, numbers: Sequence[int], unwanted: Callable[[Entry], bool]) -> None:
        """Take the unwanted changes' bodies out of these blocks, to make room."""

        def edit(block: Block) -> bytes | None:
            return (
                batches.without(block, self.codec, unwanted, purge=False) if block.action == BATCH else None
            )

        self.rewrite(numbers, edit)
        self._opened.cache_clear()

    def _erase_from_batches(self, memories: Sequence[str], until: int) -> None:
        doomed = set(memories)

        def is_doomed(entry: Entry) -> bool:
            return entry.number <= until and not doomed.isdisjoint(entry.memories.split())

        held = self.blocks(0, until, only_batches=True)
        numbers = [block.number for block in held if batches.is_about(block, self.codec, doomed)]
        self.rewrite(numbers, lambda block: batches.without(block, self.codec, is_doomed, purge=True))

    def number_at(self, time: int) -> int:
        """The last change made at or before a time in microseconds, or 0.

        A change that is dated after the next one had a clock that ran ahead. One that is dated before the store's
        first had a clock that ran behind, and counts from the change before it.
        """

    def reply(self, request: str) -> bytes:
        """The reply that is kept for a request; empty if there is none."""

    def forget_replies(self, until: int) -> None:
        """Empty the replies to the writes up to that change. Their request ids stay, so that none applies twice."""

    def embeddings(self, wanted: Sequence[tuple[str, str]]) -> list[Embedding]:
        """Those of the (memory id, stamp) pairs that are kept."""

    def embedded(self, memories: Sequence[str]) -> set[str]:
        """Those of the memories for which anything is kept among the embeddings."""

    def all_embeddings(self) -> Iterator[Embedding]: ...

    def save_embeddings(self, embeddings: Iterable[Embedding]) -> None:
        """Need not be durable, since they can be computed again."""

    def forget_embeddings(self, unwanted: Sequence[tuple[str, str]]) -> None: ...

    def erase(self, memories: Sequence[str], until: int) -> None:
        """Erase the bodies of changes about these memories up to a number, their embeddings and all replies."""

    def meta(self, name: str) -> str | None:
        """A fact about the store as a whole, such as its `id` or its `model`. Not encrypted."""

    def set_meta(self, name: str, value: str) -> None: ...

    def lease(self, name: str, seconds: float) -> bool:
        """Take or renew the right to do a background job that only one process should do."""

    def shrink(self) -> None:
        """Give unused space on this machine's disk back."""

    def size(self) -> int:
        """Bytes on this machine's disk."""

    def close(self) -> None: ...


def verify_chain(journal: Journal) -> Head:
    """Check the whole chain while others write. It reads on to the very end, where a purge may have left its note."""

    def blocks() -> Iterator[Block]:
        done = 0
        while (last := journal.head().number) > done:
            yield from journal.blocks(done, last)
            done = last

    return verify(blocks(), journal.codec)
