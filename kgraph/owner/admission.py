"""Whether a caller's settings allow it to use a store that another process opened."""

import operator
import os
from collections.abc import Mapping
from pathlib import Path

from kgraph import config
from kgraph.errors import Refused
from kgraph.store.embedded import admits
from kgraph.store.store import Store

#: Settings that change answers. The others only tune the owner, and go by whoever started it.
_BINDING = ("backend", "model", "compression", "neo4j.", "memory.", "reflection.")


class Outdated(Exception):
    """The store has to be opened again for the caller's settings to take effect. The message says which."""


class Admission:
    def __init__(self, store: Store, folder: Path) -> None:
        self._store, self._folder = store, folder
        self._own = dict(os.environ)
        self._admitted: set[object] = set()

    def check(self, environment: Mapping[str, str]) -> None:
        path = self._folder / config.FILE_NAME
        caller = (path.stat().st_mtime_ns if path.exists() else 0, frozenset(environment.items()))
        if caller not in self._admitted:
            self._compare(config.load(self._folder, environment), environment)
            self._admitted = {caller, *list(self._admitted)[:100]}

    def _compare(self, wanted: config.Settings, environment: Mapping[str, str]) -> None:
        running = self._store.settings
        if not admits(self._store.journal, wanted):
            raise Outdated("encrypt_at_rest")
        edited = config.load(self._folder, self._own)
        for name, _ in config.leaves():
            read, variable = operator.attrgetter(name), config.variable(name)
            if read(edited) != read(running):
                if name.startswith(_BINDING):
                    raise Outdated(name)
                continue
            actual = {"model": self._store.embedder.name, "backend": running.engine}.get(name, read(running))
            # The address decides which graph is written to, so leaving it unset is a choice too.
            stated = name == "neo4j.uri" or (name.startswith(_BINDING) and environment.get(variable))
            if stated and read(wanted) not in (actual, read(running)):
                if not self._own.get(variable):
                    raise Outdated(name)
                raise Refused(
                    f"Process {os.getpid()} has this store open with another {variable}. Use the same value "
                    "in both, or end that process first (`kgraph stop` ends a background owner)."
                )
