"""Bringing an event to an owner that is not ready, without making the agent wait.

A detached copy of the hook holds the event in memory, so none of it reaches the disk unredacted or unencrypted.
Each courier locks an empty file named by its time, and waits for the locks before it, which keeps events in order.
"""

from __future__ import annotations

import fcntl
import os
import signal
import time

from kgraph import wire
from kgraph.hooks import faults

TYPE_CHECKING = False
if TYPE_CHECKING:
    from typing import Any

FOLDER = "hooks-waiting"
MOST_WAITING = 64
LIFE_SECONDS = 120


class Late(BaseException):
    """Time is up. It is no `Exception`, so that nothing on the way out takes it for its own."""


def alarm(seconds: float) -> None:
    """Raise `Late` in the main thread after that long, whatever it is waiting for; 0 calls that off."""

    def ring(*_: object) -> None:
        raise Late

    signal.signal(signal.SIGALRM, ring)
    signal.setitimer(signal.ITIMER_REAL, seconds)


def waiting(folder: str, *, block: bool = False, before: str = "~") -> int:
    """How many couriers are on their way. With `block`, wait until those ahead have delivered."""
    try:
        names = sorted(name for name in os.listdir(os.path.join(folder, FOLDER)) if name < before)
    except (FileNotFoundError, NotADirectoryError):
        return 0
    count = 0
    for path in (os.path.join(folder, FOLDER, name) for name in names if name[0] != "."):
        try:
            with open(path, "rb") as place:
                fcntl.flock(place, fcntl.LOCK_SH | (0 if block else fcntl.LOCK_NB))
                os.unlink(path)  # Its courier was killed.
        except BlockingIOError:
            count += 1
        except FileNotFoundError:
            continue
    return count


def send(folder: str, event: str, message: dict[str, Any]) -> None:
    wire.prepare(folder)
    if waiting(folder) >= MOST_WAITING:
        faults.record(
            folder, event, f"dropped, because {MOST_WAITING} events already wait for the store's owner"
        )
        return
    name = f"{time.time_ns():020d}-{os.getpid()}"
    hidden, path = (os.path.join(folder, FOLDER, each) for each in (f".{name}", name))
    os.makedirs(os.path.dirname(path), 0o700, exist_ok=True)
    with open(hidden, "wb") as place:
        fcntl.flock(place, fcntl.LOCK_EX)
        os.rename(hidden, path)  # Only now, or another hook would take it for a dead courier's.
        if os.fork() == 0:
            try:
                _detach()
                _deliver(folder, event, message, path)
            finally:
                os._exit(0)


def _detach() -> None:
    """Claude Code waits until the hook's pipes close, and may kill its process group when it exits."""
    os.setsid()
    nothing = os.open(os.devnull, os.O_RDWR)
    for descriptor in (0, 1, 2):
        os.dup2(nothing, descriptor)


def _deliver(folder: str, event: str, message: dict[str, Any], path: str) -> None:
    try:
        alarm(LIFE_SECONDS)
        waiting(folder, block=True, before=os.path.basename(path))
        if os.path.exists(path):  # Or else the store has been deleted, and must not come back.
            wire.call(folder, message)
    except (Exception, Late) as error:  # noqa: BLE001 (nobody is left to tell but the log)
        if os.path.exists(path):
            faults.record(folder, event, f"not delivered: {faults.describe(error)}")
    finally:
        os.unlink(path)
