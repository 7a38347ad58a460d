import pytest
from hypothesis import given
from hypothesis import strategies as st

import kgraph
from kgraph.lifecycle.consolidation import Caretaker, Fold, Promotion
from kgraph.lifecycle.duplicates import _outline, wording

STATEMENT = "Use the connection pool for Postgres."


def test_a_duplicate_is_folded_with_its_edges_history_and_key(graph, clock):
    graph.store("first", STATEMENT, tags=["a"], caused_by="outage", ttl="9d")
    graph.store("second", "an earlier wording")
    second = graph.store("second", "use a  connection pool for postgres", tags=["b"])
    graph.link("outage", "caused", "second", evidence="the log")
    graph.link("second", "caused", "calm")
    graph.store("other", STATEMENT, namespace="elsewhere")
    position = graph.stats().position
    planned = graph.consolidate(dry_run=True)
    assert graph.stats().position == position
    assert planned.folded == graph.consolidate().folded == [Fold("default:second", "default:first")]
    survivor = graph.get("first")
    assert survivor == graph.get("second") == graph.get("default:second") == graph.get(second.id)
    assert (survivor.tags, survivor.expires_at) == (["a", "b"], None)
    assert [node.key for node in graph.path("outage", "calm").nodes] == ["outage", "first", "calm"]
    assert [edge.evidence for edge in graph.edges(memory="outage")] == ["the log"]
    assert graph.history("second")[0].value == "an earlier wording"
    assert graph.consolidate().folded == []
    graph.store("second", "something new")
    graph.delete("second")
    with pytest.raises(kgraph.NotFound):
        graph.get("second")


def test_purging_a_survivor_erases_what_was_folded_into_it(graph):
    for key in "ab":
        graph.store(key, STATEMENT)
    graph.consolidate()
    graph.delete("a", purge=True)
    assert "Postgres" not in repr(graph.export_document())


@pytest.mark.parametrize(
    ("first", "second"),
    [
        ("Do retry on timeout", "Do not retry on timeout"),
        ("The cache is safe to clear", "The cache isn't safe to clear"),
        ("Time out after 30 s", "Time out after 60 s"),
        ("The limit is 1.5 per day", "The limit is 15 per day"),
        ("The limit is 5 MB", "The limit is 5 Mb"),
        ("The offset is -1 here", "The offset is 1 here"),
        ("Run lint before tests", "Run tests before lint"),
        ("Stop if x != y", "Stop if x = y"),
        ("We follow plan A now", "We follow plan now"),
        ("us-east-1", "us-east-1"),
    ],
)
def test_statements_that_differ_are_never_merged(graph, first, second):
    graph.store("a", first)
    graph.store("b", second)
    assert graph.consolidate().folded == []


def test_separate_events_and_things_are_never_merged(graph, clock):
    for day in (1, 2):
        graph.store(f"dated-{day}", "Disk alert on the primary", occurred_at=f"2026-01-0{day}")
        graph.store(f"told-{day}", "The nightly build failed on main")
        graph.store(f"service-{day}", "Runs on the shared cluster", metadata={"service": day})
        graph.store(f"linked-{day}", "One of a linked pair")
        graph.store(f"rule-{day}", "Prices are stored as cents")
        clock.advance(days=1)
    graph.link("linked-1", "preceded", "linked-2")
    assert graph.consolidate().folded == [Fold("default:rule-2", "default:rule-1")]


def test_what_keeps_proving_useful_is_kept_longer(graph, clock):
    for key in ("twice", "thrice", "mixed"):
        graph.store(key, "v", tier="working")
    graph.feedback("t1", memories=["twice", "thrice", "mixed"])
    graph.feedback("t2", memories=["twice", "thrice", "mixed"])
    graph.feedback("t3", memories=["thrice"])
    graph.feedback("t4", memories=["mixed"], success=False)
    assert graph.consolidate().promoted == [
        Promotion("default:twice", "episodic"),
        Promotion("default:thrice", "semantic"),
    ]
    clock.advance(days=1)
    assert graph.consolidate().removed == ["default:mixed"]
    clock.advance(days=7)
    assert [memory.key for memory in graph.memories(namespace="default")] == ["thrice"]


def test_only_faded_edges_without_evidence_are_retired(quick_cli, clock):
    graph = quick_cli.graph
    graph.link("a", "caused", "faded", decay=0.1)
    graph.link("a", "caused", "proven", decay=0.1, evidence="a revert")
    graph.link("a", "caused", "lasting")
    graph.link("a", "caused", "doubtful", confidence=0.001)
    clock.advance(days=50)
    assert quick_cli("consolidate", "--dry-run").stdout == "Would retire, faded: a caused faded\n"
    assert graph.consolidate().retired == ["a caused faded"]
    assert len(graph.edges()) == 3


def test_the_owner_consolidates_once_a_day_and_promotes_in_between(graph, clock):
    caretaker = graph._connection.service.store.part(Caretaker)
    graph.store("short", "v", ttl=60)
    graph.store("useful", "v", tier="working")
    for task in "abc":
        graph.feedback(task, memories="useful")
    clock.advance(minutes=2)
    caretaker.tend()
    assert (graph.stats().expired, graph.get("useful").tier) == (1, "semantic")
    clock.advance(days=1)
    caretaker.tend()
    assert graph.stats().expired == 0
    graph.store("short", "v", ttl=60)
    clock.advance(hours=23)
    caretaker.tend()
    assert graph.stats().expired == 1


WORDS = [
    "can't",
    "cannot",
    "WON’T",
    "will not",
    "isn't",
    "is not",
    "The",
    "a",
    "“Pool”",
    "pool.",
    "STRASSE",
    "straße",
]


@given(
    st.lists(
        st.lists(st.sampled_from([*WORDS, " ", "\xa0", "\x1c", "。"]), max_size=2), min_size=30, max_size=30
    )
)
def test_the_quick_comparison_misses_no_duplicate(phrases):
    outlines = {}
    for text in map(" ".join, phrases):
        assert outlines.setdefault(wording(text), _outline(text)) == _outline(text)


def test_duplicates_are_found_among_many(graph):
    rows = [{"key": f"k{n}", "value": f"Shard {n % 599} is on the fast disk"} for n in range(600)]
    graph.ingest(rows, embed=False)
    assert graph.consolidate().folded == [Fold("default:k599", "default:k0")]
