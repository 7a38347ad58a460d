"""What a tool is made of: a function of the graph and the caller's arguments. Its docstring describes it."""

from collections.abc import Callable
from typing import Annotated, Any, Literal, NamedTuple, TypeVar

import msgspec
from pydantic import BeforeValidator, Field

Reply = dict[str, Any]
Effect = Literal["reads", "writes", "deletes"]
F = TypeVar("F", bound=Callable[..., Reply | str])


def about(description: str, **settings: Any) -> Any:
    return Field(description=description, **settings)


def _as_text(value: Any) -> str:
    return value if isinstance(value, str) else msgspec.json.encode(value).decode()


# Declared as `str`, because the SDK would otherwise parse text that looks like JSON and so rewrite it.
Value = Annotated[
    str,
    BeforeValidator(_as_text, json_schema_input_type=str | dict[str, Any]),
    about("Text, or an object to keep as JSON"),
]
Ref = Annotated[str, about("A memory's key, id or namespace:key")]
Query = Annotated[str, about("Words, a question or an error message")]
Tier = Annotated[str | None, about("working (kept an hour), episodic (a week) or semantic (for good)")]
TaskId = Annotated[str | None, about("Any name for the task, to give agentdb_feedback later")]
Texts = list[str] | str
Limit = Annotated[int, Field(le=1000)]
Namespace = Annotated[str | None, about("Default: all")]
#: The server reads this argument itself, and hands the tool that session's view of the graph.
Session = Annotated[str | None, about("From the briefing; needed for /scratch/ and /working/ keys")]


class Tool(NamedTuple):
    function: Callable[..., Reply | str]
    effect: Effect
    #: Whether it reads this machine's files, which a caller over the network may not ask for.
    local: bool


TOOLS: dict[str, Tool] = {}


def tool(name: str, effect: Effect, *, local: bool = False) -> Callable[[F], F]:
    def register(function: F) -> F:
        TOOLS[name] = Tool(function, effect, local)
        return function

    return register
