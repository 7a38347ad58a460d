"""What users see of the algorithms: notices, refusals, the past, decisions and suspects."""

from datetime import timedelta

import pytest

import kgraph
from kgraph.algorithms import pagerank as ranks
from tests.algorithms.oracle import ALGORITHMS, ENGINES


def keys(chain):
    return [memory.key for memory in chain.nodes]


def codes(graph):
    return {notice.code: notice.count for notice in graph.notices}


@pytest.fixture
def incident(graph):
    graph.link("deploy", "caused", "pool", confidence=0.9)
    graph.link("pool", "caused", "outage", confidence=0.8)
    graph.link("deploy", "caused", "outage", confidence=0.5)
    graph.link("api", "depends-on", "pool")
    return graph


def test_why_runs_from_cause_to_effect_whichever_way_the_edges_are_stored(incident):
    assert [(keys(chain), chain.root) for chain in incident.why("api")] == [
        (["pool", "api"], False),
        (["deploy", "pool", "api"], True),
    ]
    assert [chain.cut for chain in incident.why("api", depth=1)] == [True]
    assert codes(incident) == {"depth": 1}


def test_a_limit_says_how_much_it_left_out(incident):
    for ask, left in ((lambda: incident.why("outage", limit=1), 1), (lambda: incident.pagerank(limit=1), 3)):
        assert len(ask()) == 1
        assert codes(incident) == {"limit": left}
    assert incident.impact("deploy", limit=0) == []
    assert codes(incident) == {"limit": 3}


def test_an_empty_why_names_what_it_passed_over(incident):
    incident.link("rumour", "contradicts", "deploy")
    assert incident.why("deploy") == []
    assert "1 contradicts" in incident.notices[1].text
    assert keys(incident.why("deploy", relation="Contradicts")[0]) == ["rumour", "deploy"]
    assert incident.why("outage", min_strength=0.95) == []
    assert "2 of its edges" in incident.notices[0].text


def test_without_takes_memories_edges_and_arrows(incident):
    first = incident.path("deploy", "outage").edges[0]
    for without in ("pool", first, first.id, ["deploy -> pool"], [incident.get("pool")]):
        assert keys(incident.path("deploy", "outage", without=without)) == ["deploy", "outage"]


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"algorithm": "fastest"}, "algorithm: .*'fastest'.*shortest-path, highest-confidence"),
        ({"engine": "gpu"}, "engine: .*auto, cypher, projection"),
        ({"direction": "up"}, "direction: .*out, in, both, causal"),
        ({"max_hops": 33}, "max_hops: .*1 to 32"),
        ({"max_hops": 0}, "max_hops: .*1 to 32"),
        ({"min_strength": float("nan")}, "min_strength"),
        ({"at": "yesterday-ish"}, "at: "),
        ({"without": "deploy"}, "without: .*cannot be left out"),
        ({"without": "pol"}, "without: .*Did you mean 'pool'"),
        ({"without": "outage -> pool"}, "without: no edge"),
    ],
)
def test_bad_options_are_named(incident, options, message):
    with pytest.raises(kgraph.Error, match=message):
        incident.path("deploy", "outage", **options)


def test_other_bad_input_is_named(incident):
    for ask, message in (
        (lambda: incident.impact("deploy", window="soon"), "window: .*90m or 7d"),
        (lambda: incident.why("outag"), "Did you mean 'outage'"),
        (lambda: incident.why("outage", depth=99), "depth"),
        (lambda: incident.common_causes(["api", "api"]), "refs"),
        (lambda: incident.paths("deploy", "outage", limit=0), "limit: "),
        (lambda: incident.pagerank(personalize=["api"], weights=[0]), "weights"),
    ):
        with pytest.raises(kgraph.Error, match=message):
            ask()


@pytest.mark.parametrize("engine", ENGINES)
def test_an_empty_or_unlinked_graph_has_answers_too(graph, engine):
    assert graph.pagerank(engine=engine) == []
    graph.store("alone", "text")
    assert [hit.score for hit in graph.pagerank(engine=engine)] == [1.0]
    graph.store("other", "text")
    for algorithm in ALGORITHMS:
        assert graph.path("alone", "other", algorithm=algorithm, engine=engine) is None
        assert graph.why("alone", algorithm=algorithm, engine=engine) == []
    assert graph.path("alone", "alone", engine=engine).edges == []


@pytest.mark.parametrize("engine", ENGINES)
def test_edges_faded_to_nothing_still_make_a_path(graph, engine):
    graph.link("a", "caused", "b", decay=1e308, last_reinforced="1950-01-01")
    graph.link("b", "caused", "c", decay=1, last_reinforced="2024-06-01", valid_to="9999-12-31")
    for algorithm in ALGORITHMS:
        assert keys(graph.path("a", "c", algorithm=algorithm, engine=engine)) == ["a", "b", "c"]
    assert sum(hit.score for hit in graph.pagerank(engine=engine)) == pytest.approx(1)


def test_an_expired_memory_stays_in_chains_without_its_text(graph, clock):
    graph.store("scratch", "secret", ttl=60, caused_by="deploy")
    graph.link("scratch", "caused", "outage")
    clock.advance(hours=1)
    middle = graph.path("deploy", "outage").nodes[1]
    assert (middle.key, middle.value, middle.expired) == ("scratch", "", True)
    assert [hit.memory.key for hit in graph.impact("deploy")] == ["outage"]
    assert [hit.memory.key for hit in graph.pagerank()] == ["outage", "deploy"]


def test_mentions_do_not_change_rank(graph):
    graph.store("a", "plain")
    graph.store("b", "plain", caused_by="a")
    before = [(hit.memory.key, pytest.approx(hit.score)) for hit in graph.pagerank()]
    graph.store("a", "See src/app.py and ABC-12")
    assert [(hit.memory.key, hit.score) for hit in graph.pagerank()] == before
    assert len(graph.pagerank(relation=["caused", "mentions"])) == 4


def test_a_ranking_of_many_memories_shows_them_as_they_are_now(graph):
    graph.ingest(
        [{"key": f"k{n}", "value": "old", "tags": ["t"] * (n % 2)} for n in range(1_100)], embed=False
    )
    graph.pagerank()[0].memory.tags.append("changed by the caller")
    for write in (
        lambda: graph.store("k1", "new"),
        lambda: graph.delete("k2"),
        lambda: graph.decide("k-new", "text", supersedes="k3"),
    ):
        write()
        assert (
            sorted((hit.memory for hit in graph.pagerank()), key=lambda memory: memory.id) == graph.memories()
        )


def test_highest_impact_keeps_its_ranks_only_while_they_hold(incident, clock, monkeypatch):
    computed, compute = [], ranks.pagerank
    monkeypatch.setattr(ranks, "pagerank", lambda *arguments: computed.append(1) or compute(*arguments))
    incident.link("api", "caused", "late", valid_from=clock.now + timedelta(seconds=10))
    for change, count in (
        (lambda: None, 1),
        (lambda: clock.advance(seconds=5), 1),
        (lambda: incident.store("unlinked", "text"), 1),
        (lambda: clock.advance(seconds=5), 2),
        (lambda: incident.link("x", "caused", "pool"), 3),
        (lambda: clock.advance(hours=1), 4),
    ):
        change()
        incident.why("outage", algorithm="highest-impact", engine="projection")
        assert len(computed) == count


@pytest.mark.parametrize("engine", ENGINES)
def test_every_algorithm_answers_of_the_past_as_it_did_then(incident, clock, engine):
    def answers(graph):
        return [
            *(
                graph.paths("deploy", "outage", algorithm=algorithm, engine=engine)
                for algorithm in ALGORITHMS
            ),
            *(graph.why("outage", engine=engine), graph.impact("deploy", engine=engine)),
            *(
                graph.common_causes(["api", "outage"], engine=engine),
                graph.pagerank(engine=engine, iterations=3),
            ),
            graph.suspects("report", engine=engine),
        ]

    def summary(graph):
        return [
            [
                (getattr(each, "nodes", None) or each.memory, round(getattr(each, "score", 0) or 0, 9))
                for each in found
            ]
            for found in answers(graph)
        ]

    incident.store("alert", "text")
    clock.advance(hours=3)
    incident.store("report", "text")
    then, expected = clock.now, summary(incident)
    assert all(expected)
    clock.advance(days=30)
    incident.reinforce("deploy", "caused", "outage", confidence=1)
    incident.delete("pool")
    incident.delete("alert")
    assert summary(incident.as_of(then)) == expected
    assert keys(incident.path("deploy", "outage", at=then, engine=engine)) == ["deploy", "outage"]
    assert incident.as_of(then).cypher("MATCH ()-[e]->() RETURN count(*) AS edges") == [{"edges": 4}]


def test_a_decision_lists_what_depended_on_the_one_it_supersedes(graph):
    graph.decide("use-files", "Orders are files")
    graph.decide("use-sqlite", "Orders are in SQLite", supersedes="use-files")
    graph.link("backup-job", "depends-on", "use-sqlite")
    graph.link("restore-drill", "derived-from", "backup-job")
    graph.store("lock-outage", "Writers waited")
    decision = graph.decide(
        "use-postgres",
        "Orders move",
        reasons=["lock-outage", "We need replicas " * 20],
        supersedes="use-sqlite",
    )
    assert decision.memory.kind == "decision"
    assert [keys(chain) for chain in decision.affected] == [
        ["use-sqlite", "backup-job"],
        ["use-sqlite", "backup-job", "restore-drill"],
    ]
    assert (
        decision.affected[0].nodes[0].superseded_by == graph.get("use-files").superseded_by == "use-postgres"
    )
    assert [(each.kind, len(each.key) <= 80) for each in decision.reasons] == [
        ("memory", True),
        ("observation", True),
    ]
    direct = {chain.nodes[0].id for chain in graph.why("use-postgres", depth=1)}
    assert direct == {each.id for each in (*decision.reasons, *decision.superseded)}


@pytest.mark.parametrize("supersedes", ["unknown", "new"])
def test_a_refused_decision_writes_nothing(graph, supersedes):
    graph.store("new", "text")
    before = graph.stats().position
    with pytest.raises(kgraph.Error, match=supersedes):
        graph.decide("new", "other text", reasons="a good reason", supersedes=supersedes)
    assert graph.stats().position == before


@pytest.mark.parametrize("engine", ENGINES)
def test_suspects_are_recent_alike_unproven_and_not_stored(graph, clock, engine):
    for key, minutes, service, tags in (
        ("too-early", 121, "shop", ["eu"]),
        ("deploy", 120, "shop", ["eu", "deploy"]),
        ("elsewhere", 10, "search", ["eu"]),
        ("flag", 5, "shop", ["us"]),
        ("outage", 0, "shop", ["eu"]),
        ("afterwards", -1, "shop", ["eu"]),
    ):
        time = clock.now - timedelta(minutes=minutes)
        graph.store(key, "text", occurred_at=time, tags=tags, metadata={"labels": {"service": service}})

    def ask(**options):
        return graph.suspects("outage", window="2h", engine=engine, **options)

    found = [(each.memory.key, each.seconds_before, each.status) for each in ask(shares="labels.service")]
    assert found == [("flag", 300, "unproven"), ("deploy", 7_200, "unproven")]
    assert [each.shared for each in ask(shares="labels.service,tags")] == [
        {"labels.service": "shop", "tags": ["eu"]}
    ]
    assert [each.memory.key for each in ask(without="flag", limit=1)] == ["elsewhere"]
    assert graph.edges() == []
    with pytest.raises(
        kgraph.InvalidInput, match=r"shares: 'outage' has no 'host'\. Choose from labels, tags"
    ):
        ask(shares="host")


def test_stored_text_stays_text_in_mermaid(graph):
    graph.link('a"] --> x\n```<b>', "caused", "한국 #35;", confidence=0.5)
    assert graph.why("한국 #35;")[0].to_mermaid().splitlines() == [
        "flowchart LR",
        '    n0["a#34;#93; --#62; x #96;#96;#96;#60;b#62;"]',
        '    n1["한국 #35;35#59;"]',
        '    n0 -->|"caused 0.50"| n1',
    ]
