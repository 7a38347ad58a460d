"""What a lesson is, and how it stands today. Its standing is worked out when read; time changes nothing stored."""

import math
from collections.abc import Sequence
from datetime import datetime
from typing import Literal

import msgspec

from kgraph.learning import checks, topics
from kgraph.learning.words import words
from kgraph.model import EXPERIENCE, LESSONS, SECONDS_PER_DAY, Memory, Record, has_expired, holds
from kgraph.store.catalog import Catalog
from kgraph.store.catalog_filters import Filter
from kgraph.store.store import Store
from kgraph.store.transaction import Transaction

STATUSES = ("unproven", "proven", "faded", "rejected")
#: Promotion needs this confidence, so many helpful uses, and support from so many other sessions.
PROVEN, HELPFUL_USES, SUPPORTS = 0.85, 3, 2
#: What remains of its confidence must be this much for a lesson to stay proven, and to be offered at all.
STAYS_PROVEN, FADED = 0.5, 0.15
#: The days in which a lesson that never helped falls to 1/e, and what each helpful use adds to them.
STABILITY_DAYS, STABILITY_PER_USE = 180, 0.3
#: How the reason of a lesson starts when nobody has given one.
UNEXPLAINED = "cause not observed"


class Claim(msgspec.Struct, kw_only=True, frozen=True):
    """What a lesson says.

    Attributes:
        remedy: The words by which the fix is known when somebody applies it.
        command: The command that failed, if one did.
        avoid: A command that a model advises against.
        screened: Whether its values were withheld, and its changes seen to weaken no check, when it was learned.
    """

    when: str
    then: str
    because: str
    fix: str
    remedy: list[str]
    command: str = ""
    avoid: str = ""
    by: Literal["observation", "model"] = "observation"
    screened: bool = False

    @property
    def text(self) -> str:
        return f"WHEN {self.when}\nTHEN {self.then}\nBECAUSE {self.because}\nFIX {self.fix}"

    @property
    def words(self) -> set[str]:
        """Those that tell it from other lessons; an observed one has no reason of its own."""
        return words(f"{self.when} {self.then} {self.because if self.by == 'model' else ''} {self.fix}")

    @property
    def situation(self) -> str:
        return f"{self.when} {self.then} {self.fix}"

    @property
    def family(self) -> str:
        return topics.family(self.then)


class Tally(msgspec.Struct, kw_only=True, frozen=True):
    """A lesson's metadata: its claim, and what has become of it."""

    claim: Claim
    confirmed_at: datetime
    helpful: int = 0
    harmful: int = 0
    verdict: Literal["accepted", "rejected"] | None = None


class Lesson(Record, kw_only=True, frozen=True):
    """Something that kgraph learned from what agents did, as it stands now.

    Attributes:
        memory: The lesson in WHEN / THEN / BECAUSE / FIX form.
        status: unproven, proven, faded (too long unconfirmed to be offered) or rejected.
        confidence: Its confidence today, after decay.
        domain: One of the eight domains, or `general`.
        family: One of the ten error families, or `none`.
        by: `observation` if it only states what was seen, `model` if a model wrote it.
        helpful: How often it was offered, applied and followed by a pass.
        harmful: How often it was offered and applied, and the error stayed.
        supports: In how many sessions besides its own its fix was seen to work.
        accepted: Whether a reviewer accepted it.
        confirmed_at: When it was last seen to work, or accepted.
        contradicted_by: The keys of the standing memories that contradict it.
        evidence: The keys of the recorded experience that it rests on.
    """

    memory: Memory
    status: str
    confidence: float
    domain: str
    family: str
    by: str
    helpful: int
    harmful: int
    supports: int
    accepted: bool
    confirmed_at: datetime
    contradicted_by: list[str]
    evidence: list[str]


Known = tuple[Memory, Tally]


def tally_of(memory: Memory | None) -> Tally | None:
    """None for a memory that is no learned lesson."""
    if memory is None or memory.kind != "lesson" or memory.namespace not in (LESSONS, EXPERIENCE):
        return None
    try:
        return msgspec.convert(memory.metadata, Tally)
    except msgspec.ValidationError:
        return None  # Somebody has put a memory of their own here.


def known(store: Store, tags: Sequence[str] = ()) -> list[Known]:
    """Every learned lesson, rejected ones too."""
    found = store.catalog.matching(Filter(store.now(), (LESSONS, EXPERIENCE), ("lesson",), tags=tags))
    return [(memory, tally) for memory in found if (tally := tally_of(memory))]


def remaining(memory: Memory, tally: Tally, now: datetime) -> float:
    """Confidence on Ebbinghaus's curve, from the last confirmation. Being shown confirms nothing."""
    days = max(0.0, (now - tally.confirmed_at).total_seconds() / SECONDS_PER_DAY)
    return memory.confidence * math.exp(-days / (STABILITY_DAYS * (1 + STABILITY_PER_USE * tally.helpful)))


def is_rejected(tally: Tally) -> bool:
    """By a reviewer or, unless one has vouched for it, because its fix weakens a check."""
    if tally.verdict:
        return tally.verdict == "rejected"
    return not tally.claim.screened and checks.fix_weakens(tally.claim.fix)


def _stands(memory: Memory, now: datetime) -> bool:
    tally = tally_of(memory)
    return not tally or (not is_rejected(tally) and remaining(memory, tally, now) >= FADED)


def standing(source: Catalog | Transaction, memory: Memory, tally: Tally, now: datetime) -> Lesson:
    evidence: dict[str, None] = {}
    sessions, opponents = set(), []
    for edge in source.edges_of(memory.id):
        inward = edge.target == memory.id
        if edge.relation not in ("supports", "derived-from", "contradicts") or not holds(edge, now):
            continue
        other = source.memory(edge.source if inward else edge.target)
        if other is None or has_expired(other, now):
            continue
        if edge.relation == "contradicts":
            # Of two lessons, the later evidence speaks against the earlier, not the other way round.
            if _stands(other, now) and (inward or not tally_of(other)):
                opponents.append(other.key)
        elif inward == (edge.relation == "supports"):
            evidence[other.key] = None
            if inward and other.session not in (None, memory.session):
                sessions.add(other.session)
    confidence, accepted = remaining(memory, tally, now), tally.verdict == "accepted"
    earned = memory.confidence >= PROVEN and (
        accepted or (tally.helpful >= HELPFUL_USES and len(sessions) >= SUPPORTS)
    )
    if is_rejected(tally):
        status = "rejected"
    elif confidence < FADED:
        status = "faded"
    else:
        status = "proven" if earned and not opponents and confidence >= STAYS_PROVEN else "unproven"
    return Lesson(
        memory=memory,
        status=status,
        confidence=confidence,
        domain=topics.domain(tally.claim.situation),
        family=tally.claim.family,
        by=tally.claim.by,
        helpful=tally.helpful,
        harmful=tally.harmful,
        supports=len(sessions),
        accepted=accepted,
        confirmed_at=tally.confirmed_at,
        contradicted_by=opponents,
        evidence=list(evidence),
    )
