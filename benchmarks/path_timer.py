"""Times paths for `benchmarks.path_rounds`, with whichever kgraph is on the path. It also runs on earlier releases.

    python -P path_timer.py NAME NODES

It opens a copy of that checkout's own store of a graph of `benchmarks.graphs`. Each line of
its input is a list of requests in JSON, and is answered by a line with the seconds and the keys of each path.
"""

import json
import sys
import time
from datetime import timedelta
from typing import Any

import kgraph
from benchmarks import graphs


def answer(graph: kgraph.Graph, sample: graphs.Sample, request: dict[str, Any]) -> tuple[float, list[str]]:
    """`link` is an edge to write first, and `later` the seconds since the sample's own time."""
    at = sample.at + timedelta(seconds=request.pop("later", 0))
    if ends := request.pop("link", None):
        graph.link(ends[0], "caused", ends[1], last_reinforced=at)
    ask = graph.paths if "limit" in request else graph.path
    start = time.perf_counter()
    found = ask(**request, at=at)
    seconds = time.perf_counter() - start
    chain = next(iter(found), None) if isinstance(found, list) else found
    return seconds, [memory.key for memory in chain.nodes] if chain else []


def main() -> None:
    name, nodes = sys.argv[1:]
    sample = graphs.bitcoin() if name == "bitcoin" else graphs.generated(int(nodes))
    with graphs.scratch_store(sample) as folder, kgraph.open(folder) as graph:
        graph.path("n0", "n1", engine="projection")
        for line in sys.stdin:
            print(json.dumps([answer(graph, sample, request) for request in json.loads(line)]), flush=True)


if __name__ == "__main__":
    main()
