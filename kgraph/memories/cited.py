"""From a name in a text to the memory that it means: by key, by the start of a hash, or by a note's file name."""

import posixpath
import re
from collections.abc import Iterable
from contextlib import suppress

from kgraph.errors import Ambiguous
from kgraph.model import Memory, has_expired, is_mention
from kgraph.store.transaction import Transaction

_HASH = re.compile(r"[0-9a-f]{7,64}")
_TICKET = re.compile(r"([a-z][a-z0-9]+-\d+)(-\d+)?(?![^\W_])")
_SUFFIX = re.compile(r"\.(?:md|markdown|mdx|html)$")


def _stem(name: str) -> str:
    """Without its folders, namespace, heading and extension."""
    return _SUFFIX.sub("", re.split("[/:]", name.partition("#")[0] or name)[-1].strip().lower())


def handle(name: str) -> str:
    """What a name has in common with any memory that it can mean."""
    stem = _stem(name)
    return stem[:7] if _HASH.fullmatch(stem) else stem


def handles(memory: Memory) -> set[str]:
    return {handle(memory.key), *map(handle, _note_names(memory))}


def is_commit(memory: Memory) -> bool:
    return len(memory.key) in (40, 64) and _HASH.fullmatch(memory.key) is not None


def _note_names(memory: Memory) -> list[str]:
    """What a note answers to: its file's name, a ticket that this starts with, its title and its aliases."""
    is_document = "/" in memory.key or memory.kind == "decision"
    if not is_document or "#" in memory.key or memory.kind == "entity":
        return []
    stem, facts = _stem(memory.key), memory.metadata
    names = [stem, facts.get("title")]
    if ticket := _TICKET.match(stem):  # INC-204, or INC-2026-004
        names += ticket.group(0, 1)
    for field, most in (("aliases", None), ("headings", 1)):
        value = facts.get(field)
        names += value[:most] if isinstance(value, list) else [value]
    return [name.lower() for name in names if isinstance(name, str)]


class Names:
    """`written` are the memories that the transaction has stored, which the catalogue does not have yet."""

    def __init__(self, tx: Transaction, written: Iterable[Memory]) -> None:
        self._tx, self._written = tx, written
        self._by_handle: dict[str, list[Memory]] | None = None

    def find(self, name: str, holder: Memory) -> Memory | None:
        """None if no memory is meant, or if several could be."""
        if name.startswith("./"):
            path, _, heading = name[2:].partition("#")
            own = holder.key.partition("#")[0]
            key = posixpath.normpath(posixpath.join(posixpath.dirname(own), _SUFFIX.sub("", path)))
            found = self._keyed(key if path else own, holder) or self._by_file(_stem(path), holder)
        else:
            key, _, heading = name.partition("#")
            if found := self._keyed(name, holder) or self._commit(name):
                return found
            found = self._by_file(key, holder) if key and not heading.isdigit() else None
        if found and heading:
            anchor = re.sub(r"[^\w\- ]", "", heading.strip().lower()).replace(" ", "-")
            return self._tx.find(found.namespace, f"{found.key}#{anchor}") or found
        return found

    def _keyed(self, name: str, holder: Memory) -> Memory | None:
        for key in dict.fromkeys((name, name.lower(), name.upper())):
            for namespace in (holder.namespace, None):
                with suppress(Ambiguous):
                    found = self._tx.lookup(key, namespace)
                    if found and not is_mention(found):
                        return found
        return None

    def _new(self, name: str) -> list[Memory]:
        if self._by_handle is None:
            self._by_handle = {}
            for memory in self._written:
                for each in handles(memory):
                    self._by_handle.setdefault(each, []).append(memory)
        return self._by_handle.get(handle(name), [])

    def _commit(self, name: str) -> Memory | None:
        found = [each for each in self._new(name) if is_commit(each) and each.key.startswith(name)]
        return found[0] if len(found) == 1 else None

    def _by_file(self, name: str, holder: Memory) -> Memory | None:
        """Among several notes of one name, that beside the holder is meant."""
        tx, stem = self._tx, _stem(name)
        linked = [edge.target for edge in tx.edges_of(holder.id) if edge.source == holder.id]
        stored = [each.id for each in (*self._new(name), *tx.catalog.documents_named(stem))]
        candidates = filter(None, map(tx.memory, dict.fromkeys([*linked, *stored])))
        found = [each for each in candidates if stem in _note_names(each) and not has_expired(each, tx.now)]
        if "/" in name:
            found = [
                each for each in found if f"/{each.key.lower()}".endswith(f"/{_SUFFIX.sub('', name.lower())}")
            ]
        found = [each for each in found if _stem(each.key) == stem] or found
        found = [each for each in found if each.namespace == holder.namespace] or found
        folder = posixpath.dirname(holder.key)
        found = [each for each in found if posixpath.dirname(each.key) == folder] or found
        return found[0] if len(found) == 1 else None
