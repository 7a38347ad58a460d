"""Stands between kgraph and the tests' own Neo4j, as a network that fails at the worst moment."""

import contextlib
import socket
import threading

#: Bolt's COMMIT message, and a statement that only a write sends.
COMMIT, APPEND = b"\x00\x02\xb0\x12\x00\x00", b"CREATE (:KgraphChange"


class Relay:
    def __init__(self, port):
        self._port = port
        self._listener = socket.create_server(("127.0.0.1", 0))
        self.uri = f"bolt://127.0.0.1:{self._listener.getsockname()[1]}"
        #: While this is clear, connections stay open and carry nothing.
        self.flowing = threading.Event()
        self.flowing.set()
        #: What befalls the next commits of changes: "answer lost", "commit lost" or "answer lost for good".
        self.mishaps = []
        self.refusing = False
        self._sockets = []
        threading.Thread(target=self._accept, daemon=True).start()

    def _accept(self):
        with contextlib.suppress(OSError):
            while True:
                client, _ = self._listener.accept()
                self._sockets.append(client)
                if self.refusing:
                    client.close()
                    continue
                self._sockets.append(server := socket.create_connection(("127.0.0.1", self._port)))
                doomed = threading.Event()
                threading.Thread(target=self._ask, args=(client, server, doomed), daemon=True).start()
                threading.Thread(target=self._answer, args=(client, server, doomed), daemon=True).start()

    def _ask(self, client, server, doomed):
        writing = False
        with contextlib.suppress(OSError):
            while data := client.recv(1 << 20):
                self.flowing.wait()
                writing |= APPEND in data
                if writing and data.endswith(COMMIT):
                    writing, mishap = False, self.mishaps.pop(0) if self.mishaps else None
                    if mishap == "commit lost":
                        break
                    if mishap:
                        self.refusing = mishap == "answer lost for good"
                        doomed.set()
                server.sendall(data)
        self._cut(client, server)

    def _answer(self, client, server, doomed):
        with contextlib.suppress(OSError):
            while (data := server.recv(1 << 20)) and not doomed.is_set():
                client.sendall(data)
        self._cut(*(self._sockets if self.refusing else (client, server)))

    def _cut(self, *sockets):
        for each in sockets:
            with contextlib.suppress(OSError):
                each.shutdown(socket.SHUT_RDWR)

    def close(self):
        self.flowing.set()
        self._cut(self._listener, *self._sockets)
        for each in (self._listener, *self._sockets):
            each.close()
