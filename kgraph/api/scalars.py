"""The scalars beyond GraphQL's own. They pass values on as they are, for the operations to read."""

from typing import NewType

import msgspec
import strawberry
from graphql import GraphQLError
from strawberry.types.scalar import ScalarDefinition

DateTime = NewType("DateTime", object)
Duration = NewType("Duration", object)
JSON = NewType("JSON", object)
BigInt = NewType("BigInt", int)

_DESCRIPTIONS = {
    DateTime: "A time. Given as text, such as `2026-03-01` or `2026-03-01T14:30:00+01:00`, or as Unix seconds; "
    "without a zone it is UTC. Returned in ISO 8601, in UTC.",
    Duration: "Seconds, or text such as `90m` or `7d`.",
    JSON: "Any JSON data.",
    BigInt: "A whole number that may not fit in 32 bits.",
}


def _text_or_number(value: object) -> object:
    if isinstance(value, bool) or not isinstance(value, str | int | float):
        raise GraphQLError("A time or a duration is text or a number.")
    return value


SCALARS: dict[object, ScalarDefinition] = {
    kind: strawberry.scalar(
        name=kind.__name__,
        description=description,
        serialize=msgspec.to_builtins,
        parse_value=_text_or_number if kind in (DateTime, Duration) else None,
    )
    for kind, description in _DESCRIPTIONS.items()
}
