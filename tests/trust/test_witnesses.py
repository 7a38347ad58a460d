import json
import shutil
import sqlite3
import stat
from contextlib import closing

import pytest

import kgraph
from tests.support import WordEmbedder


@pytest.fixture
def key(tmp_path):
    """A private key's file and its witness."""
    return tmp_path / "team.key", kgraph.keygen(tmp_path / "team.key")


@pytest.fixture
def signed(graph, key, tmp_path):
    """A manifest of `graph`, signed."""
    graph.store("deploy", "Release 41, see app.py", tags=["ops"])
    graph.store("outage", "Checkout was down")
    graph.link("deploy", "caused", "outage", confidence=0.7)
    graph.export_file(path := tmp_path / "memories.json")
    done = graph.sign(key[0], manifest=path)
    assert (done.memories, done.edges, done.stored) == (2, 1, 3)
    return path


@pytest.fixture
def other(clock):
    with kgraph.open(":memory:", clock=clock, embedder=WordEmbedder()) as opened:
        yield opened


def statuses(outcome):
    return {check.name: check.status for check in outcome.signatures}


EDGE = "deploy caused outage"


def test_signatures_survive_reinforcing_and_show_an_edit(graph, signed, key, clock):
    assert graph.get("deploy").witness_id == graph.edges(relation="caused")[0].witness_id == key[1].id
    clock.advance(days=3)
    edge = graph.reinforce("deploy", "caused", "outage")
    graph.feedback("task", memories="deploy", edges=[edge.id], success=False)
    assert statuses(graph.verify()) == {"deploy": "valid", "outage": "valid", EDGE: "valid"}
    graph.store("outage", "Checkout was slow")
    outcome = graph.verify()
    assert statuses(outcome) == {"deploy": "valid", "outage": "earlier-version", EDGE: "earlier-version"}
    assert outcome.ok
    assert statuses(graph.verify(graph.export_document())) == statuses(outcome)
    assert graph.sign(key[0], only=[edge]).stored == 1
    assert statuses(graph.verify())[EDGE] == "valid"


@pytest.mark.parametrize("engine", ["cypher", "projection"])
def test_algorithms_can_be_limited_to_trusted_witnesses(graph, signed, key, engine):
    def causes():
        return [chain.nodes[0].key for chain in graph.why("outage", trusted=True, engine=engine)]

    graph.link("rumour", "caused", "outage", witness_id=key[1].id)
    assert causes() == []
    graph.trust(key[1].public_key, name="team")
    assert causes() == ["deploy"]
    assert graph.path("rumour", "outage", trusted=True, engine=engine) is None
    assert statuses(graph.verify())["rumour caused outage"] == "unsigned"
    graph.revoke("team")
    assert causes() == []
    assert "revoked" in graph.verify().faults[0]
    graph.trust(key[0].with_suffix(".key.pub").read_text())
    graph.link("deploy", "caused", "outage", confidence=1)
    assert causes() == []


@pytest.mark.parametrize(
    ("old", "new", "void"),
    [
        ('"confidence":0.7', '"confidence":1.0', {EDGE}),
        ("Checkout was down", "Checkout was fine", {"outage", EDGE}),
        ('["ops"]', '["dev"]', {"deploy", EDGE}),
        ('"relation":"caused","target"', '"relation":"fixes","target"', {"deploy fixes outage"}),
        ('"subject":"edge"', '"subject":"memory"', {EDGE}),
    ],
)
def test_tampering_with_a_manifest_is_found_and_not_imported(signed, other, key, old, new, void):
    other.trust(key[1].public_key)
    assert other.verify(json.loads(signed.read_text())).ok
    signed.write_text(signed.read_text().replace(old, new))
    outcome = other.verify(json.loads(signed.read_text()))
    assert {name for name, status in statuses(outcome).items() if status != "valid"} == void
    assert not outcome.ok
    other.import_file(signed, trusted=True)
    assert ({memory.key for memory in other.memories()}, other.edges()) == ({"deploy", "outage"} - void, [])


def test_two_teams_exchange_knowledge_but_not_their_trust(graph, signed, other, key):
    graph.trust(key[1].public_key)
    graph.store("gossip", "unsigned")
    document = graph.export_document()
    assert other.import_document(document, trusted=True).added == 0
    other.store("own", "v")
    other.trust(key[1].public_key)
    other.import_document(document, trusted=True)
    assert {memory.key for memory in other.memories()} == {"deploy", "outage", "own"}
    assert other.why("outage", trusted=True)[0].edges[0].witness_id == key[1].id
    other.revoke(key[1].id)
    other.import_document(document, replace=True)
    assert other.witnesses()[0].revoked_at
    with kgraph.open(":memory:", embedder=WordEmbedder()) as fresh:
        fresh.import_document(document)
        assert fresh.witnesses() == []
        fresh.import_document(document, replace=True)
        assert fresh.witnesses() == graph.witnesses()


SWAP = """UPDATE changes SET number = -number WHERE number IN (3, 4);
          UPDATE changes SET number = 7 + number WHERE number < 0"""


@pytest.mark.parametrize(
    ("statement", "fault"),
    [
        (
            "UPDATE changes SET body = CAST(replace(CAST(body AS TEXT), 'v', 'w') || 'x' AS BLOB) WHERE number >= 3",
            "change 3 was edited",
        ),
        ("UPDATE changes SET time = time + 1 WHERE number = 3", "change 3 was edited"),
        ("UPDATE changes SET previous = zeroblob(32) WHERE number = 3", "change 3 was edited"),
        ("UPDATE changes SET body = NULL WHERE number = 3", "change 3 was emptied"),
        ("DELETE FROM changes WHERE number = 3", "change 3 is missing"),
        (SWAP, "change 3 was edited or moved"),
    ],
)
def test_the_first_bad_change_is_named(quick_cli, statement, fault):
    for n in range(6):
        quick_cli.graph.store(f"k{n}", "v")
    assert "6 changes is unbroken" in quick_cli("witness", "verify").stdout
    with closing(sqlite3.connect(quick_cli.store / "journal.db")) as db:
        db.executescript(statement)
    assert fault in quick_cli("witness", "verify", code=1).stdout


def test_a_signed_head_shows_a_cut_off_end(tmp_path, embedder, key):
    folder, manifest = tmp_path / "store", tmp_path / "memories.json"
    with kgraph.open(folder, embedder=embedder) as graph:
        graph.store("a", "v")
    shutil.copy(folder / "journal.db", tmp_path / "earlier.db")
    with kgraph.open(folder, embedder=embedder) as graph:
        graph.store("b", "v")
        graph.export_file(manifest)
        graph.sign(key[0], manifest=manifest)
        document = json.loads(manifest.read_text())
        graph.delete("a", purge=True)
        assert graph.verify(document).head_checked
    shutil.copy(tmp_path / "earlier.db", folder / "journal.db")
    with kgraph.open(folder, embedder=embedder) as graph:
        assert graph.verify().ok
        assert "cut off: change 2 is missing" in graph.verify(document).faults[0]
        graph.store("b", "forged")
        assert "rewritten" in graph.verify(document).faults[0]
        document["head"]["number"] = 1
        assert "head does not match" in graph.verify(document).faults[0]


def test_the_commands(quick_cli, tmp_path):
    key, manifest = tmp_path / "k", tmp_path / "memories.json"
    quick_cli.graph.link("a", "caused", "b")
    witness = quick_cli.json("witness", "keygen", "--private-key", key)["id"]
    assert stat.S_IMODE(key.stat().st_mode) == 0o600
    assert "never overwritten" in quick_cli("witness", "keygen", "--private-key", key, code=1).stderr
    quick_cli("memory", "export", "--output", manifest)
    assert "no signature" in quick_cli("witness", "verify", "--manifest", manifest, code=1).stdout
    assert "no unencrypted Ed25519" in quick_cli("witness", "sign", "--private-key", manifest, code=1).stderr
    assert (
        "2 memories and 1 edge"
        in quick_cli("witness", "sign", "--manifest", manifest, "--private-key", key).stdout
    )
    assert "private key" in quick_cli("witness", "trust", key, code=1).stderr
    quick_cli("witness", "trust", f"{key}.pub", "--name", "team")
    assert f"{witness}  trusted   valid   3" in quick_cli("witness", "verify", "--manifest", manifest).stdout
    quick_cli("witness", "trust", "--revoke", "team")
    assert "revoked" in quick_cli("witness", "trust").stdout


def test_the_file_that_was_signed_can_be_verified_by_its_path(graph, tmp_path):
    kgraph.keygen(tmp_path / "key")
    graph.store("k", "v")
    graph.export_file(manifest := tmp_path / "memories.json")
    graph.sign(tmp_path / "key", manifest=manifest)
    assert graph.verify(manifest).head_checked
    manifest.write_text(manifest.read_text().replace('"value":"v"', '"value":"forged"'))
    assert not graph.verify(manifest=str(manifest)).ok
