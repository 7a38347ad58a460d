"""Consolidation: promote what proves useful, remove what has expired, fold duplicates, retire faded edges."""

from datetime import timedelta

from msgspec.structs import replace

from kgraph import calls
from kgraph.clock import micros
from kgraph.lifecycle import duplicates
from kgraph.memories import upkeep
from kgraph.model import (
    EXPERIENCE,
    LESSONS,
    SECONDS_PER_DAY,
    TIERS,
    TRACK_RECORD,
    Edge,
    Memory,
    Record,
    strength,
)
from kgraph.store import witnesses
from kgraph.store.store import Store
from kgraph.store.transaction import Transaction
from kgraph.store.worker import Worker

#: How many more successes than failures a memory needs to leave each tier.
PROMOTION = {"working": ("episodic", 2), "episodic": ("semantic", 3)}
#: An edge without evidence is retired once it has faded below this strength, and to under half of its confidence.
FADED = 0.01
_LAST_RUN = "consolidated"
_CHECK_SECONDS = 60
#: Fading to half takes decay * days of ln 2.
_HALVED = """
    json_extract(record, '$.decay') * (julianday(?) - julianday(json_extract(record, '$.last_reinforced'))) > 0.69
    AND json_extract(record, '$.evidence') IS NULL AND relation != 'supersedes'
"""


class Fold(Record, frozen=True):
    """A duplicate that was folded away. Its key still resolves, and its history stays.

    Attributes:
        duplicate: The duplicate, as `namespace:key`.
        into: The memory that now has its edges.
    """

    duplicate: str
    into: str


class Promotion(Record, frozen=True):
    """A memory that moved to a longer tier.

    Attributes:
        name: The memory, as `namespace:key`.
        tier: Its tier now.
    """

    name: str
    tier: str


class Consolidation(Record, frozen=True):
    """What a consolidation did, or would do.

    Attributes:
        removed: Expired memories that were deleted.
        emptied: Expired memories that lost their text and kept their place in causal chains.
        folded: Duplicates that were folded into an older memory.
        promoted: Memories that kept proving useful and are now kept longer.
        retired: Edges without evidence that had faded, and were deleted.
        dry_run: Whether nothing was changed.
    """

    removed: list[str]
    emptied: list[str]
    folded: list[Fold]
    promoted: list[Promotion]
    retired: list[str]
    dry_run: bool


def _name(memory: Memory) -> str:
    return f"{memory.namespace}:{memory.key}"


def promote(tx: Transaction) -> list[Promotion]:
    where = "expires > ? AND tier != 'semantic' AND namespace NOT IN (?, ?) AND n IN (SELECT memory FROM subjects)"
    promoted = []
    for memory in tx.store.catalog.select(Memory, where, micros(tx.now), LESSONS, EXPERIENCE):
        record = tx.note(TRACK_RECORD, memory.id)
        net = sum(1 if success else -1 for success, *_ in record.data.values()) if record else 0
        tier = memory.tier
        while tier in PROMOTION and net >= PROMOTION[tier][1]:
            tier = PROMOTION[tier][0]
        if tier != memory.tier:
            life = TIERS[tier]
            until = (
                None if life is None else max(tx.now + timedelta(seconds=life), memory.expires_at or tx.now)
            )
            tx.put(replace(memory, tier=tier, expires_at=until))
            promoted.append(Promotion(_name(memory), tier))
    return promoted


def _retire(tx: Transaction) -> list[str]:
    retired = []
    for page in tx.store.catalog.pages(Edge, _HALVED, tx.now.isoformat()):
        for edge in page:
            if strength(edge, tx.now) < FADED and not witnesses.is_signed(tx, edge):
                source, target = (
                    memory.key for memory in filter(None, map(tx.memory, (edge.source, edge.target)))
                )
                retired.append(f"{source} {edge.relation} {target}")
                tx.delete(edge)
    return retired


def _fold(tx: Transaction) -> list[Fold]:
    folded = []
    for group in duplicates.groups(tx.store):
        survivors: list[Memory] = []
        for memory in filter(None, (tx.memory(each.id) for each in group)):
            if witnesses.has_signatures(tx, memory):  # Folding would void them.
                continue
            # A recurring event has many lookalikes, of which only the first and the latest can be its duplicate.
            places = dict.fromkeys(
                [*range(min(5, len(survivors))), *range(max(0, len(survivors) - 5), len(survivors))]
            )
            place = next((each for each in places if duplicates.can_fold(tx, survivors[each], memory)), None)
            if place is None:
                survivors.append(memory)
            else:
                survivors[place] = duplicates.fold(tx, survivors[place], memory)
                folded.append(Fold(_name(memory), _name(survivors[place])))
    return folded


def consolidate(tx: Transaction, *, dry_run: bool = False) -> Consolidation:
    """Tidy the store. The owner also does this once a day.

    It removes what has expired, folds duplicates, promotes what feedback keeps proving useful to a longer tier, and
    retires edges that have faded and have no evidence. History is kept throughout.

    Args:
        dry_run: Report without changing anything.
    """
    work = tx.trial() if dry_run else tx
    promoted, retired = promote(work), _retire(work)
    expired = upkeep.cleanup(work)
    return Consolidation(expired.removed, expired.emptied, _fold(work), promoted, retired, dry_run)


class Caretaker:
    """Consolidates once a day, and promotes in between, since the working tier would not last until then."""

    def __init__(self, store: Store) -> None:
        self._store = store
        self._promoted_at = 0
        self._worker = (
            Worker("consolidation", self.tend, every=_CHECK_SECONDS)
            if store.settings.consolidate_daily
            else None
        )

    def tend(self) -> None:
        store, journal = self._store, self._store.journal
        if not store.acknowledged or not journal.lease("consolidation", 2 * _CHECK_SECONDS):
            return
        now, last = micros(store.now()), int(journal.meta(_LAST_RUN) or next(journal.entries(0, 1)).time)
        if now - last >= SECONDS_PER_DAY * 1_000_000:
            done = store.write(consolidate, Consolidation)
            journal.set_meta(_LAST_RUN, str(now))
            counts = (
                len(done.removed) + len(done.emptied),
                len(done.folded),
                len(done.promoted),
                len(done.retired),
            )
            calls.log.info("Consolidated: %d expired, %d folded, %d promoted, %d edges retired", *counts)
        elif self._promoted_at != store.acknowledged:
            self._promoted_at = store.acknowledged
            store.write(promote, list[Promotion])

    def close(self) -> None:
        if self._worker:
            self._worker.close()
