"""The real server on a loopback port, in a thread of the test's process."""

import threading
from contextlib import asynccontextmanager, contextmanager
from dataclasses import dataclass

import httpx
from gql import Client
from gql.transport.httpx import HTTPXTransport
from gql.transport.websockets import WebsocketsTransport

from kgraph.api import server, tokens


@dataclass
class Service:
    url: str
    token: str
    read_token: str
    http: httpx.Client

    @property
    def socket_url(self):
        return self.url.replace("http", "ws", 1) + "/graphql"

    def bearer(self, token=None):
        return {"Authorization": f"Bearer {token or self.token}"}

    def post(self, query, variables=None, *, token=None, headers=None):
        body = {"query": query, "variables": variables}
        return self.http.post("/graphql", json=body, headers=self.bearer(token) | (headers or {}))

    def client(self, **options):
        transport = HTTPXTransport(f"{self.url}/graphql", headers=self.bearer(), trust_env=False, timeout=60)
        return Client(transport=transport, **options)

    @asynccontextmanager
    async def socket(self, payload=None, protocol="graphql-transport-ws"):
        transport = WebsocketsTransport(
            self.socket_url,
            init_payload=self.bearer() if payload is None else payload,
            subprotocols=[protocol],
            connect_args={"proxy": None},
        )
        async with Client(transport=transport, execute_timeout=60) as session:
            yield session


@contextmanager
def served(graph, folder, host="127.0.0.1", origins=()):
    """`host` is only what the server is told; it always listens on loopback."""
    with server.listen("127.0.0.1", 0) as listener:
        url, running = server.url_of(listener), server.server_for(graph, folder, host, origins)
        thread = threading.Thread(target=running.run, args=([listener],))
        thread.start()
        try:
            with httpx.Client(base_url=url, trust_env=False, timeout=60) as http:
                yield Service(url, tokens.token(folder), tokens.token(folder, read_only=True), http)
        finally:
            running.should_exit = True
            thread.join()
