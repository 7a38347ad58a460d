"""What GraphQL over HTTP adds to a path query, and how soon an oversized query is refused.

`kgraph serve` runs as its own process and owns one copy of the Bitcoin OTC graph; this process owns another for
the Python call. The two take turns on the same random pairs, after a warm-up, and their answers are compared. The
client is the standard library's, and its time, including decoding the JSON, is counted. The figure is the median
of the differences, pair by pair. A query text that the server has not seen must also be parsed and validated.
"""

import http.client
import json
import statistics
import subprocess
import sys
from collections.abc import Callable, Iterator
from contextlib import closing, contextmanager
from functools import partial
from pathlib import Path
from typing import Any, NamedTuple

import kgraph
from benchmarks import graphs
from benchmarks.measuring import print_table, timed

PAIRS = 300
TARGET_MS = 5
SELECTION = "{ score nodes { key } edges { relation strength } }"
WITH_VARIABLES = (
    f"query($a: String!, $b: String!, $at: DateTime) {{ path(source: $a, target: $b, at: $at) {SELECTION} }}"
)


class Client(NamedTuple):
    connection: http.client.HTTPConnection
    token: str

    def post(self, query: str, **variables: str) -> Any:
        body = json.dumps({"query": query, "variables": variables}).encode()
        headers = {"Authorization": f"Bearer {self.token}", "Content-Type": "application/json"}
        self.connection.request("POST", "/graphql", body, headers)
        return json.load(self.connection.getresponse())


@contextmanager
def served(store: Path) -> Iterator[Client]:
    words = [sys.executable, "-m", "kgraph", "--store", str(store), "serve", "--port", "0"]
    with subprocess.Popen(words, stdout=subprocess.PIPE, text=True) as process:
        try:
            assert process.stdout
            address, token = process.stdout.readline().split("http://")[1].strip().split("/#token=")
            with closing(http.client.HTTPConnection(address)) as connection:
                yield Client(connection, token)
        finally:
            process.terminate()


def with_variables(client: Client, source: str, target: str, at: str) -> Any:
    return client.post(WITH_VARIABLES, a=source, b=target, at=at)


def reconnecting(client: Client, source: str, target: str, at: str) -> Any:
    client.connection.close()
    return with_variables(client, source, target, at)


def written_out(client: Client, source: str, target: str, at: str) -> Any:
    return client.post(f'{{ path(source: "{source}", target: "{target}", at: "{at}") {SELECTION} }}')


def compare(
    graph: kgraph.Graph, ask: Callable[..., Any], pairs: list[tuple[str, str]], at: str
) -> list[float]:
    """The medians of the Python call, of the request and of their difference, in milliseconds."""
    rows = []
    for source, target in pairs:
        direct, chain = timed(partial(graph.path, source, target, at=at))
        remote, response = timed(partial(ask, source, target, at))
        found = response["data"]["path"]
        keys = found and [node["key"] for node in found["nodes"]]
        if "errors" in response or keys != (chain and [node.key for node in chain.nodes]):
            raise SystemExit(f"The answers for {source} and {target} differ: {response}")
        rows.append((direct * 1e3, remote * 1e3, (remote - direct) * 1e3))
    return [statistics.median(column) for column in zip(*rows, strict=True)]


def refusal(client: Client, hub: str) -> float:
    query = f'{{ get(ref: "{hub}") {{ {"edges { nodes { target { key " * 7}{"} } }" * 7} }} }}'
    elapsed, response = timed(partial(client.post, query))
    if response["errors"][0]["extensions"]["code"] != "LIMIT_EXCEEDED":
        raise SystemExit(f"The oversized query failed otherwise: {response}")
    return elapsed * 1e3


def main() -> None:
    sample = graphs.bitcoin()
    at = sample.at.isoformat()
    ways = {
        "variables": with_variables,
        "a new connection each time": reconnecting,
        "a new text each time": written_out,
    }
    with (
        graphs.scratch_store(sample) as own,
        graphs.scratch_store(sample) as other,
        kgraph.open(own) as graph,
        served(other) as client,
    ):
        compare(graph, partial(with_variables, client), sample.pairs(PAIRS, seed=0), at)
        rows = []
        for name, ask in ways.items():
            figures = compare(graph, partial(ask, client), sample.pairs(PAIRS), at)
            rows.append([f"With {name}", *(f"{each:.2f}" for each in figures), f"at most {TARGET_MS} added"])
        print_table(["Path query", "Python, ms", "HTTP, ms", "Added, ms", "Target"], rows)
        print(
            f"Seven nested lists around the largest hub: refused in {refusal(client, sample.hubs()[0]):.0f} ms."
        )


if __name__ == "__main__":
    main()
