"""Running a write's work, and keeping what it returned and said until it has been committed."""

from collections.abc import Callable
from dataclasses import replace
from typing import Any

import msgspec

from kgraph import calls
from kgraph.store.transaction import Transaction


def attempt(work: Callable[[Transaction], object], transaction: Transaction, call: calls.Call) -> bytes:
    """The reply: the work's result with its notices, which are held back because it may never be committed."""
    notices: list[calls.Event] = []

    def listen(event: calls.Event) -> None:
        (notices.append if "notice" in event else call.listener)(event)

    with calls.serving(replace(call, listener=listen)):
        return msgspec.json.encode((work(transaction), notices))


def deliver(reply: bytes, returns: Any, call: calls.Call) -> Any:
    """Decoding also gives the caller records of its own, which share no list with those that the views hold."""
    result, notices = msgspec.json.decode(reply, type=tuple[returns, list[calls.Event]])
    for event in notices:
        call.listener(event)
    return result
