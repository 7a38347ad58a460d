"""The composite back end: it finds the graph where the keys of a call belong, as its operation declares."""

import functools
from collections.abc import Callable, Mapping
from pathlib import Path
from typing import Any

from kgraph import calls
from kgraph.errors import InvalidInput, NotFound
from kgraph.model import DURABLE
from kgraph.operation import Arguments, Operation, Subject, applies
from kgraph.routing.members import Members, Routable, label
from kgraph.routing.merging import MERGES, Merger
from kgraph.routing.routes import GLOBAL, SESSION, Routes
from kgraph.store import references


class Router:
    """`folder` is the store's own or, for an empty graph that stands in for a missing store, that one's."""

    def __init__(self, runtime: Routable, folder: Path | None) -> None:
        self._runtime, self._store, self._folder = runtime, runtime.store, folder
        self._routes = Routes(runtime.store.settings.memory, folder)

    def route(self, operation: Operation, arguments: Arguments) -> Callable[[], Any] | None:
        """What carries out a call that is not simply the durable graph's."""
        subjects = list(operation.subjects(arguments))
        if subjects and all(map(_is_plain_key, subjects)):
            return None
        sessions = operation.sessions(arguments)
        members = Members(self._runtime, sessions[0] if sessions else calls.current().session)
        homes = {each.text: self._home(members, operation, each) for each in subjects}
        if not homes and operation.routing.merge:
            return self._merged(members, operation, arguments)
        home = _one_home(homes)
        if home == DURABLE and not any(name.startswith("/") for name in homes):
            return None
        if (
            operation.missing != "create"
            and not members.exists(home)
            and (members.session or home != SESSION)
        ):
            raise NotFound(
                f"There is no memory {next(iter(homes))[:200]!r}: nothing is kept {_place(home)} yet."
            )
        if home == SESSION:
            if len(sessions) > 1:
                raise InvalidInput("A batch can write to the paths of only one session. Split it.")
            arguments = operation.in_session(arguments, members.session)
        return functools.partial(_run_at, members, home, operation, arguments)

    def _reachable(self, members: Members, *, with_global: bool) -> list[str]:
        """The graphs that exist, the durable one first."""
        candidates, folder = [DURABLE, SESSION, *self._routes.others], self._folder
        if (
            with_global
            and folder
            and str(folder) != members.remote(GLOBAL).folder
            and not calls.current().guest
        ):
            candidates.append(GLOBAL)
        return [member for member in dict.fromkeys(candidates) if members.exists(member)]

    def _merged(
        self, members: Members, operation: Operation, arguments: Arguments
    ) -> Callable[[], Any] | None:
        routing = operation.routing
        asked = self._reachable(members, with_global=applies(routing.with_global, arguments))
        if self._folder != self._store.folder and not self._store.acknowledged:
            asked.remove(DURABLE)  # An empty stand-in has nothing to add, and would load the model to say so.
        # Hits that may come from the global store name their store, even when there is none.
        if asked == [DURABLE] and (routing.merge, routing.with_global) != ("hits", True):
            return None
        operation.check(arguments)
        return functools.partial(
            MERGES[routing.merge], Merger(members, asked), operation.name, dict(arguments)
        )

    def _home(self, members: Members, operation: Operation, subject: Subject) -> str:
        if subject.role in ("new", "entity"):
            home = self._routes.of(subject.text)
            return home if subject.role == "new" else DURABLE
        if references.is_id(subject.text) or references.is_edge_id(subject.text):
            return self._home_of_id(members, subject.text, with_global=not operation.writes)
        return self._home_of_key(members, subject.text, subject.namespace, ever=subject.role == "deleted")

    def _home_of_id(self, members: Members, identity: str, *, with_global: bool) -> str:
        others = self._reachable(members, with_global=with_global)[1:]
        if not others:
            return DURABLE
        homes = (each for each in (DURABLE, *others) if members.ask(each, "_has_id", identity=identity))
        return next(homes, DURABLE)

    def _home_of_key(self, members: Members, ref: str, namespace: str | None, *, ever: bool) -> str:
        """Where a key leads. What was imported or mentioned under a routed path is found in the durable graph.

        With `ever`, so is what has been deleted there.
        """
        _, colon, path = ("", "", ref) if ref.startswith("/") else ref.partition(":")
        if not path.startswith("/") or (colon and path.startswith("//")):
            return DURABLE

        def has(member: str) -> bool:
            within = None if ":" in ref else namespace or None
            return members.exists(member) and members.finds(member, "history" if ever else "get", ref, within)

        if ".." in path.split("/") and has(DURABLE):
            return DURABLE
        home = self._routes.of(path)
        return DURABLE if home != DURABLE and not has(home) and has(DURABLE) else home


def _is_plain_key(subject: Subject) -> bool:
    """Whether it refers to a memory by neither a path nor an id, which only the durable graph can have."""
    text = subject.text
    is_id = references.is_id(text) or references.is_edge_id(text)
    return subject.role == "existing" and "/" not in text and not is_id


def _run_at(members: Members, home: str, operation: Operation, arguments: Arguments) -> Any:
    result = members.run(home, operation, arguments)
    if operation.writes:
        ending = f" {members.session!r}, and ends with it" if home == SESSION else ""
        calls.notice("routed", f"This is kept {_place(home)}{ending}.")
    return result


def _one_home(homes: Mapping[str, str]) -> str:
    examples = {home: name for name, home in homes.items()}
    if len(examples) > 1:
        places = "; ".join(f"{name[:80]!r} is {_place(home)}" for home, name in examples.items())
        raise InvalidInput(
            f"An edge, a chain or a batch cannot span back ends: {places}. Store them in the same one."
        )
    return next(iter(examples), DURABLE)


def _place(home: str) -> str:
    return {DURABLE: "in the durable graph", SESSION: "in the session"}.get(
        home, f"in the store {label(home)!r}"
    )
