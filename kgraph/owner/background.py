"""The life of a background owner: it serves until it is idle, dismissed, or its store is deleted."""

import logging.handlers
import os
import signal
import socket
import sys
import threading
import time
from importlib.machinery import ModuleSpec, PathFinder
from pathlib import Path
from typing import Any

from kgraph import calls, wire
from kgraph.bulk import SWITCH_SECONDS
from kgraph.errors import Error, Unavailable
from kgraph.learning import global_store
from kgraph.owner.owner import Owner
from kgraph.owner.runtime import Runtime
from kgraph.owner.server import Reply
from kgraph.store.worker import Worker

_LOG_BYTES = 256 << 10


def settle_in(runtime: Runtime) -> None:
    """Prepare a process that will serve for long, so that no caller waits for a model or behind an import."""
    sys.setswitchinterval(SWITCH_SECONDS)
    threading.Thread(target=runtime.indexes.warm, name="kgraph-warm", daemon=True).start()
    runtime.database.recover()


class _WithoutPandas(PathFinder):
    """Kùzu imports pandas wherever it is installed. That takes a second, and no DataFrame ever reaches an owner."""

    @classmethod
    def find_spec(cls, fullname: str, *others: Any, **named: Any) -> ModuleSpec | None:
        return None if fullname == "pandas" else super().find_spec(fullname, *others, **named)


def _open(owner: Owner, reply: Reply) -> None:
    try:
        with calls.serving(calls.Call(reply.send)):
            owner.open()
    except Error as error:
        calls.log.error("Cannot open the store: %s", error)
        raise
    except Exception as error:
        calls.log.exception("Cannot open the store")
        raise Unavailable(f"Cannot open the store {owner.folder}: {type(error).__name__}: {error}") from error


def _idle(owner: Owner, runtime: Runtime) -> bool:
    if owner.server.replies or time.monotonic() - owner.last_call < runtime.store.settings.idle_timeout:
        return False
    if owner.clients.any_open():
        return False
    return not runtime.indexes.backlog() or runtime.indexes.fault() is not None


def _keep_global(owner: Owner, runtime: Runtime) -> None:
    """Hooks also read the user's global store, whose owner knows nothing of this one's sessions."""
    if owner.clients.any_open():
        global_store.ask(runtime.store, "_ready")


def run(folder: str, lock: int, starter: int) -> None:
    os.umask(0o077)
    sys.meta_path[:] = [_WithoutPandas if each is PathFinder else each for each in sys.meta_path]
    for descriptor in (lock, starter):
        os.set_inheritable(descriptor, False)
    if cache := os.environ.get("KGRAPH_MODEL_CACHE"):
        os.environ["KGRAPH_MODEL_CACHE"] = os.path.abspath(os.path.expanduser(cache))
    os.chdir("/")
    handler = logging.handlers.RotatingFileHandler(
        Path(folder, wire.LOG_FILE), maxBytes=_LOG_BYTES, backupCount=1, encoding="utf-8", delay=True
    )
    handler.setFormatter(logging.Formatter("%(asctime)s [%(process)d] %(levelname)s %(message)s"))
    calls.log.addHandler(handler)
    calls.log.setLevel(logging.INFO)

    owner = Owner(Path(folder), lock, background=True)
    for number in (signal.SIGINT, signal.SIGTERM):
        signal.signal(number, lambda *_: owner.dismissed.set())
    with socket.socket(fileno=starter) as connection:
        reply = Reply(connection)
        owner.server.replies.add(reply)
        reply.finish(lambda: _open(owner, reply))
        owner.server.replies.discard(reply)
    if owner.service is None:
        return
    runtime = owner.service.runtime
    calls.log.info("Started")
    settle_in(runtime)
    owner.last_call = time.monotonic()
    pause = max(0.25, runtime.store.settings.idle_timeout / 3)
    Worker("global", lambda: _keep_global(owner, runtime), every=pause).start()
    while not owner.dismissed.wait(0.25) and not _idle(owner, runtime):
        if owner.deleted():
            return  # Closing would write into whatever stands in its place.
    if not owner.deleted():
        calls.log.info("Stopping")
        owner.close()
