"""What happened shortly before a memory. It is offered for a person to check, and never stored as a cause."""

from collections.abc import Collection, Iterator
from datetime import datetime
from typing import Any

from kgraph import calls
from kgraph.algorithms.answers import note_limit
from kgraph.algorithms.definitions import EngineName
from kgraph.algorithms.engines import ENGINES, Engines
from kgraph.algorithms.options import Without, left_out
from kgraph.algorithms.records import Suspect
from kgraph.clock import from_micros, micros, parse_duration
from kgraph.errors import InvalidInput
from kgraph.memories import fields
from kgraph.model import Duration, Memory, Ref, Texts, has_expired, is_placeholder, number
from kgraph.store.catalog_filters import Filter

_FIELDS = ("tags", "namespace", "agent", "session", "source", "kind")
_PAGE = 2_000


def suspects(
    engines: Engines,
    ref: Ref | None = None,
    *,
    diff: str | None = None,
    trace: str | None = None,
    rev: str | None = None,
    window: Duration | None = None,
    shares: Texts | None = None,
    limit: int | None = None,
    without: Without | None = None,
    engine: EngineName = "auto",
) -> list[Suspect]:
    """What may have caused a bug or an event. All are unproven.

    For a location in code, a traceback or a fix, these are commits, best first, each with its reasons. For a memory,
    they are what happened shortly before it and shares chosen metadata with it, latest first. No edge is stored.
    Once one is shown to be a cause, `link` it.

    Args:
        ref: A memory; or code, as `PATH:LINE`, `PATH::SYMBOL`, `SYMBOL` or `PATH`.
        diff: The text of the bug's fix, as `git diff`, `git show` or `diff -u` prints it.
        trace: The text of a traceback, of a failed test run or of a compiler's errors.
        rev: The commit that has the bug, by default HEAD. The diff applies to it, and no later commit counts.
        window: How far back to look, such as `90m`. By default a day before a memory, and all history for code.
        shares: The metadata fields that must all be equal, such as `service` or `labels.region`. Lists need one
            item in common. Where there is no such metadata: tags, namespace, agent, session, source or kind.
        limit: The most suspects to return; by default all for a memory, and 10 for code.
        without: Memories that have been ruled out.
        engine: The graph database finds the candidates; with `projection`, the catalogue does.
    """
    assert ref is not None  # Questions about code are answered in `codebase.suspects`.
    store = engines.store
    memory, now = store.resolve(ref), store.now()
    wanted = {name: _required(memory, name) for name in fields.tags(shares)}
    until = micros(memory.occurred_at)
    since = until - round(parse_duration("1d" if window is None else window, "window").total_seconds() * 1e6)
    ruled_out = {number(memory.id), *left_out(store, without or ())[0]}
    found = []
    for other in _between(engines, since, until, fields.choice(engine, "engine", ENGINES)):
        shared = {name: _common(value, _value(other, name)) for name, value in wanted.items()}
        if (
            _happened(other, memory, since, now)
            and number(other.id) not in ruled_out
            and None not in shared.values()
        ):
            seconds = (memory.occurred_at - other.occurred_at).total_seconds()
            found.append(Suspect(memory=store.show(other), seconds_before=seconds, shared=shared))
    found.sort(key=lambda each: (each.seconds_before, each.memory.id))
    shown = found[: fields.count(limit, "limit")]
    if not found:
        _explain(memory, wanted)
    note_limit(len(shown), len(found), "suspects")
    return shown


def _explain(memory: Memory, shares: Collection[str]) -> None:
    alike = f" with the same {' and '.join(shares)}" if shares else ""
    advice = "Try a wider window."
    if is_placeholder(memory):
        advice = "That is only when it was first linked to. Store it with its `occurred_at`."
    when = f"in the window before {memory.key!r} at {memory.occurred_at:%Y-%m-%d %H:%M} UTC"
    calls.notice("no-suspect", f"Nothing{alike} happened {when}. {advice}")


def _between(engines: Engines, since: int, until: int, engine: str) -> Iterator[Memory]:
    if engine == "projection":
        yield from engines.store.catalog.scan(Filter(since=from_micros(since), until=from_micros(until)))
        return
    with engines.database.reading() as reader:
        numbers = reader.run("suspects", {"since": since, "until": until})["node"].tolist()
    for start in range(0, len(numbers), _PAGE):
        yield from engines.store.catalog.numbered(numbers[start : start + _PAGE])


def _happened(other: Memory, memory: Memory, since: int, now: datetime) -> bool:
    """An entity that was only linked to has no time of its own."""
    in_window = since <= micros(other.occurred_at) <= micros(memory.occurred_at)
    return in_window and not is_placeholder(other) and not has_expired(other, now)


def _value(memory: Memory, name: str) -> Any:
    if name in memory.metadata:
        return memory.metadata[name]
    value: Any = memory.metadata
    for part in name.removeprefix("metadata.").split("."):
        value = value.get(part) if isinstance(value, dict) else None
    return getattr(memory, name) if value is None and name in _FIELDS else value


def _required(memory: Memory, name: str) -> Any:
    if (value := _value(memory, name)) in (None, []):
        choices = ", ".join([*memory.metadata, *(each for each in _FIELDS if getattr(memory, each))][:30])
        raise InvalidInput(f"shares: {memory.key!r} has no {name[:60]!r}. Choose from {choices}.")
    return value


def _common(mine: Any, theirs: Any) -> Any:
    """What two values have in common, or None."""
    if not isinstance(mine, list) and not isinstance(theirs, list):
        return mine if mine == theirs else None
    mine, theirs = (each if isinstance(each, list) else [each] for each in (mine, theirs))
    return [item for item in mine if item in theirs] or None
