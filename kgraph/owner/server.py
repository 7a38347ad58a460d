"""The owner's end of `wire`: loopback HTTP, a thread for each call."""

import hmac
import json
import secrets
import socket
import socketserver
import threading
from collections.abc import Callable
from typing import Any

import msgspec

from kgraph.calls import Event
from kgraph.errors import Error, InvalidInput
from kgraph.wire import Gone

MAX_BODY_BYTES = 2 << 30
_MAX_HEAD_LINES = 50
_PATIENCE = 30


class Reply:
    """The lines sent back on one connection. A caller that has hung up does not stop the work."""

    def __init__(self, connection: socket.socket) -> None:
        self._connection: socket.socket | None = connection
        self._lock = threading.RLock()

    def send(self, event: Event) -> None:
        line = msgspec.json.encode(event) + b"\n"
        with self._lock:
            try:
                if self._connection:
                    self._connection.sendall(line)
            except OSError:
                self._connection = None

    def beat(self) -> None:
        if self._lock.acquire(blocking=False):
            try:
                self.send({})
            finally:
                self._lock.release()

    def finish(self, work: Callable[[], Any]) -> None:
        try:
            self.send({"result": work()})
        except Gone:
            self.send({"retry": True})
        except Error as error:
            self.send(
                {"error": {"code": error.code, "message": str(error).encode(errors="replace").decode()}}
            )

    def cut(self) -> None:
        """Send the caller on to the next owner, whatever becomes of its call here."""
        with self._lock:
            self.send({"retry": True})
            self._connection = None


Handler = Callable[[str, dict[str, Any], Reply], Any]


class Server(socketserver.ThreadingTCPServer):
    daemon_threads = True
    request_queue_size = 512

    def __init__(self, handler: Handler) -> None:
        super().__init__(("127.0.0.1", 0), _Exchange)
        self.handler = handler
        self.token = secrets.token_hex(32)
        #: The calls in progress.
        self.replies: set[Reply] = set()
        self._stopping = False
        self._thread = threading.Thread(target=self._accept, name="kgraph-server", daemon=True)
        self._thread.start()

    def _accept(self) -> None:
        while not self._stopping:
            self.handle_request()

    def close(self) -> None:
        """Starts no thread, which Python may refuse while it exits."""
        self._stopping = True
        socket.create_connection(("127.0.0.1", self.server_address[1])).close()  # Wakes the loop.
        self._thread.join()
        self.server_close()

    def verify_request(self, request: object, client_address: object) -> bool:
        return not self._stopping


class _Exchange(socketserver.StreamRequestHandler):
    server: Server
    timeout = _PATIENCE
    disable_nagle_algorithm = True

    def handle(self) -> None:
        try:
            path, headers = self._read_head()
            if not hmac.compare_digest(
                headers.get(b"authorization", b""), f"Bearer {self.server.token}".encode()
            ):
                self.wfile.write(b"HTTP/1.0 401 Unauthorized\r\nContent-Length: 0\r\n\r\n")
                return
            length = int(headers.get(b"content-length", b"0"))
            body = self.rfile.read(length) if 0 <= length <= MAX_BODY_BYTES else None
            self.wfile.write(b"HTTP/1.0 200 OK\r\nContent-Type: application/x-ndjson\r\n\r\n")
        except (OSError, ValueError):
            return  # Not a client of ours, or one that has gone.
        reply = Reply(self.connection)
        self.server.replies.add(reply)
        try:
            reply.finish(lambda: self.server.handler(path, _parse(body), reply))
        finally:
            self.server.replies.discard(reply)

    def _read_head(self) -> tuple[str, dict[bytes, bytes]]:
        _, path, _ = self.rfile.readline(1_024).split()
        headers = {}
        for _ in range(_MAX_HEAD_LINES):
            name, colon, value = self.rfile.readline(1_024).partition(b":")
            if not colon:
                break
            headers[name.lower()] = value.strip()
        return path.decode(), headers


def _parse(body: bytes | None) -> dict[str, Any]:
    if body is None:
        raise InvalidInput("One call can carry at most 2 GiB. Split the input.")
    try:
        return dict(json.loads(body))
    except (ValueError, TypeError, RecursionError):
        raise InvalidInput("The call is not a JSON object, or is nested too deeply.") from None
