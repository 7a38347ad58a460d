"""Giving a store's unused space back."""

import sqlite3
from datetime import datetime

from kgraph import calls
from kgraph.clock import micros, optional_time
from kgraph.errors import InvalidInput, Unavailable
from kgraph.memories import compaction
from kgraph.model import Record, Time
from kgraph.store import files
from kgraph.store.store import Store
from kgraph.store.transaction import write


class Compaction(Record, frozen=True):
    """What `compact` did.

    Attributes:
        bytes_before: The size of the store's files before.
        bytes_after: Their size now.
        history_from: If history has ever been dropped, the earliest time that `as_of` can still show.
    """

    bytes_before: int
    bytes_after: int
    history_from: datetime | None


def compact(store: Store, before: Time | None = None) -> Compaction:
    """Give back the space of what was overwritten or deleted. Without `before`, nothing is lost.

    Args:
        before: Also drop the history up to this time, for good: earlier versions, and what had been deleted by then.
            `as_of` can then show only this time or a later one. Purge any secret first.
    """
    store.check_writable()
    time = optional_time(before, "before")
    if time and time > store.now():
        raise InvalidInput(
            f"before: {time:%Y-%m-%d %H:%M} UTC is still to come. Give a time that has passed."
        )
    # A view that was never built would only add to the size.
    built = [each for each in store.followers.values() if each.folder and each.folder.is_dir()]
    for follower in built:
        follower.current()
    bytes_before = _size(store)
    if time:
        _drop_history(store, time)
    store.journal.shrink()
    for done, follower in enumerate(built):
        calls.progress("Compacting", done, len(built))
        try:
            follower.shrink()
        except (sqlite3.DatabaseError, OSError, RuntimeError) as error:
            raise Unavailable(
                f"Compacting stopped half-way ({error}). The disk may be full. Make room and run it again."
            ) from error
    calls.progress("Compacting", len(built), len(built))
    horizon = compaction.horizon(store)
    return Compaction(bytes_before, _size(store), horizon and horizon.time)


def _size(store: Store) -> int:
    return files.size_of(store.folder) if store.folder else 0


def _drop_history(store: Store, time: datetime) -> None:
    until, earlier = min(store.journal.number_at(micros(time)), store.acknowledged), compaction.horizon(store)
    if until <= (earlier.until if earlier else 0):
        calls.notice("no-history", f"There is no history before {time:%Y-%m-%d %H:%M} UTC to drop.")
        return
    write(store, lambda tx: compaction.order(tx, until, time), None)
    calls.notice(
        "history-dropped",
        f"`as_of` can no longer show a time before {time:%Y-%m-%d %H:%M} UTC. Versions that had been replaced by "
        "then, and what had been deleted, are gone from `history`, `changes` and exports, and so is the log of "
        "reads and uses until then.",
    )
