"""Shared memories follow the checkout: before a question, its files are loaded if they are not those loaded last."""

import functools
import threading
from collections.abc import Hashable
from pathlib import Path

from kgraph import calls, location
from kgraph.codebase.follow import Checkouts
from kgraph.errors import Error
from kgraph.ingest.readers.source import printable
from kgraph.memories import reconcile
from kgraph.store.transaction import Transaction, write
from kgraph.team import files
from kgraph.team.files import FOLDER, digest
from kgraph.team.loader import Loader, Outcome

#: One note for each repository, with a digest of the files that were loaded last, if that left nothing open.
_LOADED = "shared-files"
_MOST_WARNINGS = 5


class Team:
    """The part of a store that follows `docs/memory/`."""

    def __init__(self, checkouts: Checkouts) -> None:
        self.store, self._checkouts = checkouts.store, checkouts
        #: Where the store is or, if it only stands in for a missing one, where that would be.
        self.folder = self.store.folder
        self.lock = threading.RLock()
        self._seen: dict[str, tuple[Hashable, Outcome]] = {}
        self.read = functools.lru_cache(files.MOST_FILES)(files.read)

    def repository(self) -> tuple[Path, str | None] | None:
        """The caller's working tree, and the name under which the store follows it, if it does.

        A store follows the repository that it belongs to, and those that were imported into it.
        """
        call = calls.current()
        found = location.repository(call.directory) if call.directory and not call.guest else None
        if not found:
            return None
        root, common = map(Path, found)
        if self.folder in (common / "kgraph", root / ".kgraph", common.with_name(".kgraph")):
            return root, ""
        imported = self._checkouts.own()
        return root, imported[0].name if imported else None

    def catch_up(self) -> None:
        """A file that cannot be read is named, and fails no question."""
        may_belong = self.folder and self.folder.name in ("kgraph", ".kgraph")
        if not (may_belong or self._checkouts.has_imports()):
            return  # It follows no repository, so the caller's need not be looked for.
        try:
            root, repository = self.repository() or (None, None)
            if root and repository is not None and not self.store.read_only:
                with self.lock:
                    self._follow(root, repository)
        except (Error, OSError) as error:
            calls.notice("shared", f"Shared memories may be behind {FOLDER}: {error}", warning=True)

    def _state(self, listed: Hashable, outcome: Outcome) -> Hashable:
        """A file can take its key back once the user's memory of that key has gone."""
        now, named = self.store.now(), self.store.catalog.named
        own = [each.id for key in outcome.contested for each in named(key) if reconcile.is_live(each, now)]
        return listed, tuple(own)

    def _follow(self, root: Path, repository: str) -> None:
        listed = files.listing(root)
        last = self.store.catalog.note(_LOADED, repository)
        if not listed and not last:
            return
        # An edge may lead to a decision record, which comes with the repository's first import.
        is_imported = bool(self._checkouts.own())
        stamp = (root, is_imported, tuple(listed.items()))
        state, outcome = self._seen.get(repository, (None, Outcome()))
        if state != (self._state(stamp, outcome), last):
            contents = {name: files.contents(root, name) for name in listed}
            said = digest([is_imported, [(printable(name), each) for name, each in contents.items()]])
            outcome = (
                Outcome() if last and last.data == said else self._load(root, repository, contents, said)
            )
            last = self.store.catalog.note(_LOADED, repository)
            self._seen[repository] = ((self._state(stamp, outcome), last), outcome)
            _warn(outcome.remarks)
        _warn(outcome.faults)

    def _load(self, root: Path, repository: str, contents: dict[str, bytes], said: str) -> Outcome:
        found = [*filter(None, map(self.read, contents, contents.values()))]

        def work(tx: Transaction) -> Outcome:
            outcome = Loader(tx, root, repository).run(found)
            tx.put_note(_LOADED, repository, None if outcome.faults or outcome.contested else said)
            return outcome

        with calls.serving(calls.Call()):  # If the caller asks again, this write must not pass for its own.
            return write(self.store, work, Outcome)


def _warn(texts: list[str]) -> None:
    for text in texts[:_MOST_WARNINGS]:
        calls.notice("shared", text, warning=True)
    if more := len(texts[_MOST_WARNINGS:]):
        calls.notice("shared", f"There is something to say of {more:,} more files in {FOLDER}.", warning=True)
