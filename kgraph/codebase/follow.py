"""The graph follows git: before a question, what is new in the asker's checkout is imported."""

import functools
import threading
from collections.abc import Hashable

from msgspec.structs import replace

from kgraph import calls
from kgraph.code import checkout
from kgraph.code.checkout import Checkout
from kgraph.code.clones import PARENTS
from kgraph.codebase.fates import Known
from kgraph.codebase.imported import Imported, Repository
from kgraph.codebase.viewpoint import CheckoutViewpoint, Place, at_site
from kgraph.errors import Error, InvalidInput, Unavailable
from kgraph.index.indexes import Indexes
from kgraph.ingest import import_history, loader, project, renames
from kgraph.ingest.readers import sites
from kgraph.ingest.readers.git import NAMESPACE
from kgraph.memories import code_nodes
from kgraph.model import Edge
from kgraph.store.transaction import Transaction, write
from kgraph.store.viewpoint import NOWHERE, Viewpoint

_KEPT = 8


class Checkouts:
    """The part of a store that knows its askers' checkouts. A replay of the past knows none."""

    def __init__(self, indexes: Indexes) -> None:
        self.store, self.indexes = indexes.store, indexes
        self._imported = self.store.follower("imported", lambda _: Imported(self.store), eager=True)
        self._importing = threading.Lock()
        #: For each working tree and namespace, the state that the store has caught up with.
        self._followed: dict[Hashable, Hashable] = {}
        self._fates: Known = {}
        self._own = functools.lru_cache(_KEPT)(self._find_own)
        self._viewpoint = functools.lru_cache(_KEPT)(self._make_viewpoint)
        if not self.store.read_only:
            self.store.viewpoint = self.viewpoint

    def viewpoint(self) -> Viewpoint:
        """The caller's. Git is looked at once in a call."""
        imported = self._imported.current()
        if not (imported.anchors or imported.repositories()):
            return NOWHERE
        known, state = calls.current().known, (imported, imported.version)
        if state not in known:
            known[state] = NOWHERE
            try:
                here = checkout.callers()
                own = self._own(here, state)
                others = [at_site(each) for each in imported.repositories() if each not in own]
                known[state] = self._viewpoint(here, tuple(others), state)
            except (InvalidInput, Unavailable) as error:
                checkout.warn(error)
        found: Viewpoint = known[state]
        return found

    def has_imports(self) -> bool:
        """Whether any repository has been imported."""
        return bool(self._imported.current().repositories())

    def own(self) -> list[Repository]:
        """The imports of the caller's repository."""
        imported = self._imported.current()
        return self._own(checkout.current(), (imported, imported.version)) if imported.repositories() else []

    def _find_own(self, here: Checkout | None, state: Hashable) -> list[Repository]:
        """The imports of this checkout's repository: at most one for each namespace."""
        repositories = self._imported.current().repositories() if here else []
        own = [each for each in repositories if here and sites.is_of(each.site, each.cursors, here)]
        return list({each.namespace: each for each in reversed(own)}.values())

    def _make_viewpoint(
        self, here: Checkout | None, others: tuple[Checkout | None, ...], state: Hashable
    ) -> Viewpoint:
        own = self._own(here, state)
        imported = self._imported.current()
        rest = [each for each in imported.repositories() if each not in own]
        places = [*(Place(each, here) for each in own), *map(Place, rest, others)]
        return CheckoutViewpoint(self.store, imported, places, here, self._fates)

    def catch_up(self) -> None:
        """Import what is new in the caller's checkout, if its repository was imported before."""
        try:
            self._catch_up(first=False)
        except Error as error:
            checkout.warn(error)

    def require(self) -> Checkout:
        """The caller's checkout, for a question about code. Its repository is imported if it never was."""
        here = checkout.callers()
        if here:
            self._catch_up(first=True)
            return here
        if found := self.store.viewpoint().checkouts:
            return found[0]
        raise InvalidInput("This asks about code, so ask it inside a git repository that has a commit.")

    def _catch_up(self, *, first: bool) -> None:
        imported = self._imported.current()
        if self.store.read_only or not (first or imported.repositories()):
            return
        here = checkout.current()
        if not here:
            return
        own = self._own(here, (imported, imported.version))
        if first and not own:
            self._follow(here, NAMESPACE, is_due=True)
        for repository in own:
            self._follow(here, repository.namespace, is_due=bool(repository.cursors))

    def _follow(self, here: Checkout, namespace: str, *, is_due: bool) -> None:
        name, state = (here.root, namespace), (here.head, here.boundary)
        # The stored names are those of the main worktree, so that two askers do not rename a file by turns.
        is_misnamed = here.common.parent == here.root and bool(self.store.viewpoint().keys)
        if self._followed.get(name) == state and not is_misnamed:
            return
        listener = calls.current().listener

        def show_progress(event: calls.Event) -> None:
            if "progress" in event or event["notice"]["warning"]:
                listener(event)

        # These writes are not the caller's: if it asks again, they must not pass for its own.
        with self._importing, calls.serving(calls.Call(show_progress)):
            # Another commit may have other decision records, even if the store knows it.
            is_new = self._followed.get(name) != state
            is_due = is_new and (is_due or name in self._followed or self._lacks_commits(here, namespace))
            if is_due:
                project.follow(self.indexes, here.root, namespace)
            keys = self.store.viewpoint().keys
            if keys:
                write(self.store, lambda tx: renames.restore(tx, keys), None)
            if is_due or keys:
                self._move_anchors(here)
            self._followed[name] = state

    def _move_anchors(self, here: Checkout) -> None:
        """Lead the edges to renamed symbols on to their new nodes, for Cypher. A file's node is renamed itself."""
        viewpoint = self.store.viewpoint()
        edges = [edge for edge in viewpoint.anchors() if edge.metadata.get("name") and not edge.witness_id]
        keys = self.store.catalog.names(edge.target for edge in edges)
        moved = {}
        for edge in edges:
            there, path, name = viewpoint.place(edge) or (None, "", None)
            if there is here and not f":{keys[edge.target][1]}".endswith(f":{path}::{name}"):
                moved[edge] = (path, name)

        def move(tx: Transaction) -> None:
            for edge, (path, name) in moved.items():
                if tx.edge(edge.source, edge.relation, edge.target) == edge:
                    node = code_nodes.node_at(tx, here, path, name)
                    if not tx.edge(edge.source, edge.relation, node.id):
                        tx.delete(edge)
                        tx.put(replace(edge, id=tx.new_id(Edge), target=node.id))

        if moved:
            write(self.store, move, None)

    def _lacks_commits(self, here: Checkout, namespace: str) -> bool:
        stored = self.store.catalog.commit_ids(namespace)
        incomplete = import_history.incomplete(self.store, namespace)
        cut = {commit for commit, (unseen, _) in incomplete.items() if unseen == PARENTS}
        if (cut - here.boundary) & here.ancestors:
            return True
        lacking = sorted(here.ancestors.difference(stored))
        return bool(lacking) and "new" in loader.unknown(self.store, lacking, namespace).values()
