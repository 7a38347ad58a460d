"""Errors and notices as callers see them: with a code, and without a traceback or a path of the server."""

import os
import re
from collections.abc import Iterable
from typing import Any

import msgspec
from graphql import GraphQLError

from kgraph import calls, errors
from kgraph.api.context import Caller, Context

#: Errors about the machine. The others quote the caller's keys, which may well look like paths.
_OF_THE_MACHINE = (errors.Error.code, errors.Unavailable.code, errors.Damaged.code)
_PATH = re.compile(r"(?<![\w/:.>])~?/[^\s'\"`]*[^\s'\"`.,:;)]")


def refusal(message: str, code: str) -> GraphQLError:
    return GraphQLError(message, extensions={"code": code})


def _discreet(text: str, caller: Caller, *, of_the_machine: bool) -> str:
    if not caller.remote:
        return text
    if folder := caller.graph._connection.folder:
        text = text.replace(os.fspath(folder), "<store>")
    return _PATH.sub("<path>", text) if of_the_machine else text


def presentable(
    found: Iterable[GraphQLError], caller: Caller, code: str = errors.InvalidInput.code
) -> list[GraphQLError]:
    """The errors with their codes. `code` is for those that GraphQL itself raises."""
    shown = []
    for error in found:
        cause = error.original_error
        if isinstance(cause, errors.Error):
            kind = cause.code
            message = _discreet(str(cause), caller, of_the_machine=kind in _OF_THE_MACHINE)
        elif cause is None or isinstance(cause, GraphQLError):
            kind, message = (error.extensions or {}).get("code", code), error.message
        else:
            calls.log.error("A GraphQL request failed", exc_info=cause)
            kind, message = (
                errors.Error.code,
                "The request failed inside kgraph. This is a bug; the log has more.",
            )
        where = {"source": error.source, "positions": error.positions, "path": error.path}
        shown.append(GraphQLError(message, **where, extensions={"code": kind}))
    return shown


def extensions(context: Context) -> dict[str, Any]:
    """The notices of an operation, each with the root field that it came from."""
    notices = [
        msgspec.to_builtins(notice)
        | {"text": _discreet(notice.text, context.caller, of_the_machine=notice.warning), "field": name}
        for name, given in context.notices.items()
        for notice in dict.fromkeys(given)
    ]
    return {"notices": notices} if notices else {}
