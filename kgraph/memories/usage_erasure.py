"""Dropping the events of the usage log that may repeat a purged text."""

import re
from collections.abc import Collection, Iterator

from kgraph.memories.provenance import is_learned
from kgraph.model import Memory
from kgraph.store.changes import decode
from kgraph.store.store import Store
from kgraph.store.usage import Usage

#: A shorter value is too likely to stand in a tool event by chance.
_SHORTEST_SOUGHT = 8
#: The kinds of usage event that hold text from an agent's tool calls.
_CAPTURED = ("tool", "shown")


def _texts(data: object) -> Iterator[str]:
    """The strings in JSON data that are long enough to be looked for."""
    if isinstance(data, dict):
        data = list(data.values())
    if isinstance(data, list):
        for each in data:
            yield from _texts(each)
    elif isinstance(data, str) and len(data) >= _SHORTEST_SOUGHT:
        yield data


def _repeats(event: Usage, sought: Collection[str], whole: str) -> bool:
    """Whether an event holds a piece of a purged text, or a piece of the event is in that text."""
    held = "\n".join(_texts([event.scope, event.data]))
    if held and any(text in held for text in sought):
        return True
    if event.kind not in _CAPTURED or not isinstance(event.data, dict):
        return False
    return any(
        text in whole for text in _texts([event.data.get(name) for name in ("subject", "text", "occasion")])
    )


def forget(store: Store, memories: list[str]) -> None:
    """Call this while the journal still has the text of these memories."""
    journal, usage = store.journal, store.usage
    entries = [entry for each in memories for entry in journal.about(each)]
    past = [change.record for change in decode(entries)]
    # Once another server has erased the text, there is no telling which events held it.
    unknown = journal.shared and any(entry.record is None for entry in entries)
    stored = [memory for memory in past if isinstance(memory, Memory) and memory.version]
    keys = {memory.key for memory in stored}
    sessions = {memory.session for memory in stored if is_learned(memory)}
    whole = "\n".join({text for memory in stored for text in _texts([memory.value, memory.metadata])})
    # A word with a digit in it may be the very secret for which the memory is purged.
    values = "\n".join({memory.value for memory in stored})
    words = [word for word in re.findall(r"[\w-]+", values) if re.search(r"\d[A-Za-z]|[A-Za-z]\d", word)]
    sought = set(_texts([*keys, *words, *values.splitlines()]))
    tainted = [
        event
        for event in usage.events()
        if event.scope in keys
        or (event.kind in _CAPTURED and event.scope in sessions)
        or (unknown and (event.scope, event.data) != (None, None))
        or _repeats(event, sought, whole)
    ]
    usage.forget(tainted, scrub=True)
