"""Both engines against the exhaustive oracle, on random graphs that keep being written to."""

import itertools
import random
from datetime import timedelta

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

import kgraph
from kgraph.algorithms import projection, projection_side
from kgraph.store import kuzu_reader
from tests.algorithms.oracle import ALGORITHMS, ENGINES, Oracle
from tests.support import Clock, WordEmbedder

RELATIONS = ["caused"] * 4 + [
    "supports",
    "depends-on",
    "fixes",
    "preceded",
    "related",
    "contradicts",
    "mentions",
]


class Scene:
    """Writes at random, and keeps its own account of what the graph should hold."""

    def __init__(self, graph, clock, rng):
        self.graph, self.clock, self.rng = graph, clock, rng
        self.nodes, self.edges, self.keys = {}, {}, itertools.count()
        #: Few distinct weights make many ties.
        self.coarse = rng.random() < 0.5
        for _ in range(rng.randint(4, 7)):
            self.add_node()
        for _ in range(rng.randint(6, 24)):
            self.link()

    def add_node(self):
        ttl = "1d" if len(self.nodes) > 2 and self.rng.random() < 0.25 else None
        memory = self.graph.store(f"k{next(self.keys)}", "text", ttl=ttl)
        self.nodes[memory.id] = memory.expires_at

    def visible(self):
        return [node for node, expiry in self.nodes.items() if not expiry or expiry > self.clock.now]

    def days(self, *choices):
        return self.clock.now + timedelta(days=self.rng.choice(choices))

    def link(self):
        rng = self.rng
        source, target = rng.sample(list(self.nodes), 2)
        window = (
            {"valid_from": self.days(-400, -20, 3), "valid_to": self.days(4, 30)}
            if rng.random() < 0.2
            else {}
        )
        edge = self.graph.link(
            *(source, rng.choice(RELATIONS), target),
            confidence=rng.choice(
                [0, 0.25, 0.5, 1, 1] if self.coarse else [0, 1, *(rng.random() for _ in range(6))]
            ),
            decay=0 if self.coarse else rng.choice([0, 0.001, 0.05]),
            last_reinforced=self.days(-100, -10, -1, 0, 2),
            **window,
        )
        if not (edge.valid_from or edge.valid_to) and rng.random() < 0.2:
            edge = self.graph.update(edge, gaps=[kgraph.Gap(self.days(-60, -1), self.days(0, 3, 10))])
        self.edges[edge.id] = edge

    def write(self):
        rng, action = (
            self.rng,
            self.rng.choice(["link", "link", "unlink", "reinforce", "add", "delete", "wait"]),
        )
        edge = rng.choice([*self.edges.values()] or [None])
        if action == "unlink" and edge:
            del self.edges[self.graph.unlink(edge.source, edge.relation, edge.target).id]
        elif action == "reinforce" and edge:
            self.edges[edge.id] = self.graph.reinforce(
                edge.source, edge.relation, edge.target, confidence=0.5
            )
        elif action == "delete" and len(self.nodes) > 4:
            del self.nodes[gone := self.graph.delete(rng.choice(list(self.nodes)[3:])).id]
            self.edges = {
                id: edge for id, edge in self.edges.items() if gone not in (edge.source, edge.target)
            }
        elif action == "wait":
            self.clock.advance(days=2)
        else:
            if action == "add":
                self.add_node()
            self.link()

    def options(self, *kept):
        rng, options = self.rng, {}
        if rng.random() < 0.3:
            options["at"] = self.days(-50, -1, 3, 40)
        if rng.random() < 0.2:
            options["relation"] = ["caused", *rng.sample(RELATIONS, 3)]
        if rng.random() < 0.2:
            options["min_strength"] = rng.choice([0.1, 0.5])
        if rng.random() < 0.3 and (
            others := [each for each in (*self.nodes, *self.edges) if each not in kept]
        ):
            options["without"] = rng.choices(others, k=2)
        return options

    def oracle(self, at=None, **options):
        return Oracle(self.nodes, self.edges.values(), at or self.clock.now, **options)

    def ask(self, engines, algorithm):
        self.check_paths(engines, algorithm)
        self.check_why(engines, algorithm)
        self.check_impact(engines)

    def check_paths(self, engines, algorithm):
        rng = self.rng
        ends, hops, k = rng.sample(self.visible(), 2), rng.randint(1, 5), rng.choice([1, 1, 4])
        options = self.options(*ends) | {"direction": rng.choice(["out", "out", "in", "both", "causal"])}
        oracle = self.oracle(**options)
        expected = oracle.paths(*ends, algorithm, hops)
        for engine in engines:
            found = self.graph.paths(
                *ends, limit=k, algorithm=algorithm, max_hops=hops, engine=engine, **options
            )
            assert_same(found, expected[:k])
            if not expected:
                further = {"more-hops": ends, "other-direction": ends[::-1]}
                if options["direction"] == "both":
                    del further["other-direction"]
                told = {
                    code: len(p[0][0])
                    for code, e in further.items()
                    if (p := oracle.paths(*e, "shortest-path", 12))
                }
                assert told_by(found, "passed-over") == (told or {"no-path": None})
            elif algorithm != "multi-hop-influence":
                is_cut = [edges for edges, _ in oracle.paths(*ends, algorithm, 12)[:k]] != [
                    edges for edges, _ in expected[:k]
                ]
                assert ("more-hops" in told_by(found)) == is_cut

    def check_why(self, engines, algorithm):
        rng = self.rng
        (effect, other), depth = rng.sample(self.visible(), 2), rng.choice([1, 2, 3, 4, None])
        options = self.options(effect, other)
        oracle = self.oracle(direction="causal", **options)
        reach = depth or (3 if algorithm == "multi-hop-influence" else 12)
        expected, others = (oracle.why(each, algorithm, reach) for each in (effect, other))
        every, every_other = (oracle.why(each, "shortest-path", 12).keys() for each in (effect, other))
        for engine in engines:
            asked = {"algorithm": algorithm, "depth": depth, "engine": engine, **options}
            found = self.graph.why(effect, **asked)
            assert sorted(chain.nodes[0].id for chain in found) == sorted(expected)
            assert_same(found, [expected[chain.nodes[0].id] for chain in found])
            assert_best_first(found, algorithm)
            for chain in found:
                causes = {cause for _, cause in oracle.into[chain.nodes[0].id]}
                assert chain.root == oracle.is_root(chain)
                assert chain.history == any(edge.relation in ("fixes", "preceded") for edge in chain.edges)
                assert chain.cut == bool(causes - {effect, *expected})
            told = told_by(found)
            assert told.get("depth", 0) == len(every) - len(expected)
            assert told.get("passed-over", 0) == oracle.passed({effect, *expected}, towards_causes=True)
            if engine == "projection" or rng.random() < 0.3:
                assert self.graph.why(effect, limit=2, **asked) == [Like(each) for each in found[:2]]
                common = self.graph.common_causes([effect, other], **asked)
                assert {each.memory.id for each in common} == expected.keys() & others.keys()
                assert told_by(common).get("depth", 0) == len(every & every_other) - len(common)
                for each in common:
                    assert_same(each.chains, [expected[each.memory.id], others[each.memory.id]])

    def check_impact(self, engines):
        cause, depth = self.rng.choice(self.visible()), self.rng.randint(1, 4)
        options, window = self.options(cause), self.rng.choice([None, timedelta(days=10)])
        since = window and options.get("at", self.clock.now) - window
        oracle = self.oracle(direction="causal", since=since, **options)
        everything = oracle.influence(cause, depth)
        every = {nodes[-1] for nodes, _ in oracle.walks(cause, 12, simple=True)} & {*self.visible()}
        expected = {node: score for node, score in everything.items() if node in self.visible()}
        for engine in engines:
            hits = self.graph.impact(cause, depth=depth, window=window, engine=engine, **options)
            assert {hit.memory.id: hit.score for hit in hits} == pytest.approx(expected, rel=1e-9)
            assert [hit.score for hit in hits] == pytest.approx(
                sorted(expected.values(), reverse=True), rel=1e-9
            )
            assert all(
                sum(reason.score for reason in hit.reasons) == pytest.approx(hit.score) for hit in hits
            )
            for hit in hits:
                (best,) = self.graph.paths(
                    cause, hit.memory, direction="causal", max_hops=depth, limit=1, **options
                )
                assert (hit.chain.nodes[0].id, hit.chain.nodes[-1]) == (cause, hit.memory)
                assert window or hit.chain.score == pytest.approx(best.score, rel=1e-9)
            told = told_by(hits)
            assert told.get("depth", 0) == len(every) - len(expected)
            assert told.get("passed-over", 0) == oracle.passed({cause, *everything}, towards_causes=False)
            if engine == "projection":
                hits = self.graph.impact(cause, window=window, engine=engine, **options)
                assert {hit.memory.id for hit in hits} == every

    def check_pagerank(self, engines):
        favoured = dict(zip(self.rng.sample(self.visible(), 2), (1.0, 3.0), strict=True))
        favoured = self.rng.choice([None, favoured])
        options = self.options(*favoured or ()) | {
            "direction": self.rng.choice(["out", "in", "both", "causal"])
        }
        ranks = {
            node: rank
            for node, rank in self.oracle(**options).pagerank(favoured).items()
            if node in self.visible()
        }
        expected = {node: rank / sum(ranks.values()) for node, rank in ranks.items()}
        personal = {"personalize": [*favoured], "weights": [*favoured.values()]} if favoured else {}
        for engine in engines:
            hits = self.graph.pagerank(engine=engine, **personal, **options)
            assert {hit.memory.id: hit.score for hit in hits} == pytest.approx(expected, abs=1e-7)


class Like:
    """Equal to the same chain, although sums may differ in their last digits."""

    def __init__(self, chain):
        self.chain = chain

    def __eq__(self, other):
        return other.edges == self.chain.edges and other.score == pytest.approx(self.chain.score)


def told_by(results, but=None):
    return {notice.code: notice.count for notice in results.notices if notice.code != but}


def assert_same(chains, expected):
    assert [[edge.id for edge in chain.edges] for chain in chains] == [edges for edges, _ in expected]
    assert [chain.score for chain in chains] == pytest.approx([score for _, score in expected], rel=1e-6)
    for chain in chains:
        assert len({node.id for node in chain.nodes}) == len(chain.edges) + 1
        for edge, ends in zip(chain.edges, itertools.pairwise(chain.nodes), strict=True):
            assert {edge.source, edge.target} == {node.id for node in ends}


def assert_best_first(chains, algorithm):
    for better, worse in itertools.pairwise(chains):
        if algorithm == "shortest-path" and len(better.edges) != len(worse.edges):
            assert len(better.edges) < len(worse.edges)
        else:
            assert (better.score - worse.score) * (-1 if algorithm == "most-recent" else 1) >= -1e-9


def treat_as_large(patch):
    """Load, step and search in the ways that only large graphs and frontiers call for."""
    patch.setattr(kuzu_reader, "_LONGEST_LIST", 1)
    patch.setattr(projection, "_PAGE", 2)
    patch.setattr(projection_side, "_FEW_NODES", 0)
    patch.setattr(projection_side, "_FEW_EDGES", 0)


@pytest.mark.kuzu
@given(st.integers(0, 2**32))
@settings(max_examples=60)
def test_the_projection_is_exact(seed):
    clock = Clock()
    with (
        kgraph.open(":memory:", clock=clock, embedder=WordEmbedder()) as graph,
        pytest.MonkeyPatch.context() as patch,
    ):
        if seed % 2:
            treat_as_large(patch)
        scene = Scene(graph, clock, random.Random(seed))
        for algorithm in ALGORITHMS:
            scene.ask(["projection"], algorithm)
            scene.write()
            scene.write()
        scene.check_pagerank(["projection"])


@pytest.mark.parametrize("seed", range(4))
def test_both_engines_are_exact(graph, clock, seed, monkeypatch):
    if seed % 2:
        treat_as_large(monkeypatch)
    scene = Scene(graph, clock, random.Random(seed))
    for algorithm in ALGORITHMS:
        scene.ask(ENGINES, algorithm)
        for _ in range(3):
            scene.write()
    scene.check_pagerank(ENGINES)


@pytest.mark.parametrize("engine", ENGINES)
def test_pairs_joined_by_thousands_of_walks(graph, clock, engine):
    rng = random.Random(5)
    rows = [
        {
            "source": f"k{a}",
            "target": f"k{b}",
            "confidence": 0.3 + 0.7 * rng.random() ** abs(a - b),
            "decay": 0.002,
        }
        | {"last_reinforced": clock.now - timedelta(days=rng.uniform(0, 40 * abs(a - b)))}
        for a, b in itertools.permutations(range(10), 2)
    ]
    graph.ingest(rows, embed=False)
    source, target = graph.get("k0").id, graph.get("k9").id
    oracle = Oracle([memory.id for memory in graph.memories()], graph.edges(), clock.now)
    assert sum(nodes[-1] == target for nodes, _ in oracle.walks(source, 5, simple=False)) > 4_000
    for algorithm in ALGORITHMS:
        found = graph.paths(source, target, limit=3, algorithm=algorithm, engine=engine)
        assert_same(found, oracle.paths(source, target, algorithm, 5)[:3])
