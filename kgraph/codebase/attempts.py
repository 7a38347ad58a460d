"""What was tried in a piece of code and then reverted."""

import functools
from collections.abc import Collection
from typing import NamedTuple

from kgraph.code import messages, symbols
from kgraph.code.blobs import Blobs, Missing
from kgraph.code.checkout import Checkout
from kgraph.code.matching import Step, in_file
from kgraph.code.names import parsed
from kgraph.code.spans import File, Span
from kgraph.memories.code_nodes import file_node
from kgraph.model import Edge, Memory, holds
from kgraph.store.catalog_filters import EdgeFilter
from kgraph.store.store import Store


class Attempt(NamedTuple):
    tried: Memory
    revert: Memory
    edge: Edge


def among(store: Store, here: Checkout, commits: Collection[str]) -> list[Attempt]:
    """Those that these commits, given by their ids, both made and undid, and did not make again. Latest first."""
    now = store.now()
    edges = store.catalog.edges(EdgeFilter(relations=["reverts"]))
    edges = [each for each in edges if each.source in commits and each.target in commits and holds(each, now)]
    if not edges:
        return []
    known = {
        key: each for key, each in store.catalog.by_id(Memory, commits).items() if each.key in here.ancestors
    }
    pairs = [
        Attempt(known[e.target], known[e.source], e) for e in edges if {e.source, e.target} <= known.keys()
    ]
    undone = {each.tried.id for each in pairs}
    standing = [each for each in known.values() if each.id not in undone]
    titles = {
        messages.title(each.value): each for each in sorted(standing, key=lambda each: each.occurred_at)
    }

    def stands(tried: Memory, revert: Memory, _: Edge) -> bool:
        again = titles.get(messages.title(tried.value))
        is_relanded = again is not None and again.occurred_at >= revert.occurred_at
        return not (revert.id in undone or is_relanded or messages.is_revert(tried.value))

    found = [each for each in pairs if stands(*each) and not messages.is_chore(each.tried.value)]
    return sorted(found, key=lambda each: each.revert.occurred_at, reverse=True)


def of(store: Store, here: Checkout, path: str, lines: tuple[int, int] | None = None) -> list[Attempt]:
    """Those in a file or, given lines of its working copy, in the symbols there. It is quick enough for a hook."""
    file = file_node(store.catalog, here, path)
    edges = store.catalog.edges(EdgeFilter(relations=["changed"], memory=file.id)) if file else []
    found = among(store, here, {each.source for each in edges})
    # A squashed pull request may revert a commit and then make most of it again.
    found = [
        each
        for each in found
        if messages.is_revert(messages.subject(each.revert.value))
        or _undoes(here, each.revert.key, each.tried.key, path)
    ]
    if not found or not lines:
        return found
    working = parsed(path, (here.root / path).read_bytes())
    inner = {symbols.innermost(working.symbols, line) for line in range(lines[0], lines[1] + 1)}
    if not working.symbols:
        return found
    names = {each.name for each in inner if each}
    return [each for each in found if names & touched(here, each.revert.key, path)]


def _versions(blobs: Blobs, present: File, head: str, commit: str) -> tuple[File, File] | None:
    """A file before and after a commit, whatever it was called then."""
    then, parents = Step(blobs, head, commit).follow(present.whole()), blobs.header(commit).parents
    before = Step(blobs, commit, parents[0]).follow(then) if then and parents else None
    return (before.file, then.file) if then and before else None


@functools.lru_cache(256)
def _undoes(here: Checkout, revert: str, tried: str, path: str) -> bool:
    """Whether it took back most of what was left of the attempt in this file. Where unseen, its word counts."""
    try:
        with Blobs(here.root) as blobs:
            present = File(path, blobs.read(here.head, path) or b"")
            first, last = (_versions(blobs, present, here.head, each) for each in (tried, revert))
    except Missing:
        return True
    if not first or not last:
        return True
    old, new, before, after = ({line.strip() for line in file.lines} for file in (*first, *last))
    left = ((new - old) & before) | (old - new - before)
    return 2 * len(left & (before ^ after)) > len(left)


@functools.lru_cache(256)
def touched(here: Checkout, commit: str, path: str) -> frozenset[str]:
    """The present names of the file's symbols that a commit changed."""
    with Blobs(here.root) as blobs:
        present = File(path, blobs.read(here.head, path) or b"")
        versions = _versions(blobs, present, here.head, commit)
    if not versions:
        return frozenset()
    before, then = versions
    changed = [each for each in then.spans() if _differs(each, before)]
    return frozenset(now.name for each in changed if (now := in_file(each, present)) and now.name)


def _differs(span: Span, other: File) -> bool:
    earlier = in_file(span, other)
    return earlier is None or (earlier.text != span.text and earlier.tokens != span.tokens)
