"""Answering one GraphQL request, whichever way it came."""

from collections.abc import AsyncGenerator
from contextlib import aclosing
from functools import lru_cache
from typing import Any

from graphql import DocumentNode, GraphQLError, OperationType, get_operation_ast, parse, validate
from strawberry.types.execution import ExecutionResult, PreExecutionError

from kgraph.api import limits, replies
from kgraph.api.context import Caller, Context, in_thread
from kgraph.api.schema import schema
from kgraph.errors import InvalidInput
from kgraph.graph import Graph

_CACHED_CHARACTERS = 8_192


class _Rejected(Exception):
    """The request is not run. Holds the code and the errors."""

    def __init__(self, code: str, *found: GraphQLError | str) -> None:
        self.code = code
        self.errors = [GraphQLError(each) if isinstance(each, str) else each for each in found]


def _checked(query: str) -> DocumentNode:
    too_much = limits.LimitExceeded.code
    if len(query) > limits.MAX_QUERY_CHARACTERS:
        raise _Rejected(
            too_much,
            f"The query is over the limit of {limits.MAX_QUERY_CHARACTERS:,} characters. Pass data in variables.",
        )
    try:
        document = parse(query, max_tokens=limits.MAX_TOKENS)
        limits.check_shape(document)
        faults = validate(schema()._schema, document, max_errors=20)
    except limits.LimitExceeded as error:
        raise _Rejected(too_much, str(error)) from None
    except RecursionError:
        raise _Rejected(
            too_much, f"The query is nested too deeply; the depth limit is {limits.MAX_DEPTH}."
        ) from None
    except GraphQLError as error:
        if f"{limits.MAX_TOKENS} tokens" in error.message:
            message = f"The query is over the limit of {limits.MAX_TOKENS:,} tokens. Pass data in variables."
            raise _Rejected(too_much, message) from None
        raise _Rejected(
            too_much if "too deeply" in error.message else "GRAPHQL_PARSE_FAILED", error
        ) from None
    if faults:
        raise _Rejected("GRAPHQL_VALIDATION_FAILED", *faults)
    return document


_cached = lru_cache(maxsize=128)(_checked)


def _admit(caller: Caller, query: Any, variables: Any, name: Any) -> tuple[Context, OperationType]:
    if not isinstance(query, str) or not query.strip():
        raise _Rejected(InvalidInput.code, "query: give a GraphQL document, such as { stats { entries } }.")
    if not isinstance(variables, dict | None):
        raise _Rejected(InvalidInput.code, "variables: must be an object of names and values.")
    document = (_cached if len(query) <= _CACHED_CHARACTERS else _checked)(query)
    if not (operation := get_operation_ast(document, name)):
        raise _Rejected(InvalidInput.code, "operationName: must name one of the document's operations.")
    if operation.operation is OperationType.MUTATION and caller.read_only:
        raise _Rejected("FORBIDDEN", "A mutation needs a token that is not read-only and, over HTTP, a POST.")
    return Context(caller, query, document), operation.operation


def _rejection(rejected: _Rejected, caller: Caller) -> ExecutionResult:
    return PreExecutionError(None, replies.presentable(rejected.errors, caller, rejected.code))


def _presented(result: ExecutionResult, context: Context) -> ExecutionResult:
    errors = replies.presentable(result.errors or (), context.caller)
    return type(result)(result.data, errors or None, replies.extensions(context))


def _run(context: Context, variables: dict[str, Any] | None, name: str | None) -> ExecutionResult:
    return _presented(schema().execute_sync(context.query, variables, context, operation_name=name), context)


def respond(caller: Caller, query: Any, variables: Any = None, name: Any = None) -> dict[str, Any]:
    """The response to a query or a mutation. It blocks, and needs no event loop."""
    try:
        context, kind = _admit(caller, query, variables, name)
        if kind is OperationType.SUBSCRIPTION:
            raise _Rejected(
                InvalidInput.code,
                "A subscription needs a WebSocket to `kgraph serve`. Otherwise query `changes`.",
            )
        result = _run(context, variables, name)
    except _Rejected as rejected:
        result = _rejection(rejected, caller)
    rest = {"errors": [error.formatted for error in result.errors or ()], "extensions": result.extensions}
    return {"data": result.data} | {part: value for part, value in rest.items() if value}


async def stream(
    caller: Caller, query: Any, variables: Any, name: Any
) -> AsyncGenerator[ExecutionResult, None]:
    """The results of a subscription, or the one result of any other operation."""
    try:
        context, kind = await in_thread(_admit, caller, query, variables, name)
    except _Rejected as rejected:
        yield _rejection(rejected, caller)
        return
    if kind is not OperationType.SUBSCRIPTION:
        yield await in_thread(_run, context, variables, name)
        return
    async with aclosing(await schema().subscribe(query, variables, context, operation_name=name)) as results:
        async for result in results:
            yield _presented(result, context)


def execute(
    graph: Graph, query: str, variables: dict[str, Any] | None = None, name: str | None = None
) -> dict[str, Any]:
    """The response for a caller in this process, who may do anything."""
    return respond(Caller(graph), query, variables, name)
