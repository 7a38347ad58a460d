"""Owning a store: holding its lock, keeping it open, and serving other processes."""

import atexit
import contextlib
import fcntl
import json
import os
import shutil
import threading
import time
from pathlib import Path
from typing import Any

import kgraph
from kgraph import calls, gitignore, wire
from kgraph.clock import Clock
from kgraph.errors import InvalidInput, Refused, Unavailable
from kgraph.model import Embedder
from kgraph.owner.admission import Admission, Outdated
from kgraph.owner.clients import Clients
from kgraph.owner.server import Reply, Server
from kgraph.owner.service import Service
from kgraph.registry import OPERATIONS
from kgraph.store.worker import Worker

_HEARTBEAT_SECONDS = 0.25
#: How long calls in progress get to finish before their callers are sent to the next owner.
_GRACE_SECONDS = 5
_open: set["Owner"] = set()


class Owner:
    """Made with the descriptor from `wire.take_lock`. It answers at once, and its callers wait for `open`."""

    def __init__(self, folder: Path, lock: int, *, background: bool, new_folder: bool = False) -> None:
        self._new_folder = new_folder
        self.folder, self._lock, self._background = folder, lock, background
        self.pid = os.getpid()
        self.service: Service | None = None
        self.last_call = time.monotonic()
        self.clients = Clients()
        #: Set when a background owner has been asked to go.
        self.dismissed = threading.Event()
        self._opened, self._closed = threading.Event(), threading.Event()
        self._closing = threading.Lock()
        self._waiting_for_exit: set[Reply] = set()
        self.server = Server(self._handle)
        self._pulse = Worker("heartbeat", self._beat, every=_HEARTBEAT_SECONDS)
        self._pulse.start()
        _open.add(self)

    def open(self, clock: Clock | None = None, embedder: Embedder | None = None) -> Service:
        try:
            self._announce(wire.DEFAULT_TIMEOUT)
            self.service = Service(self.folder, clock, embedder)
            self._admission = Admission(self.service.store, self.folder)
            self._announce(self.service.store.settings.owner_timeout)
        except BaseException:
            self.close()
            raise
        self._opened.set()
        return self.service

    def hold(self) -> None:
        """Instead of `open`: keep callers waiting until `close` sends them on to the next owner."""
        self._announce(wire.DEFAULT_TIMEOUT)

    def _announce(self, timeout: float) -> None:
        address = {
            "pid": self.pid,
            "port": self.server.server_address[1],
            "token": self.server.token,
            "protocol": wire.PROTOCOL,
            "version": kgraph.__version__,
            "background": self._background,
            "timeout": timeout,
            "ready": self.service is not None,
            "since": time.time(),
        }
        # Written in place, over the block that the lock's file already has: that works on a full disk too.
        try:
            os.pwrite(self._lock, json.dumps(address).encode().ljust(wire.ADDRESS_BYTES), 0)
        except OSError as error:
            raise Unavailable(
                f"Cannot write in {self.folder}: {error.strerror}. Make room and try again."
            ) from None

    def _beat(self) -> None:
        for reply in list(self.server.replies):
            reply.beat()

    def deleted(self) -> bool:
        """Whether the store has been removed or replaced under this owner."""
        try:
            return not os.path.samestat(os.fstat(self._lock), os.stat(f"{self.folder}/{wire.LOCK_FILE}"))
        except OSError:
            return True

    def serving(self) -> Service:
        if self._closed.is_set():
            raise Unavailable("The store has been closed. Open it again.")
        if self.service is None or self.deleted():
            raise Unavailable(
                f"The store {self.folder} was deleted or moved while it was open. Open it again."
            )
        return self.service

    def _handle(self, path: str, message: dict[str, Any], reply: Reply) -> Any:
        if path == "/stop":
            if not self._background:
                raise Refused(
                    f"Process {self.pid} owns this store and is no background owner: it may be a notebook, "
                    "a script or `kgraph serve`. It lets go when it closes the graph or exits."
                )
            self.dismissed.set()
        if "parent" in message:
            self.clients.heard(message["session"], message["parent"])
        self._opened.wait()
        if self.dismissed.is_set() or self._closing.locked():
            return self._send_on(reply)
        try:
            self._admission.check(message.get("environment", {}))
        except Outdated as setting:
            if not self._background:
                raise Refused(
                    f"Process {self.pid} opened this store with another value of the setting {setting}. "
                    "Restart that process, so that the new value takes effect."
                ) from None
            self.dismissed.set()
            return self._send_on(reply)
        call = calls.Call(
            reply.send,
            message["request"],
            message["session"],
            message["as_of"],
            retryable=True,
            direct=message.get("direct", False),
            guest=message.get("guest", False),
            directory=message.get("directory"),
        )
        if message["operation"] not in OPERATIONS:
            raise InvalidInput(
                f"The store's owner has no operation {message['operation']!r}. If kgraph was upgraded, restart it."
            )
        try:
            return self.serving().call(OPERATIONS[message["operation"]], message["arguments"], call)
        finally:
            self.last_call = time.monotonic()

    def _send_on(self, reply: Reply) -> None:
        """Keep the caller company until the store is free for the next owner."""
        self._waiting_for_exit.add(reply)
        self._closed.wait()
        raise wire.Gone

    def close(self) -> None:
        if self not in _open or not self._closing.acquire(blocking=False):
            return
        try:
            self._opened.set()
            if self.service:
                self.service.store.begin_closing()
                deadline = time.monotonic() + _GRACE_SECONDS
                while self.server.replies - self._waiting_for_exit and time.monotonic() < deadline:
                    time.sleep(0.005)
                for reply in self.server.replies - self._waiting_for_exit:
                    reply.cut()
                if self.deleted():
                    self.service.store.abandon()
                self.service.close()
                if self.service.missing and not self.service.store.acknowledged and not self.deleted():
                    self._remove_unused()
        finally:
            _open.discard(self)
            with contextlib.suppress(OSError):
                wire.withdraw(self._lock)
            fcntl.flock(self._lock, fcntl.LOCK_UN)
            os.close(self._lock)
            self._closed.set()
            self._pulse.close()
            self.server.close()

    def _remove_unused(self) -> None:
        """A store that was opened only to be owned, and then only read, leaves nothing behind."""
        if self._background:
            return  # It was started for a write, which may be on its way.
        for path in [path for name in gitignore.OPENING for path in self.folder.glob(name)]:
            if path.is_dir():
                shutil.rmtree(path)
            else:
                path.unlink()
        if os.listdir(self.folder) == [".gitignore"] and self._new_folder:
            shutil.rmtree(self.folder)

    def _disown(self) -> None:
        os.close(self._lock)
        self.server.socket.close()


@atexit.register
def _close_all() -> None:
    for owner in list(_open):
        owner.close()


def _after_fork() -> None:
    """A forked child is a client like any other. Its copies of the lock and the port must not outlive its parent."""
    while _open:
        _open.pop()._disown()


os.register_at_fork(after_in_child=_after_fork)
