import csv
import tempfile
from pathlib import Path

import networkx as nx
import pytest
from hypothesis import example, given, settings
from hypothesis import strategies as st

import kgraph
from kgraph.ingest.report import Written
from tests.ingest.support import EXAMPLES, edges
from tests.support import Clock, WordEmbedder

TEXT = st.text(st.sampled_from("a=+-@' \t\r\n\0\x1b\"<&,;#한🚀\uffff"), max_size=6)


def essence(graph):
    memories = {
        (m.namespace, m.key): (m.value, m.kind, m.tags, m.metadata, m.version) for m in graph.memories()
    }
    links = {
        names: (e.confidence, e.decay, e.last_reinforced, e.evidence) for names, e in edges(graph).items()
    }
    return memories, links


@pytest.mark.parametrize("name", ["out.csv", "out.graphml"])
@settings(max_examples=20)
@given(key=TEXT.filter(str.strip), value=TEXT)
@example(key="=SUM(1)", value="'=x \r\n<script>\0\uffff ")
def test_what_is_written_reads_back(name, key, value):
    with (
        tempfile.TemporaryDirectory() as folder,
        kgraph.open(":memory:", clock=Clock(), embedder=WordEmbedder()) as first,
        kgraph.open(":memory:", embedder=WordEmbedder()) as second,
    ):
        one = first.store(key, value, namespace="one", tags=["a,b"], metadata={"k": [value]})
        two = first.store(key, "see x.py", namespace="two", kind="decision")
        first.link(one, "caused", two, confidence=0.25, evidence=value or None)
        first.link(two, "supersedes", "entity")
        assert first.write_graph(Path(folder, name)) == Written(memories=3, edges=2)
        second.ingest(Path(folder, name))
        assert essence(second) == essence(first)
        assert first.ingest(Path(folder, name)).unchanged == 4


def test_no_cell_is_a_formula(graph, tmp_path):
    graph.store("=SUM(1)", "@cmd", namespace="+x", agent="\t-1", caused_by="-2+3")
    graph.write_graph(tmp_path / "out.csv")
    with (tmp_path / "out.csv").open(encoding="utf-8-sig", newline="") as file:
        cells = [cell for row in csv.reader(file) for cell in row]
    assert "'=SUM(1)" in cells
    assert not any(cell.startswith(tuple("=+-@\t\r")) for cell in cells)


def test_networkx_reads_our_graphml_and_we_read_its(graph, tmp_path):
    graph.ingest(EXAMPLES / "services.graphml")
    graph.store("elsewhere", "text", namespace="other", caused_by="storefront")
    graph.write_graph(tmp_path / "out.graphml", namespace="default")
    drawn = nx.read_graphml(tmp_path / "out.graphml")
    assert {label for _, label in drawn.nodes(data="label")} == {"storefront", "basket-api", "orders-db"}
    assert sorted(weight for *_, weight in drawn.edges(data="confidence")) == [0.8, 1]
    nx.write_graphml(drawn, tmp_path / "theirs.xml")
    report = graph.ingest(tmp_path / "theirs.xml")
    assert (report.added, report.updated, report.unchanged) == (0, 0, 4)


def test_a_file_that_cannot_be_written(graph, tmp_path):
    with pytest.raises(kgraph.InvalidInput, match=r"\.csv or \.graphml"):
        graph.write_graph(tmp_path / "out.txt")
    with pytest.raises(kgraph.Error, match="Cannot write"):
        graph.write_graph(tmp_path / "missing" / "out.csv")
    assert list(tmp_path.iterdir()) == []


def test_graphml_in_an_encoding_that_cannot_be_read(graph, write):
    with pytest.raises(kgraph.InvalidInput, match="not valid XML"):
        graph.ingest(write("a.graphml", '<?xml version="1.0" encoding="shift_jis"?><graphml/>'))


def test_a_directed_group_does_not_direct_the_graph_around_it(graph, write):
    group = '<node id="a"><graph edgedefault="directed"/></node>'
    text = f'<graphml><graph edgedefault="undirected">{group}<edge source="a" target="b"/></graph></graphml>'
    with pytest.raises(kgraph.InvalidInput, match="undirected"):
        graph.ingest(write("a.graphml", text))
