"""Finding memories that say the same, and folding them into one.

Only the same words in the same order count as the same. To an embedding, `A before B` and `B before A`, `enable` and
`disable`, or `30 s` and `60 s` are near twins, and a wrong merge loses a write.
"""

import re
import unicodedata
from collections.abc import Iterator
from datetime import timedelta

import msgspec
from msgspec.structs import replace

from kgraph.clock import micros
from kgraph.memories import entities, fields, folding, writing
from kgraph.model import (
    EXPERIENCE,
    FEEDBACK,
    LESSONS,
    TIERS,
    TRACK_RECORD,
    Edge,
    Memory,
    strength,
)
from kgraph.store import references
from kgraph.store.catalog import one_of
from kgraph.store.store import Store
from kgraph.store.transaction import Transaction

#: What is kept there is one record for each occasion, or mirrors something outside the store.
_UNTOUCHED = (FEEDBACK, LESSONS, EXPERIENCE, fields.CLAUDE_NAMESPACE, "git")
#: A shorter value is a setting, such as `us-east-1`, whose meaning lies in its key.
_FEWEST_WORDS = 3
_PAGE = 500
_SAME_MOMENT = timedelta(minutes=1)
_ARTICLES = frozenset({"a", "an", "the"})
_SPELLED_OUT = {"can't": "cannot", "won't": "will not", "n't": " not"}
_CONTRACTION = re.compile("|".join(_SPELLED_OUT), re.IGNORECASE)
#: Whatever `wording` can drop or add: spacing, marks, and the letters of articles and of contractions.
_BLURRED = bytes(range(33)) + "\"'’“”`.,;:!。anthe wilo ANTHE WILO".encode()
_LOWER_CASE = bytes(range(256)).lower()
_NARRATES = re.compile(
    r"\b(?:today|yesterday|tonight|just|again|now|was|were|had|did|went|ran|broke|got|took|fell|lost|hit|threw|sent"
    r"|hung|began|became|came|made|saw|found|froze|left)\b|(?<!\bis )(?<!\bare )(?<!\bbe )\b[a-z]{2,}[^e\W]ed\b",
    re.IGNORECASE,
)


def wording(value: str) -> tuple[str, ...]:
    """A text's words without articles, letter case, spacing and the punctuation around them."""
    text = unicodedata.normalize("NFC", value).replace("’", "'")
    words: list[str] = []
    for typed in _CONTRACTION.sub(lambda found: _SPELLED_OUT[found[0].lower()], text).split():
        word = typed.lstrip("\"'“`").rstrip("\"'”`.,;:!。")
        # Case tells 5 MB from 5 Mb, and plan A from an article.
        significant = any(map(str.isdigit, word + (words[-1] if words else ""))) or (
            word == "A" and bool(words)
        )
        word = word if significant else word.casefold()
        if word not in _ARTICLES:
            # A mark that stands alone, such as ! or ., may be an operator or a path.
            words.append(word or typed)
    return tuple(words)


def _outline(value: str) -> int:
    """What all texts of one wording share. It is quick enough to be worked out for every memory."""
    if not value.isascii():
        value = "".join(unicodedata.normalize("NFC", value).casefold().split())
    return hash(value.encode().translate(_LOWER_CASE, _BLURRED))


def _is_statement(value: str, words: tuple[str, ...]) -> bool:
    long_enough = len(words) >= _FEWEST_WORDS or (not value.isascii() and len("".join(words)) > 12)
    return long_enough and value.lstrip()[0] not in "{["


class _Text(msgspec.Struct, gc=False):
    id: str
    value: str


def _foldable(store: Store) -> Iterator[_Text]:
    """Decoding whole records would take most of a consolidation's time."""
    where = (
        f"kind NOT IN ('entity', 'task') AND NOT {one_of('namespace', _UNTOUCHED)} "
        "AND substr(key, 1, 1) != '/' AND coalesce(expires > ?, 1)"
    )
    page = f"SELECT n, record FROM memories WHERE n > ? AND {where} ORDER BY n LIMIT {_PAGE}"
    query, now, last = f"SELECT max(n), group_concat(record) FROM ({page})", micros(store.now()), -1
    while True:
        ((last, records),) = store.catalog.rows(query, last, *_UNTOUCHED, now)
        if not records:
            return
        yield from msgspec.json.decode(f"[{records}]", type=list[_Text])


def groups(store: Store) -> Iterator[list[Memory]]:
    """The memories of one namespace and kind that are worded alike, oldest first."""
    catalog = store.catalog
    alike: dict[int, list[str]] = {}
    for text in _foldable(store):
        alike.setdefault(_outline(text.value), []).append(text.id)
    for ids in (each for each in alike.values() if len(each) > 1):
        same: dict[object, list[Memory]] = {}
        found = catalog.by_id(Memory, ids).values()
        for memory in sorted(found, key=lambda memory: memory.id):
            if memory.id not in catalog.successions and _is_statement(
                memory.value, words := wording(memory.value)
            ):
                same.setdefault((memory.namespace, memory.kind, words), []).append(memory)
        yield from (group for group in same.values() if len(group) > 1)


def _different_occasions(first: Memory, second: Memory) -> bool:
    if first.occurred_at == second.occurred_at:
        return False
    if first.kind == "observation" or any(each.occurred_at != each.created_at for each in (first, second)):
        return True
    return abs(first.occurred_at - second.occurred_at) > _SAME_MOMENT and bool(_NARRATES.search(first.value))


def can_fold(tx: Transaction, survivor: Memory, duplicate: Memory) -> bool:
    if _different_occasions(survivor, duplicate) or wording(survivor.value) != wording(duplicate.value):
        return False
    if any(survivor.metadata.get(name, value) != value for name, value in duplicate.metadata.items()):
        return False
    # Whoever linked the two took them for different things.
    return not any(survivor.id in (edge.source, edge.target) for edge in tx.edges_of(duplicate.id))


def _move(tx: Transaction, edge: Edge, old: str, new: str) -> None:
    source, target = (new if end == old else end for end in (edge.source, edge.target))
    moved = replace(edge, id=tx.new_id(Edge), source=source, target=target)
    if there := tx.edge(source, edge.relation, target):
        weaker, stronger = sorted((moved, there), key=lambda each: strength(each, tx.now))
        evidence = "; ".join(dict.fromkeys(filter(None, (there.evidence, moved.evidence)))) or None
        moved = replace(
            stronger, id=there.id, evidence=evidence, metadata=weaker.metadata | stronger.metadata
        )
    if moved != there:
        tx.put(moved)


def fold(tx: Transaction, survivor: Memory, duplicate: Memory) -> Memory:
    """Give the survivor all that the duplicate has, and leave the duplicate's key and id leading to it."""
    expiries = (survivor.expires_at, duplicate.expires_at)
    merged = replace(
        survivor,
        tags=list(dict.fromkeys(survivor.tags + duplicate.tags))[: fields.MAX_TAGS],
        metadata=duplicate.metadata | survivor.metadata,
        confidence=max(survivor.confidence, duplicate.confidence),
        tier=max(survivor.tier, duplicate.tier, key=list(TIERS).index),
        expires_at=max(expiries) if expiries[0] and expiries[1] else None,  # type: ignore[type-var]
    )
    if merged != survivor:
        tx.put(merged)
    for edge in tx.edges_of(duplicate.id):
        if not (edge.source == duplicate.id and edge.evidence == entities.NAMED_IN_TEXT):
            _move(tx, edge, duplicate.id, survivor.id)
    inherited = [note for note in tx.notes_about(duplicate.id) if note.topic == references.ALIAS]
    if theirs := tx.note(TRACK_RECORD, duplicate.id):
        ours = tx.note(TRACK_RECORD, survivor.id)
        tx.put_note(TRACK_RECORD, survivor.id, theirs.data | (ours.data if ours else {}), [survivor.id])
    writing.remove(tx, duplicate)
    folding.leave_keys(tx, survivor, duplicate, inherited)
    return merged
