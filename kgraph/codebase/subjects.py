"""Whether a question is about a memory or about code, and which code."""

import difflib
import functools
import os
import re
from collections.abc import Callable
from contextlib import suppress
from typing import Any, NamedTuple

from kgraph import calls, location
from kgraph.code import checkout, deletions, grammars, locations, messages
from kgraph.code.blobs import Blobs
from kgraph.code.checkout import Checkout
from kgraph.code.locations import Finder, Location, Unknown
from kgraph.codebase.follow import Checkouts
from kgraph.errors import Error, NotFound
from kgraph.model import Memory, is_history, is_mention, is_placeholder
from kgraph.store import references
from kgraph.store.catalog_filters import EdgeFilter
from kgraph.store.store import Store

_OTHER_REPOSITORY = re.compile(r"^[^/:]+:(?![:\d])")
_MOST_COMPARED = 200
_DEFAULTS = {"algorithm": "least-decayed", "min_strength": 0.0, "trusted": False}


class Subject(NamedTuple):
    checkout: Checkout
    location: Location
    #: What the location was found by.
    text: str


def is_code(memory: Memory) -> bool:
    """Whether it stands for a file or a symbol."""
    return (
        is_placeholder(memory)
        and (memory.source or "").startswith("git:")
        and not messages.is_ticket(memory.key)
    )


def path_of(node: Memory) -> str:
    """The key of a file or symbol, without the name of its repository."""
    return _OTHER_REPOSITORY.sub("", node.key)


def chosen(arguments: dict[str, Any]) -> dict[str, Any]:
    """Those that are not the defaults, which some doors spell out."""
    return {name: value for name, value in arguments.items() if value not in (None, _DEFAULTS.get(name))}


def is_plain_walk(options: dict[str, Any]) -> bool:
    """Whether the options filter or weigh edges, and so ask for a walk of the graph as from any memory."""
    return bool(options.keys() - {"depth", "limit", "offset", "without", "engine"})


def is_linked(store: Store, node: Memory) -> bool:
    """Whether it has a cause or an effect other than its commits."""
    relations = {edge.relation for edge in store.catalog.edges_of(node.id)} - {"changed"}
    return any(map(store.relations.cause, relations))


@functools.lru_cache(16)
def _remembered(here: Checkout, directory: str | None, text: str) -> list[Location]:
    """Empty until the text has been found."""
    return []


def _find(here: Checkout, text: str, is_mistyped: Callable[[], bool] = bool) -> Subject:
    directory = calls.current().directory if here is checkout.current() else None
    found = [] if locations.has_line(text) else _remembered(here, directory, text)  # A line is one on disk.
    if not found:
        with Blobs(here.root) as blobs:
            start = directory or str(here.root)
            found.append(
                Finder(blobs, here.head, start, working=bool(directory), is_mistyped=is_mistyped).find(text)
            )
    if found[0].remark:
        calls.notice("reading", found[0].remark)
    return Subject(here, found[0], text)


def _within(store: Store, here: Checkout, ref: str, memory: Memory | None) -> Subject:
    """A node's id or its full reference means what its key says, and so does the end of a deleted file's path."""
    if memory is None or not is_code(memory):
        return _find(here, ref)
    key = store.show(memory).key
    path = key if key.partition("::")[0] in here.tree.files else _OTHER_REPOSITORY.sub("", key)
    if path != ref and path.endswith(ref):
        with suppress(Unknown):
            return _find(here, ref)
    return _find(here, path)


def _is_mistyped(store: Store, ref: str) -> bool:
    """Whether it is all but the key of a memory that is no code."""
    if "::" in ref or locations.has_line(ref):
        return False
    keys = store.catalog.keys_like(ref[:200].lower(), store.now(), _MOST_COMPARED)
    near = (
        each
        for key in difflib.get_close_matches(ref[:200], keys, 5, 0.8)
        for each in store.catalog.named(key)
    )
    return any(not is_history(each) and not is_mention(each) for each in near)


def _may_be_code(memory: Memory) -> bool:
    """An entity such as `cart.py::total` may have been linked to before anybody asked about that symbol."""
    return is_code(memory) or is_mention(memory) or (is_placeholder(memory) and "::" in memory.key)


def _may_import(store: Store, here: Checkout, ref: str) -> bool:
    """A mistyped key must not bring a repository into a store that has nothing to do with it."""
    is_own = store.folder is not None and str(store.folder) in location.stores(str(here.root))
    path = re.split("[:#]", ref)[0]
    return is_own or (("/" in path or bool(grammars.grammar_of(path))) and (here.root / path).is_file())


def _commits_of(store: Store, node: Memory) -> list[str]:
    edges = store.catalog.edges(EdgeFilter(relations=["changed"], memory=node.id))
    return [key for _, key in store.catalog.names(each.source for each in edges).values()]


def _checkout_for(store: Store, ref: str, memory: Memory | None) -> Checkout | None:
    """Among the imported repositories: that of an absolute path, of a node that is named, or else the caller's."""
    known = store.viewpoint().checkouts
    if ref.startswith("/") and not calls.current().guest:
        there = checkout.at(os.path.dirname(ref))
        return there if there and any(each.common == there.common for each in known) else None
    here = checkout.current()
    if len(known) > 1 and memory and is_code(memory) and not (here in known and ref in known[0].tree.files):
        made_by = _commits_of(store, memory)
        return next((each for each in known if not each.ancestors.isdisjoint(made_by)), None)
    return known[0] if known else None


def code(checkouts: Checkouts, ref: str) -> Subject:
    """For a question that can only be about code."""
    store, here = checkouts.store, checkouts.require()
    memory = references.lookup(store.catalog, ref, None, store.now())
    memory = memory if memory and is_code(memory) else None
    return _within(store, _checkout_for(store, ref, memory) or here, ref, memory)


def code_or_none(checkouts: Checkouts, ref: str) -> Subject | None:
    """None if the reference is to a memory, or if no repository is at hand."""
    store, here = checkouts.store, checkout.current()
    memory = references.lookup(store.catalog, ref, None, store.now())
    if store.read_only or messages.is_ticket(ref) or (memory and not _may_be_code(memory)):
        return None
    is_new = not checkouts.own() and not (memory and is_code(memory) and _commits_of(store, memory))
    if here and is_new and _may_import(store, here, ref):
        checkouts.require()
    where = _checkout_for(store, ref, memory)
    if where is None:
        return None
    if memory:
        return _behind(store, where, ref, memory)
    is_mistyped = functools.cache(lambda: _is_mistyped(store, ref))
    try:
        return _find(where, ref, is_mistyped)
    except (Unknown, deletions.Unfinished) as error:
        no_memory = references.not_found(store.catalog, ref, None, store.now())
        if is_mistyped():
            raise NotFound(
                f"{no_memory} If you mean code that was deleted, give its file: PATH::NAME"
            ) from None
        raise NotFound(f"{no_memory} {error}") from None


def _behind(store: Store, here: Checkout, ref: str, entity: Memory) -> Subject | None:
    """The code that an entity stands for. Where that cannot be had, its edges are still to be followed."""
    is_own = not is_code(entity) and not is_mention(entity)
    if is_own and entity.key.partition("::")[0] not in here.tree.files:
        return None
    try:
        subject = _within(store, here, ref, entity)
    except (Unknown, deletions.Unfinished):
        return None
    except Error as error:
        if not is_linked(store, entity):
            raise
        calls.notice("reading", str(error))
        return None
    return None if is_own and entity.key != f"{subject.location.path}::{subject.location.name}" else subject
