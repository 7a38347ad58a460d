"""The operation behind `kgraph hook`: one call for each of an agent's events."""

import time
from typing import Literal

import msgspec

from kgraph import calls
from kgraph.errors import InvalidInput
from kgraph.learning import everywhere
from kgraph.learning.events import Call, distil
from kgraph.learning.learner import Learner
from kgraph.learning.telling import Telling
from kgraph.memories.sessions import Sessions
from kgraph.model import Record
from kgraph.store.store import Store

#: An answer that comes later than this after its prompt or failure would be about something else.
_STALE_SECONDS = 600


class Happening(msgspec.Struct, kw_only=True, frozen=True):
    """An agent's event, in no agent's own terms.

    Attributes:
        kind: `command` is one about to run; `forget` means that the agent's context is being emptied.
        text: The prompt, the command, or for `start` the project's folder.
        call: For `result`, the fields of a `Call` except its time.
        emptied: For `start`, whether the context was compacted or cleared.
    """

    kind: Literal["start", "prompt", "command", "result", "forget", "end"]
    agent: str = ""
    text: str = ""
    call: dict[str, object] = msgspec.field(default_factory=dict)
    emptied: bool = False


class Answer(Record, frozen=True):
    """What a hook has to pass on.

    Attributes:
        text: For the agent; empty if there is nothing to say.
        faults: What has gone wrong in the background since the last answer.
    """

    text: str = ""
    faults: list[str] = msgspec.field(default_factory=list)


def answer(store: Store, happening: Happening, deadline: float) -> Answer:
    """Take in an event of the caller's session, and say what its agent should know.

    Args:
        happening: The event.
        deadline: The Unix time at which the hook stops listening. A later answer is kept for the next event.
    """
    if not (session := calls.current().session):
        raise InvalidInput("session: a hook's event needs one.")
    learner, who = store.part(Learner), (session, happening.agent)
    if not learner.warm.is_set() or happening.kind == "start":
        learner.prepare()
    if happening.kind == "end":
        store.part(Sessions).end(session)
        learner.end(session)
        return Answer()
    if happening.kind == "forget" or happening.emptied:
        with learner.session(session) as state:
            state.forget(happening.agent)
    if happening.kind == "start":
        learner.reflections.resume()
        everywhere.wake(store)
        if happening.text:
            learner.catch_up(happening.text)
    if happening.kind == "result":
        learner.observe(session, _call(store, happening))
    fresh = happening.kind in ("start", "prompt", "command") or happening.call.get("error") is not None
    # An event that needs no search of its own is not held up by a model that is still loading.
    patient = (fresh and happening.kind != "command") or (
        learner.warm.is_set() and happening.kind != "forget"
    )
    due = learner.owed.pop(who, {}) if patient else {}
    if fresh:
        due[happening.kind] = happening, time.time()
    text = _tell(store, learner, session, happening, due, deadline) if due else ""
    if text is None:
        due.pop("command", None)
        learner.owed[who] = due | learner.owed.get(who, {})
    listening = time.time() < deadline
    return Answer(text or "", [learner.faults.popleft() for _ in range(len(learner.faults) * listening)])


def _call(store: Store, happening: Happening) -> Call:
    try:
        return msgspec.convert({**happening.call, "time": store.now(), "agent": happening.agent}, Call)
    except msgspec.ValidationError as error:
        raise InvalidInput(f"call: {error}.") from None


def _tell(
    store: Store,
    learner: Learner,
    session: str,
    current: Happening,
    due: dict[str, tuple[Happening, float]],
    deadline: float,
) -> str | None:
    """None if the hook has stopped listening."""
    if time.time() >= deadline:
        return None
    with learner.session(session) as state:
        telling = Telling(store, state, current.agent)
        if "start" in due:
            # A hook that got no answer has stated the session itself.
            telling.briefing(with_session=current.kind == "start")
        for kind, (happening, when) in due.items():
            if time.time() - when > _STALE_SECONDS:
                continue
            if kind == "prompt":
                telling.prompt(happening.text)
            elif kind == "command":
                telling.warning(happening.text)
            elif kind == "result" and (event := distil(_call(store, happening))):
                telling.failure(event)
        return telling.delivered() if time.time() < deadline else None
