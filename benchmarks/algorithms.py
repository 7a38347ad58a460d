"""Paths, PageRank and communities, against Kùzu's own WSHORTEST and NetworkX on the same graphs in the same run.

    python -m benchmarks.algorithms [--baseline CHECKOUT] [--only-paths] [bitcoin] [tenth] [large]

kgraph is timed through its public API with whole results, on the back end that the `KGRAPH_*` settings choose (on
Neo4j, name one graph and give it an empty database). The first run builds the stores, which takes some minutes.

- Pairs are drawn uniformly and asked with 5 hops. For those without a path, the time includes looking for one in
  the other direction and with more hops. Cypher gets the first of the pairs, and WSHORTEST's median over those.
- WSHORTEST runs on a bare copy of the graph with a stored weight, and returns only its cost.
- highest-impact is timed with its PageRank cached. Its cold time is that of the first such question of a process.
- The last table has a path, and highest-impact right after an edge is added and after the clock has moved ten
  minutes. The whole PageRank that those are compared with is `paths` with a limit of 2, after the same write. With
  `--baseline`, the kgraph in that folder, such as an earlier release, takes turns with this one and must find the
  same paths. It needs a `.venv` of its own, and builds its own stores. `--only-paths` prints only that table.
- PageRank is computed anew each time, and returns every memory. The first call also decodes them all, which
  later ones are spared, and is shown apart. NetworkX is timed on a graph that is already built, to the same tolerance.
- `communities` is compared with NetworkX's Louvain on a graph that is already built, in time and in modularity.
  `recurring_causes` runs with its defaults. These graphs are full of circles, so it stops at its limit of edges.
- Each graph is measured in a process of its own, whose peak resident memory includes rebuilding the graph database.
  The baselines run in another.
"""

import argparse
import shutil
import tempfile
from collections.abc import Callable, Iterable
from functools import partial
from pathlib import Path
from statistics import median
from typing import get_args

import numpy as np

import kgraph
from benchmarks import graphs, path_rounds
from benchmarks.graphs import Sample
from benchmarks.measuring import apart, each_timed, peak_bytes, print_table
from kgraph.algorithms.communities import Community
from kgraph.algorithms.definitions import ALGORITHMS, AlgorithmName, EngineName

#: Seconds for each call, by what was measured.
Times = dict[str, list[float]]

SAMPLES: dict[str, Callable[[], Sample]] = {
    "bitcoin": graphs.bitcoin,
    "tenth": partial(graphs.generated, 10_000),
    "large": graphs.generated,
}
PAIRS, CYPHER_PAIRS, WRITES = 200, 21, 60


def baselines(name: str) -> Times:
    import importlib.util  # noqa: F401 (Kùzu needs it to recognise an Arrow table)

    import kuzu
    import networkx as nx
    import pyarrow as pa

    sample = SAMPLES[name]()
    keys, strength = np.array([f"n{each}" for each in range(sample.nodes)]), sample.strength()
    edges = pa.table({"a": keys[sample.source], "b": keys[sample.target], "weight": -np.log(strength)})
    query = "MATCH (a:N {key: $a})-[e:E* WSHORTEST(weight) 1..5]->(b:N {key: $b}) RETURN cost(e)"
    with (
        tempfile.TemporaryDirectory() as folder,
        kuzu.Database(f"{folder}/bare", max_db_size=1 << 34) as database,
        kuzu.Connection(database) as connection,
    ):
        connection.execute("CREATE NODE TABLE N (key STRING PRIMARY KEY)")
        connection.execute("CREATE REL TABLE E (FROM N TO N, weight DOUBLE)")
        connection.execute("COPY N FROM $rows", {"rows": pa.table({"key": keys})})
        connection.execute("COPY E FROM $rows", {"rows": edges})
        times = {
            "WSHORTEST": each_timed(
                lambda a, b: list(connection.execute(query, {"a": a, "b": b})), sample.pairs(PAIRS)
            )
        }
    network = nx.DiGraph()
    network.add_nodes_from(range(sample.nodes))
    network.add_weighted_edges_from(
        zip(sample.source.tolist(), sample.target.tolist(), strength.tolist(), strict=True)
    )
    times["NetworkX"] = each_timed(
        lambda: nx.pagerank(network, tol=1e-8 / sample.nodes, max_iter=200), [()] * 3
    )
    ties = nx.MultiGraph()
    ties.add_weighted_edges_from(
        zip(sample.source.tolist(), sample.target.tolist(), sample.confidence.tolist(), strict=True)
    )
    groups: list[set[int]] = []
    times["Louvain"] = each_timed(lambda: groups.extend(nx.community.louvain_communities(ties, seed=1)))
    return times | {"Louvain modularity": [_modularity(sample, groups)]}


def _modularity(sample: Sample, groups: Iterable[Iterable[int]]) -> float:
    """A node that is in no group is one of its own."""
    labels = np.arange(sample.nodes)
    for group in map(list, groups):
        labels[group] = group[0]
    near, far, whole = labels[sample.source], labels[sample.target], sample.confidence.sum()
    degrees = np.bincount(np.concatenate([near, far]), np.tile(sample.confidence, 2))
    return float(sample.confidence[near == far].sum() / whole - ((degrees / (2 * whole)) ** 2).sum())


def _whole_graph(graph: kgraph.Graph, sample: Sample) -> Times:
    groups: list[Community] = []
    times = {
        "overview": each_timed(graph.overview),
        "direct causes": each_timed(lambda: graph.recurring_causes(depth=1)),
        "recurring causes": each_timed(graph.recurring_causes),
        "communities": each_timed(lambda: groups.extend(graph.communities())),
    }
    numbers = ([int(member.key[1:]) for member in group.members] for group in groups)
    return times | {"modularity": [_modularity(sample, numbers)]}


def _paths(graph: kgraph.Graph, sample: Sample, engine: EngineName, count: int) -> Times:
    times, pairs = {}, sample.pairs(count)
    for algorithm in get_args(AlgorithmName):
        path = partial(graph.path, algorithm=algorithm, at=sample.at, engine=engine)
        times[f"{engine} {algorithm} cold"] = each_timed(path, pairs[:1])
        times[f"{engine} {algorithm}"] = each_timed(path, pairs)
        times[f"{engine} {algorithm} hubs"] = each_timed(path, [sample.hubs()])
    return times


def _after_writes(graph: kgraph.Graph, sample: Sample) -> Times:
    times: Times = {"usual": [], "after a write": []}
    path = partial(graph.path, at=sample.at, engine="projection")
    pairs = sample.pairs(WRITES)
    times["usual"] = each_timed(path, pairs)
    for pair, (source, target) in zip(pairs, sample.pairs(WRITES, seed=2), strict=True):
        graph.link(source, "supports", target)
        times["after a write"] += each_timed(path, [pair])
    return times


def measure(name: str) -> Times:
    sample = SAMPLES[name]()
    with graphs.scratch_store(sample) as folder:
        shutil.rmtree(folder / "views" / "graph", ignore_errors=True)
        with kgraph.open(folder) as graph:
            times = {"database": each_timed(partial(graph.cypher, "RETURN 1"))}
            times["projection"] = each_timed(partial(graph.path, "n0", "n0", engine="projection"))
            times |= _paths(graph, sample, "projection", PAIRS) | _paths(
                graph, sample, "cypher", CYPHER_PAIRS
            )
            times["first PageRank"] = each_timed(partial(graph.pagerank, at=sample.at))
            times["PageRank"] = each_timed(partial(graph.pagerank, at=sample.at), [()] * 5)
            times["cypher PageRank"] = each_timed(partial(graph.pagerank, at=sample.at, engine="cypher"))
            times |= _after_writes(graph, sample)
    return times | {"memory": [peak_bytes()]}


def measure_whole_graph(name: str) -> Times:
    sample = SAMPLES[name]()
    with graphs.scratch_store(sample) as folder, kgraph.open(folder) as graph:
        graph.cypher("RETURN 1")
        return _whole_graph(graph, sample) | {"whole-graph memory": [peak_bytes()]}


def _build(name: str) -> None:
    graphs.cached_store(SAMPLES[name]())


def _span(seconds: float) -> str:
    return f"{seconds:.1f} s" if seconds >= 1 else f"{seconds * 1e3:.3g} ms"


def report(name: str, times: Times) -> None:
    middle = {each: median(values) for each, values in times.items()}
    baseline, on_fewer = middle["WSHORTEST"], median(times["WSHORTEST"][:CYPHER_PAIRS])
    print(
        f"\n### {name}\n\nWSHORTEST's median is {_span(baseline)}, and NetworkX's PageRank {_span(middle['NetworkX'])}."
    )
    print("The targets are for the large graph.\n")
    headers = (
        *("Algorithm", "Projection", "Times faster (15 or more)", "p99 over WSHORTEST's median (under 1)"),
        *("Cypher", "Times WSHORTEST (4 or less)", "Cypher between hubs (3 s or less)"),
    )
    rows = [
        (
            *(each, _span(fast := middle[f"projection {each}"]), f"{baseline / fast:.1f}"),
            f"{np.percentile(times[f'projection {each}'], 99) / baseline:.2f}",
            *(
                _span(slow := middle[f"cypher {each}"]),
                f"{slow / on_fewer:.1f}",
                _span(middle[f"cypher {each} hubs"]),
            ),
        )
        for each in ALGORITHMS
    ]
    print_table(headers, rows)

    def against_networkx(what: str) -> str:
        return f"{_span(middle[what])}, {middle['NetworkX'] / middle[what]:.1f} times faster than NetworkX"

    after = (
        f"{_span(middle['after a write'])}, {middle['after a write'] / middle['usual']:.2f} times the usual"
    )
    cold = (_span(middle[f"{engine} highest-impact cold"]) for engine in ("projection", "cypher"))
    others = [
        ("PageRank", against_networkx("PageRank"), "10 times or more"),
        ("The first PageRank of a process", against_networkx("first PageRank"), ""),
        ("PageRank in Cypher", _span(middle["cypher PageRank"]), "60 s or less"),
        ("highest-impact, cold: projection; Cypher", "; ".join(cold), ""),
        ("`overview`", _span(middle["overview"]), "2 s or less"),
        ("`recurring_causes` with `depth=1`", _span(middle["direct causes"]), "2 s or less"),
        ("`recurring_causes`", _span(middle["recurring causes"]), ""),
        (
            "`communities`; NetworkX's Louvain",
            f"{_span(middle['communities'])}; {_span(middle['Louvain'])}",
            "",
        ),
        ("Their modularity", f"{middle['modularity']:.3f}; {middle['Louvain modularity']:.3f}", ""),
        ("Peak memory of those two calls", f"{middle['whole-graph memory'] / 1e9:.2f} GB", ""),
        ("A path right after a write", after, "2 times or less"),
        ("Rebuilding the graph database", _span(middle["database"]), ""),
        ("Loading the projection", _span(middle["projection"]), ""),
        ("Peak memory", f"{middle['memory'] / 1e9:.2f} GB", "under 1.5 GB"),
    ]
    print_table(("Measure", "Result", "Target"), others)


def report_growth(tenth: Times, large: Times) -> None:
    print("\n### From a tenth of the size to the large graph\n")
    names = {
        **{
            f"{engine} {each}": f"{each}, {engine}"
            for engine in ("projection", "cypher")
            for each in ALGORITHMS
        },
        "PageRank": "PageRank, projection",
        "cypher PageRank": "PageRank, cypher",
        "communities": "communities",
        "memory": "peak memory",
    }
    rows = [(label, f"{median(large[each]) / median(tenth[each]):.1f}") for each, label in names.items()]
    print_table(("Measure", "Times as much (12 or less)"), rows)


def main() -> None:
    parser = argparse.ArgumentParser(description="Time paths, PageRank and communities.")
    parser.add_argument("graphs", nargs="*", help=f"Any of {', '.join(SAMPLES)}; by default all.")
    parser.add_argument("--baseline", type=Path, help="A checkout of another version of kgraph.")
    parser.add_argument("--only-paths", action="store_true", help="Print only the last table of each graph.")
    args = parser.parse_args()
    if unknown := set(args.graphs) - SAMPLES.keys():
        parser.error(f"There is no graph {unknown.pop()!r}. Choose from {', '.join(SAMPLES)}.")
    results = {}
    for name in args.graphs or SAMPLES:
        apart(_build, name)
        if not args.only_paths:
            results[name] = apart(baselines, name) | apart(measure, name) | apart(measure_whole_graph, name)
            report(name, results[name])
        path_rounds.report(SAMPLES[name](), args.baseline)
    if {"tenth", "large"} <= results.keys():
        report_growth(results["tenth"], results["large"])


if __name__ == "__main__":
    main()
