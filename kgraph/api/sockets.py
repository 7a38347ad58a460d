"""GraphQL over WebSocket, in both `graphql-transport-ws` and the older `graphql-ws`."""

import json
from datetime import timedelta
from typing import Any

from strawberry.asgi import GraphQL
from strawberry.exceptions import ConnectionRejectionError

from kgraph.api import execution, limits
from kgraph.api.gate import SESSION_HEADER, Identify


class _Streams:
    """The part of a schema that Strawberry's protocol handlers call."""

    async def stream(
        self, query: Any, *, variable_values: Any, context_value: Any, operation_name: Any, **_: Any
    ) -> Any:
        return execution.stream(context_value["caller"], query, variable_values, operation_name)

    subscribe = stream


class Sockets(GraphQL[dict[str, Any], None]):
    def __init__(self, identify: Identify) -> None:
        super().__init__(
            _Streams(),  # type: ignore[arg-type]
            connection_init_wait_timeout=timedelta(seconds=10),
            max_subscriptions_per_connection=limits.MAX_SUBSCRIPTIONS,
            allowed_origins=["*"],  # The gate has checked it.
        )
        self._identify = identify

    def decode_json(self, data: str | bytes) -> object:
        try:
            message = json.loads(data)
        except (ValueError, RecursionError):
            message = None
        if not isinstance(message, dict) or not isinstance(message.get("payload") or {}, dict):
            raise json.JSONDecodeError("Not a message of the protocol", "", 0)
        if not isinstance(message.get("id", ""), str | int):
            raise json.JSONDecodeError("Not an operation's id", "", 0)
        return message | {"payload": message.get("payload") or {}}

    async def on_ws_connect(self, context: dict[str, Any]) -> dict[str, object]:
        given = {
            name.lower(): value
            for name, value in context["connection_params"].items()
            if isinstance(value, str)
        }
        given = dict(context["request"].headers) | given
        token, session = given.get("token") or given.get("authorization"), given.get(SESSION_HEADER.lower())
        if not (caller := self._identify(token, session)):
            message = (
                'Send {"Authorization": "Bearer TOKEN"} in connection_init. `kgraph token` prints the token.'
            )
            raise ConnectionRejectionError({"message": message, "extensions": {"code": "UNAUTHENTICATED"}})
        context["caller"] = caller
        return {}
