"""Keys that differ only in case or spacing. An import reports them, and never joins them."""

import re
import shlex
import unicodedata
from collections.abc import Iterator, Sequence

from kgraph.errors import Ambiguous
from kgraph.ingest import pages
from kgraph.ingest.records import Batch, EdgeRow, MemoryRow
from kgraph.ingest.report import LookAlike
from kgraph.model import Memory, has_expired, is_mention, is_placeholder
from kgraph.store.transaction import Transaction

#: Spaces, hyphens and underscores between words. Between digits they tell `1-23` from `12-3`.
_SPACING = re.compile(r"(?<=[^\d\s_-])[\s_-]+(?=[^\s_-])|(?<=\d)[\s_-]+(?=[^\d\s_-])")


def fold(key: str) -> str:
    if key.isascii() and key.isalnum():
        return key.lower()
    plain = " ".join(unicodedata.normalize("NFKC", key).casefold().split())
    return _SPACING.sub("", plain)


def find(tx: Transaction, batches: Sequence[Batch]) -> list[LookAlike]:
    """Each pair of which one at least was named by these batches. A repository's paths and hashes are exact."""
    read = [batch for batch in batches if batch.format != "git"]
    named: set[str] = set()
    for batch in read:
        named.update(*pages.values(batch, MemoryRow, "key"))
        for keys in pages.values(batch, EdgeRow, "source", "target"):
            named.update(keys)
    if not named:
        return []
    first: dict[str, str] = {}
    spellings: dict[str, set[str]] = {}
    for key in named:
        if (other := first.setdefault(folded := fold(key), key)) != key:
            spellings.setdefault(folded, {other}).add(key)
    for key in tx.store.catalog.all_keys():
        if key not in named and (folded := fold(key)) in first:
            spellings.setdefault(folded, {first[folded]}).add(key)
    confined = {batch.namespace for batch in read if batch.confined}
    groups = sorted(sorted(keys) for keys in spellings.values())
    return [pair for keys in groups for pair in _pairs(tx, keys, named, confined)]


def _pairs(tx: Transaction, keys: list[str], named: set[str], confined: set[str]) -> Iterator[LookAlike]:
    """The one to keep is the oldest that has a text, or else the oldest."""
    memories = [
        memory
        for key in keys
        for memory in tx.named(key)
        if not is_mention(memory) and not has_expired(memory, tx.now)
        if not confined or memory.namespace in confined
    ]
    first_in: dict[str, Memory] = {}
    memories.sort(key=lambda memory: (is_placeholder(memory), memory.id))
    for other in memories:
        keep = first_in.setdefault(other.namespace, other)
        if is_placeholder(other) and is_placeholder(keep):  # An entity may be meant for any namespace.
            keep = memories[0]
        if keep.key != other.key and not named.isdisjoint((keep.key, other.key)):
            refs = [_reference(tx, keep), _reference(tx, other)]
            dashes = ["--"] if any(ref.startswith("-") for ref in refs) else []
            yield LookAlike(keep.key, other.key, shlex.join(["kgraph", "merge", *dashes, *refs]))


def _reference(tx: Transaction, memory: Memory) -> str:
    """The shortest that means only this memory, and that survives being copied from a terminal."""
    for ref in filter(str.isprintable, (memory.key, f"{memory.namespace}:{memory.key}")):
        try:
            meant = tx.lookup(ref)
        except Ambiguous:
            continue
        if meant and meant.id == memory.id:
            return ref
    return memory.id
