"""Consolidation: promote what proves useful, remove what has expired, and report likely duplicates."""

from datetime import timedelta

from msgspec.structs import replace

from kgraph import calls
from kgraph.clock import micros
from kgraph.kinds import kind
from kgraph.memories import fields, upkeep
from kgraph.model import EXPERIENCE, FEEDBACK, LESSONS, SECONDS_PER_DAY, TIERS, TRACK_RECORD, Record
from kgraph.retrieval.deduplication import full_name
from kgraph.store.catalog_filters import Filter
from kgraph.store.store import Store
from kgraph.store.transaction import Transaction, write
from kgraph.store.worker import Worker

#: How many more successes than failures a memory needs to leave each tier.
PROMOTION = {"working": ("episodic", 2), "episodic": ("semantic", 3)}
_LAST_RUN = "consolidated"
_CHECK_SECONDS = 60
#: What is kept there is one record for each occasion, or mirrors something outside the store.
_PASSED_OVER = (FEEDBACK, LESSONS, EXPERIENCE, fields.CLAUDE_NAMESPACE, "git")
#: A shorter value is a setting, such as `us-east-1`, whose meaning lies in its key.
_FEWEST_BYTES = 16
_MARKS = "\"'’“”`.,;:!。"


class Duplicates(Record, frozen=True):
    """Memories that say the same. They may still be about different things; `merge` joins two that are not.

    Attributes:
        names: The memories, as `namespace:key`, oldest first.
    """

    names: list[str]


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
        duplicates: Likely duplicates, which were left as they are.
        promoted: Memories that kept proving useful and are now kept longer.
        dry_run: Whether nothing was changed.
    """

    removed: list[str]
    emptied: list[str]
    duplicates: list[Duplicates]
    promoted: list[Promotion]
    dry_run: bool


def promote(tx: Transaction) -> list[Promotion]:
    promoted = []
    for memory in tx.store.catalog.short_lived_with_notes(tx.now):
        if memory.namespace in (LESSONS, EXPERIENCE):
            continue
        record = tx.note(TRACK_RECORD, memory.id)
        net = sum(1 if success else -1 for success, *_ in record.data.values()) if record else 0
        tier = memory.tier
        while tier in PROMOTION and net >= PROMOTION[tier][1]:
            tier = PROMOTION[tier][0]
        if tier != memory.tier:
            life, until = TIERS[tier], None
            if life is not None:
                until = max(tx.now + timedelta(seconds=life), memory.expires_at or tx.now)
            tx.put(replace(memory, tier=tier, expires_at=until))
            promoted.append(Promotion(full_name(memory), tier))
    return promoted


def _duplicates(store: Store) -> list[Duplicates]:
    """The memories of one namespace and kind that differ only in spacing, a first capital or outer punctuation.

    Wording decides, because to an embedding `enable` and `disable`, or `30 s` and `60 s`, are near twins.
    """
    catalog = store.catalog
    alike: dict[int, list[str]] = {}
    for memory in catalog.scan(Filter(visible_at=store.now())):
        if memory.namespace in _PASSED_OVER or kind(memory.kind).repeats or memory.id in catalog.successions:
            continue
        if len(memory.value[:_FEWEST_BYTES].encode()) >= _FEWEST_BYTES:
            text = " ".join(memory.value.split()).strip(_MARKS)
            same = hash((memory.namespace, memory.kind, text[:1].lower() + text[1:]))
            alike.setdefault(same, []).append(full_name(memory))
    return [Duplicates(names) for names in alike.values() if len(names) > 1]


def consolidate(tx: Transaction, *, dry_run: bool = False) -> Consolidation:
    """Tidy the store. The owner also does this once a day.

    It removes what has expired, promotes what feedback keeps proving useful to a longer tier, and reports likely
    duplicates. It never merges memories, and removes nothing that has no expiry.

    Args:
        dry_run: Report without changing anything.
    """
    work = tx.trial() if dry_run else tx
    promoted, expired = promote(work), upkeep.cleanup(work)
    return Consolidation(expired.removed, expired.emptied, _duplicates(tx.store), promoted, dry_run)


class Caretaker:
    """Consolidates once a day, and promotes in between, since the working tier would not last until then."""

    def __init__(self, store: Store) -> None:
        self._store = store
        self._promoted_at = 0
        self._worker = Worker("consolidation", self.tend, every=_CHECK_SECONDS)

    def start(self) -> None:
        if self._store.settings.consolidate_daily:
            self._worker.start()

    def tend(self) -> None:
        store, journal = self._store, self._store.journal
        if not store.acknowledged or not journal.lease("consolidation", 2 * _CHECK_SECONDS):
            return
        now, last = micros(store.now()), int(journal.meta(_LAST_RUN) or next(journal.blocks(0, 1)).time)
        if abs(now - last) >= SECONDS_PER_DAY * 1_000_000:  # The last run's clock may have been far ahead.
            done = write(store, consolidate, Consolidation)
            journal.set_meta(_LAST_RUN, str(now))
            counts = (len(done.removed) + len(done.emptied), len(done.promoted), len(done.duplicates))
            calls.log.info("Consolidated: %d expired, %d promoted, %d sets of likely duplicates", *counts)
        elif self._promoted_at != store.acknowledged:
            self._promoted_at = store.acknowledged
            write(store, promote, list[Promotion])

    def close(self) -> None:
        self._worker.close()
