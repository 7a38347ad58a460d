"""The composite back end: it takes any operation of the graph, and runs it where its keys belong."""

from collections.abc import Iterator, Mapping
from typing import Any

from kgraph import calls
from kgraph.errors import Ambiguous, InvalidInput, NotFound
from kgraph.memories.batch import STEPS
from kgraph.memories.sessions import Sessions
from kgraph.model import DURABLE
from kgraph.operation import OPERATIONS, Operation
from kgraph.routing.members import Members, label
from kgraph.routing.merging import MERGED, Merger
from kgraph.routing.routes import GLOBAL, SESSION, Routes
from kgraph.store import references
from kgraph.store.store import Store


class Router:
    def __init__(self, store: Store) -> None:
        self._store = store
        self._routes = Routes(store.settings.memory, store.folder)
        store.part(Sessions).sweep()

    def run(self, operation: Operation, arguments: Mapping[str, Any]) -> Any:
        given = arguments.get("session")
        members = Members(self._store, given if isinstance(given, str) and given else calls.current().session)
        homes = dict(self._homes(members, operation, arguments))
        if len(set(homes.values())) > 1:
            places = "; ".join(
                f"{name[:80]!r} is {_place(home)}" for home, name in {v: k for k, v in homes.items()}.items()
            )
            raise InvalidInput(
                f"An edge, a chain or a batch cannot span back ends: {places}. Store them in the same one."
            )
        if not homes and operation.name in MERGED:
            return self._merge(members, operation, arguments)
        home = next(iter(homes.values()), DURABLE)
        if home == SESSION and operation.writes and "key" in arguments and "session" in operation.parameters:
            arguments = {**arguments, "session": members.session}
        if not operation.writes and not members.exists(home) and (members.session or home != SESSION):
            raise NotFound(
                f"There is no memory {next(iter(homes))[:200]!r}: nothing is kept {_place(home)} yet."
            )
        result = members.run(home, operation, arguments)
        if operation.writes and (home != DURABLE or any(name.startswith("/") for name in homes)):
            ending = f" {members.session!r}, and ends with it" if home == SESSION else ""
            calls.notice("routed", f"This is kept {_place(home)}{ending}.")
        return result

    def _reachable(self, members: Members, *, with_global: bool) -> list[str]:
        """The graphs that exist, the durable one first."""
        folder = self._store.folder
        personal = (
            with_global and folder and str(folder) != members.folder(GLOBAL) and not calls.current().guest
        )
        candidates = dict.fromkeys([DURABLE, SESSION, *self._routes.others, *[GLOBAL] * bool(personal)])
        return [member for member in candidates if members.exists(member)]

    def _merge(self, members: Members, operation: Operation, arguments: Mapping[str, Any]) -> Any:
        merge, with_global = MERGED[operation.name]
        asked = self._reachable(members, with_global=with_global or bool(arguments.get("include_global")))
        if asked == [DURABLE] and operation.name != "recall":
            return operation.run(self._store, arguments)
        operation.check(arguments)
        return merge(Merger(members, asked), operation.name, dict(arguments))

    def _homes(
        self, members: Members, operation: Operation, arguments: Mapping[str, Any]
    ) -> Iterator[tuple[str, str]]:
        """Each key and reference of a call, with its back end. Arguments of the wrong type are refused later."""
        if operation.name == "batch":
            for step in operation.check(arguments)["steps"]:
                for name, inner in step.items():
                    if name in STEPS:
                        yield from self._homes(members, OPERATIONS[name], inner)
        if operation.writes and isinstance(key := arguments.get("key"), str):
            home = self._routes.of(key)
            yield key, DURABLE if str(arguments.get("kind")).lower() == "entity" else home
        for name in operation.references:
            value = arguments.get(name)
            for ref in value if isinstance(value, list) else [value]:
                if isinstance(ref, str) and name != "without":
                    yield (
                        ref,
                        self._home(
                            members, ref, arguments.get("namespace"), with_global=not operation.writes
                        ),
                    )

    def _home(self, members: Members, ref: str, namespace: object, *, with_global: bool) -> str:
        """Where a reference leads. What was imported or mentioned under a routed path is found in the durable graph."""
        if references.is_id(ref):
            others = self._reachable(members, with_global=with_global)[1:]
            if not others or self._store.catalog.memory(ref):
                return DURABLE
            return next(
                (member for member in others if members.ask(member, "_memories_by_id", ids=[ref])), DURABLE
            )
        space, colon, path = ("", "", ref) if ref.startswith("/") else ref.partition(":")
        if not path.startswith("/") or (colon and path.startswith("//")):
            return DURABLE
        space = space or (namespace if isinstance(namespace, str) else "")
        if ".." in path.split("/") and _has(members, DURABLE, ref, space):
            return DURABLE
        home = self._routes.of(path)
        if home != DURABLE and not _has(members, home, ref, space) and _has(members, DURABLE, ref, space):
            return DURABLE
        return home


def _has(members: Members, member: str, ref: str, namespace: str) -> bool:
    try:
        return members.exists(member) and bool(
            members.ask(member, "get", ref=ref, namespace=None if ":" in ref else namespace or None)
        )
    except NotFound:
        return False
    except Ambiguous:
        return True


def _place(home: str) -> str:
    return {DURABLE: "in the durable graph", SESSION: "in the session"}.get(
        home, f"in the store {label(home)!r}"
    )
