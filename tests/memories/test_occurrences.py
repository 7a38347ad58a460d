"""Every time that an edge was seen is kept: through links, imports, merges, backups and purges."""

import random
from datetime import UTC, datetime

import pytest

import kgraph
from tests.support import runtime_of

EDGE = ("disk-full", "caused", "db-down")


def day(number):
    return datetime(2026, 1, number, tzinfo=UTC)


def row(evidence=None, date=None, **more):
    return {"source": "disk-full", "target": "db-down", "evidence": evidence, "last_reinforced": date, **more}


def seen(graph, edge=EDGE):
    return [(each.evidence, each.dated and each.occurred_at.day) for each in graph.occurrences(*edge)]


def in_database(graph):
    query = (
        "MATCH (:Memory)-[e]->(), (o:Occurrence) WHERE o.edge = e.id AND e.id IN $ids RETURN o.evidence AS e"
    )
    return sorted(
        each["e"] for each in graph.cypher(query, {"ids": [edge.id for edge in graph.edges()] or [""]})
    )


def link_three(graph):
    for number in (1, 3, 2):
        edge = graph.link(*EDGE, evidence=f"INC-{number}", last_reinforced=day(number))
    return edge


THREE = [("INC-1", 1), ("INC-2", 2), ("INC-3", 3)]


@pytest.fixture
def other(clock, embedder):
    with kgraph.open(":memory:", clock=clock, embedder=embedder) as opened:
        yield opened


def test_links_are_kept_shown_and_in_the_database(graph, clock):
    edge = link_three(graph)
    assert (seen(graph), edge.occurrence_count, edge.last_reinforced) == (THREE, 3, day(3))
    assert edge.occurrences == graph.why("db-down")[0].edges[0].occurrences == graph.occurrences(*EDGE)
    assert in_database(graph) == ["INC-1", "INC-2", "INC-3"]
    before = clock.now
    clock.advance(days=1)
    graph.link(*EDGE)
    graph.link(*EDGE, evidence="INC-2")
    assert seen(graph) == THREE
    graph.unlink(*EDGE, evidence="INC-2")
    assert in_database(graph) == ["INC-1", "INC-3"]
    assert (graph.edges()[0].evidence, seen(graph.as_of(before))) == ("INC-3", THREE)
    with pytest.raises(kgraph.NotFound, match="no occurrence"):
        graph.unlink(*EDGE, evidence="INC-2")
    graph.unlink(*EDGE)
    assert graph.link(*EDGE).occurrence_count == 1
    assert not runtime_of(graph).store.catalog.occurrence_counts


def test_an_edge_seen_once_stores_nothing_more_and_keeps_its_date(graph, clock):
    graph.link(*EDGE)
    graph.link(*EDGE, evidence="INC-1")
    graph.link(*EDGE, evidence="INC-1", last_reinforced=day(1))
    graph.ingest([row("INC-1", day(1)), row("INC-1"), {"source": "a", "target": "b", "evidence": "x"}])
    assert not runtime_of(graph).store.catalog.occurrence_counts
    clock.advance(days=1)
    graph.reinforce(*EDGE)
    graph.feedback("task", edges=[graph.edges()[1].id])
    assert seen(graph) == [("INC-1", 1)]
    assert graph.occurrences("a", "caused", "b")[0].occurred_at < graph.edges()[1].last_reinforced


def test_one_more_occurrence_costs_the_same_however_many_there_are(graph):
    graph.ingest([row(f"INC-{number:04}") for number in range(600)])
    start = graph.stats().position
    edge = graph.link(*EDGE, evidence="INC-new")
    written = list(runtime_of(graph).store.journal.entries(start))
    assert (edge.occurrence_count, len(edge.occurrences), edge.occurrences[-1].evidence) == (
        601,
        10,
        "INC-new",
    )
    assert sum(len(entry.record) for entry in written) < 1_000
    assert len(in_database(graph)) == 601
    graph.unlink(*EDGE)
    assert not graph.cypher("MATCH (o:Occurrence) WHERE o.edge = $id RETURN o.id", {"id": edge.id})


def test_monthly_files_add_up_in_any_order(graph):
    files = [[row(f"INC-{number}", day(number), valid_from=day(number))] for number in (2, 3, 1)]
    assert [graph.ingest(each).occurrences for each in files] == [0, 1, 1]
    position = graph.stats().position
    assert [graph.ingest(each).unchanged for each in files] == [1, 1, 1]
    (edge,) = graph.edges()
    assert (edge.evidence, edge.valid_from, edge.last_reinforced) == ("INC-3", day(1), day(3))
    assert (seen(graph), graph.stats().position) == (THREE, position)


def test_a_column_that_is_added_later_completes_the_occurrences(graph):
    graph.ingest([row("INC-1"), row("INC-2"), row(date=day(3))])
    assert (
        graph.ingest(
            [row(*each) for each in (("INC-1", day(1)), ("INC-2", day(2)), ("INC-3", day(3)))]
        ).occurrences
        == 0
    )
    assert seen(graph) == THREE


def test_a_refused_row_is_no_occurrence(graph):
    report = graph.ingest(
        [row("INC-1"), row("INC-2", confidence=7), row("INC-3"), row("INC-3")], skip_invalid=True
    )
    assert (report.refused, report.passed_over) == (1, {"repeated": 1})
    assert seen(graph) == [("INC-1", False), ("INC-3", False)]


def test_a_document_that_is_edited_tells_of_no_new_occurrence(graph):
    for date in (day(1), day(2)):
        graph.ingest([{"key": "db-down", "value": "It fell", "caused_by": "disk-full", "occurred_at": date}])
    assert seen(graph) == [(None, 2)]


def test_a_corrected_start_is_no_occurrence(graph):
    for date in (day(1), day(2)):
        graph.ingest([row(valid_from=date)])
    assert (seen(graph), graph.edges()[0].valid_from) == ([(None, 2)], day(2))


def test_importing_again_writes_nothing_whatever_the_rows(graph, clock):
    chance = random.Random(1)
    dates = [None, day(1), day(2), clock.now, datetime(2027, 1, 1, tzinfo=UTC)]
    files = [
        [
            row(
                chance.choice([None, "a", "b"]),
                date,
                target=f"effect-{effect}",
                valid_from=chance.choice([None, date]),
            )
            for effect in range(120)
            for date in chance.choices(dates, k=chance.randrange(4))
        ]
        for _ in range(2)
    ]
    for rows in files:
        graph.ingest(rows)
        position = graph.stats().position
        clock.advance(hours=1)
        graph.ingest(rows)
        assert graph.stats().position == position
    assert graph.ingest(files[0]).occurrences == 0
    kept = {edge.target_key: edge.occurrences for edge in graph.edges()}
    for each in files[0] + files[1]:
        assert any(
            each["evidence"] in (None, one.evidence) and each["last_reinforced"] in (None, one.occurred_at)
            for one in kept[each["target"]]
        ), each


def test_merging_memories_joins_their_occurrences(graph):
    link_three(graph)
    graph.link("disk-full", "caused", "DB down", evidence="INC-4", last_reinforced=day(4))
    graph.merge("DB down", "db-down")
    graph.link("Disk full", "caused", "other")
    graph.merge("Disk full", "disk-full")
    assert seen(graph) == [*THREE, ("INC-4", 4)]
    assert len(in_database(graph)) == 4
    assert graph.ingest([row("INC-1", day(1)), row("INC-5", day(5))]).occurrences == 1


@pytest.mark.parametrize("namespace", [None, "default"])
def test_a_backup_brings_them_back_and_merges_them(graph, other, namespace):
    link_three(other)
    document = other.export_document(namespace=namespace)
    graph.link(*EDGE, evidence="INC-4", last_reinforced=day(4))
    for _ in range(2):
        graph.import_document(document)
        assert seen(graph) == [*THREE, ("INC-4", 4)]
    graph.import_document(document, replace=True)
    assert (seen(graph), len(in_database(graph))) == (THREE, 3)
    graph.unlink(*EDGE, evidence="INC-1")
    graph.import_document(document)
    assert seen(graph) == THREE[1:]


def test_two_stores_that_each_saw_it_once(graph, other):
    graph.link(*EDGE, evidence="INC-1", last_reinforced=day(1))
    other.link(*EDGE, evidence="INC-2", last_reinforced=day(2))
    graph.import_document(other.export_document())
    assert seen(graph) == THREE[:2]


def test_an_edited_backup_is_refused(graph, other):
    link_three(other)
    document = other.export_document()
    document["notes"][0]["data"]["evidence"] = "forged"
    with pytest.raises(kgraph.InvalidInput, match="does not match"):
        graph.import_document(document)


def test_a_trusted_import_takes_only_the_signed_evidence(graph, other, tmp_path):
    link_three(other)
    kgraph.keygen(tmp_path / "key")
    other.sign(tmp_path / "key")
    other.reinforce(*EDGE)
    assert other.verify().ok
    graph.trust((tmp_path / "key.pub").read_text())
    graph.import_document(other.export_document(), trusted=True)
    assert [evidence for evidence, _ in seen(graph)] == ["INC-2"]


def test_a_purge_erases_them(graph):
    edge = link_three(graph)
    graph.delete("db-down", purge=True)
    assert "INC-" not in str(graph.export_document())
    assert not graph.cypher("MATCH (o:Occurrence) WHERE o.edge = $id RETURN o.id", {"id": edge.id})
    assert not runtime_of(graph).store.catalog.occurrence_counts


@pytest.mark.parametrize("name", ["graph.csv", "graph.graphml"])
def test_a_written_graph_has_a_row_for_each(graph, other, tmp_path, name):
    link_three(graph)
    graph.write_graph(tmp_path / name)
    other.ingest(tmp_path / name)
    assert seen(other) == THREE


def test_commands_show_them(quick_cli):
    link_three(quick_cli.graph)
    for command in (["why", "db-down"], ["edges"], ["occurrences", *EDGE]):
        shown = quick_cli(*command).stdout
        assert all(f"INC-{number}" in shown for number in (1, 2, 3)), shown
    quick_cli.graph.store("db-down", "The orders database stopped")
    assert "seen 3 times" in quick_cli.graph.context("why the orders database stopped")
    assert "INC-1" in quick_cli.graph.edges()[0]._repr_mimebundle_()["text/html"]
