import json
import os
import platform
import shutil
import subprocess
import sys

import pytest

import kgraph
from kgraph.memories.erasure import Eraser
from tests.support import ROOT, files_holding

SECRETS = [
    "zebrakey",
    "firstquokka",
    "secondwombat",
    "tagnarwhal",
    "metaokapi",
    "proofaxolotl",
    "old_ibex_name",
]


def fill(graph):
    graph.store("kept", "stays here")
    graph.store("zebrakey", "firstquokka old_ibex_name", tags=["tagnarwhal"], metadata={"m": "metaokapi"})
    graph.link("zebrakey", "caused", "kept", evidence="proofaxolotl")
    graph.delete("zebrakey")
    graph.store("zebrakey", "secondwombat " * 2000, caused_by="kept")
    assert graph.why("zebrakey")
    assert graph.search("secondwombat")


@pytest.mark.skipif(
    platform.libc_ver()[0] != "glibc", reason="only glibc can mark memory that was not cleared"
)
def test_no_file_holds_what_lay_in_the_memory_of_the_process(tmp_path):
    script = """
import sys, kgraph
from tests.support import WordEmbedder
for round in range(2):
    with kgraph.open(sys.argv[1], embedder=WordEmbedder()) as graph:
        graph.store(f"effect {round}", "some text", caused_by="cause")
        graph.search("text")
        graph.cypher("RETURN 1")
        graph.ingest([{"source": f"{round} {n}", "target": "cause"} for n in range(200)])
        graph.cypher("RETURN 1")
"""
    marking = {**os.environ, "MALLOC_PERTURB_": str(ord("?") ^ 0xFF), "KGRAPH_CHECKPOINT_BYTES": "4096"}
    subprocess.run([sys.executable, "-c", script, tmp_path], env=marking, cwd=ROOT, check=True)
    assert "graph.db" in files_holding(tmp_path, "effect 1")
    assert files_holding(tmp_path, "?" * 8) == []


@pytest.mark.parametrize("deleted_first", [False, True])
def test_purging_leaves_no_text_in_any_file(tmp_path, clock, embedder, deleted_first):
    with kgraph.open(tmp_path, clock=clock, embedder=embedder) as graph:
        fill(graph)
    with kgraph.open(tmp_path, clock=clock, embedder=embedder) as graph, kgraph.open(tmp_path) as attached:
        attached.store("zebrakey", "secondwombat")
        past = graph.as_of(clock.now)
        assert past.search("secondwombat")[0].memory.key == "zebrakey"
        assert all(files_holding(tmp_path, secret) for secret in SECRETS)
        clock.advance(days=1)
        if deleted_first:
            graph.delete("zebrakey")
        attached.delete("zebrakey", purge=True)
        assert [files_holding(tmp_path, secret) for secret in SECRETS] == [[]] * len(SECRETS)
        with pytest.raises(kgraph.NotFound):
            graph.history("zebrakey")
        seen = repr((graph.changes(), past.memories(), past.search("secondwombat"))) + json.dumps(
            graph.export_document()
        )
        assert not [secret for secret in SECRETS if secret in seen]
        assert graph.search("stays")[0].memory.key == "kept"
    (tmp_path / "journal.closed").unlink()  # So that the whole chain is verified on opening.
    with kgraph.open(tmp_path, clock=clock, embedder=embedder) as graph:
        assert ([memory.key for memory in graph.memories()], graph.edges()) == (["kept"], [])
        assert graph.store("zebrakey", "new").version == 1


def test_an_erasure_that_was_interrupted_is_finished_on_opening(tmp_path, embedder, monkeypatch):
    with monkeypatch.context() as patch:
        patch.setattr(Eraser, "_erase", lambda *_: None)
        with kgraph.open(tmp_path, embedder=embedder) as graph:
            fill(graph)
            graph.delete("zebrakey", purge=True)
    assert files_holding(tmp_path, "firstquokka")
    kgraph.open(tmp_path, embedder=embedder).close()
    assert [files_holding(tmp_path, secret) for secret in SECRETS] == [[]] * len(SECRETS)


def test_purging_by_id_reaches_the_keys_earlier_lives_and_no_later_one(graph):
    graph.store("token", "first quagga")
    graph.delete("token")
    second = graph.store("token", "second quagga")
    graph.delete("token")
    graph.store("token", "harmless")
    graph.delete(second, purge=True)
    assert "quagga" not in repr(graph.export_document())
    assert graph.get("token").value == "harmless"


def test_a_renamed_file_can_be_purged(graph):
    entity = graph.get(graph.link("commit", "changed", "new.py").target)
    document = graph.export_document()
    alias = {"id": "n0000000000000001", "topic": "alias", "name": '["old.py",null]', "memories": [entity.id]}
    graph.import_document(document | {"notes": [alias]})
    assert graph.delete("old.py", purge=True).key == "new.py"
    assert ".py" not in repr(graph.export_document())


@pytest.mark.parametrize(("purged", "spared"), [("bob", "alice"), ("alice", "bob")])
@pytest.mark.parametrize("namespace", ["default", "team"])
def test_purging_one_of_two_merged_keys_spares_the_other(graph, purged, spared, namespace):
    stored = {"bob": graph.store("bob", "bob's diet", namespace=namespace)}
    stored["alice"] = graph.store("alice", "alice's diet")
    graph.merge("alice", "bob")
    graph.delete(purged, purge=True)
    assert f"{purged}'s diet" not in repr(graph.export_document())
    assert {each.value for each in graph.history(stored[spared].id)} == {f"{spared}'s diet"}
    assert [each.key for each in graph.memories()] == [key for key in ["alice"] if key == spared]


def test_a_purge_reaches_the_journal_that_a_move_to_neo4j_left(tmp_path, embedder):
    with kgraph.open(tmp_path, embedder=embedder) as graph:
        graph.store("secret", "the launch codes", caused_by="other")
    shutil.copyfile(tmp_path / "journal.db", tmp_path / "before-neo4j.db")
    with kgraph.open(tmp_path, embedder=embedder) as graph:
        graph.delete("secret", purge=True)
    assert not files_holding(tmp_path, "launch codes")
    (tmp_path / "copy").mkdir()
    shutil.copyfile(tmp_path / "before-neo4j.db", tmp_path / "copy" / "journal.db")
    with kgraph.open(tmp_path / "copy", embedder=embedder) as copy:
        assert ([memory.key for memory in copy.memories()], copy.verify().ok) == (["other"], True)
