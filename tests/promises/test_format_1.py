"""What format version 1 stored must open, whole, for good. The files in format-1/ are never written again.

They hold one made-up store: as a plain journal, as an encrypted one, and as a signed export.
"""

import json
import shutil
from pathlib import Path

import pytest

import kgraph

FILES = Path(__file__).with_name("format-1")
KEY = "0123456789abcdef" * 4


def check(graph, embedder):
    outage = graph.get("ops:outage")
    assert (outage.value, outage.tags, outage.metadata) == (
        "Checkout was down, see app/db.py 한글",
        ["db"],
        {"n": [1]},
    )
    assert [(memory.version, memory.agent) for memory in graph.history("outage")] == [
        (1, "first"),
        (2, "second"),
    ]
    assert [memory.value for memory in graph.history("deleted")] == ["Gone but remembered"]
    assert graph.get("old-rule").superseded_by == "new-rule"
    assert graph.get("twin").key == "original"
    assert graph.get("draft").expires_at.isoformat() == "2026-06-08T00:00:00+00:00"
    (chain,) = graph.why("outage", trusted=True, engine="cypher")
    assert (chain.nodes[0].key, chain.edges[0].confidence, chain.edges[0].evidence) == (
        "deploy",
        0.9,
        "the log",
    )
    assert graph.as_of("2026-06-01T12:00").get("outage").value == "Checkout was slow"
    assert graph.search("checkout was down", type="semantic")[0].memory == outage
    assert embedder.embedded == ["checkout was down"]
    assert graph.route("restart the pool")[0].agent == "coder"
    assert graph.verify(json.loads((FILES / "export.json").read_text())).ok
    with pytest.raises(kgraph.NotFound):
        graph.history("purged")
    assert graph.store("outage", "Written today", namespace="ops").version == 3


@pytest.mark.parametrize("name", ["plain.db", "encrypted.db"])
def test_a_store_opens(name, tmp_path, clock, embedder, monkeypatch):
    shutil.copyfile(FILES / name, tmp_path / "journal.db")
    monkeypatch.setenv("KGRAPH_ENCRYPTION_KEY", KEY)
    clock.advance(days=2)
    with kgraph.open(tmp_path, clock=clock, embedder=embedder) as graph:
        assert graph.verify(json.loads((FILES / "export.json").read_text())).head_checked
        check(graph, embedder)


def test_an_export_is_imported(graph, clock, embedder):
    clock.advance(days=2)
    graph.import_file(FILES / "export.json", replace=True)
    check(graph, embedder)
