import base64
import os
import signal

import numpy as np
import pytest

import kgraph
from kgraph import wire
from kgraph.owner.connection import attach
from kgraph.store.encryption import Encrypted
from tests.support import files_holding

KEY, OTHER_KEY = "0f" * 32, "a5" * 32
ON = {"KGRAPH_ENCRYPT_AT_REST": "1", "KGRAPH_ENCRYPTION_KEY": KEY}
SECRETS = ["zebrakey", "quokkavalue", "narwhaltag", "okapispace", "wombatscratch", "ibextask", "axolotlproof"]
VECTOR = np.full(384, 384**-0.5, np.float32)


def fill(graph):
    graph.store("zebrakey", "quokkavalue", tags=["narwhaltag"], namespace="okapispace", embedding=VECTOR)
    graph.link("zebrakey", "caused", "effect", evidence="axolotlproof")
    graph.store("/scratch/note", "wombatscratch", session="s")
    graph.store("purged", "v")
    graph.delete("purged", purge=True)
    assert graph.search("quokkavalue", task_id="ibextask", limit=1)


def check(graph):
    assert graph.why("effect", engine="cypher")[0].nodes[0].value == "quokkavalue"
    assert graph.search("quokkavalue")[0].memory.tags == ["narwhaltag"]
    assert graph.get("/scratch/note", session="s").value == "wombatscratch"
    assert graph.verify().ok


def readable(folder):
    vectors = [VECTOR[:16].astype(kind).tobytes() for kind in ("<f4", "<f2")]
    holding = [
        path.name
        for path in folder.rglob("*")
        if path.is_file() and any(each in path.read_bytes() for each in vectors)
    ]
    return holding + [name for secret in SECRETS for name in files_holding(folder, secret)]


def switch(monkeypatch, variables):
    for name in (*ON, "KGRAPH_PREVIOUS_ENCRYPTION_KEY"):
        monkeypatch.setenv(name, variables.get(name, ""))


def test_a_running_plain_owner_converts_and_a_kill_leaves_nothing_readable(cli, tmp_path, monkeypatch):
    monkeypatch.setenv("TMPDIR", str(tmp_path))
    with attach(str(cli.store)) as graph:
        fill(graph)
        assert readable(tmp_path)
        switch(monkeypatch, ON)
        check(graph)
        assert [each.name for each in graph.feedback("ibextask").adjusted] == ["zebrakey"]
        assert "AES-256-GCM" in cli("doctor").stdout
        os.kill(wire.find(str(cli.store))["pid"], signal.SIGKILL)
        assert readable(tmp_path) == files_holding(tmp_path, KEY) == []
        check(graph)
        for variables, message in [
            ({}, "is encrypted"),
            (ON | {"KGRAPH_ENCRYPTION_KEY": OTHER_KEY}, "not this store's key"),
        ]:
            switch(monkeypatch, variables)
            assert message in cli("memory", "list", code=1).stderr


@pytest.mark.parametrize(
    ("variables", "message"),
    [
        ({}, "is encrypted"),
        ({"KGRAPH_ENCRYPT_AT_REST": "1"}, "is encrypted"),
        ({"KGRAPH_ENCRYPTION_KEY": OTHER_KEY}, "not this store's key"),
        ({"KGRAPH_ENCRYPTION_KEY": "hunter2"}, "32 bytes"),
    ],
)
def test_a_wrong_or_missing_key_is_an_error_with_or_without_an_owner(
    tmp_path, embedder, monkeypatch, variables, message
):
    switch(monkeypatch, ON)
    with kgraph.open(tmp_path, embedder=embedder) as graph:
        graph.store("k", "v")
        switch(monkeypatch, variables)
        with pytest.raises(kgraph.Error, match=message):
            kgraph.open(tmp_path)
    with pytest.raises(kgraph.Error, match=message):
        kgraph.open(tmp_path)


def test_a_program_with_a_plain_store_does_not_make_the_switch_be_ignored(quick_cli, monkeypatch):
    switch(monkeypatch, {"KGRAPH_ENCRYPT_AT_REST": "1"})
    assert "needs KGRAPH_ENCRYPTION_KEY" in quick_cli("memory", "list", code=1).stderr
    switch(monkeypatch, ON)
    assert "encrypt_at_rest" in quick_cli("memory", "store", "--key", "k", "--value", "v", code=1).stderr


def test_the_key_can_be_changed(tmp_path, embedder, monkeypatch):
    switch(monkeypatch, ON)
    with kgraph.open(tmp_path, embedder=embedder) as graph:
        fill(graph)
    new = {"KGRAPH_ENCRYPTION_KEY": base64.b64encode(bytes.fromhex(OTHER_KEY)).decode()}
    embedder.embedded.clear()
    for variables in (new | {"KGRAPH_PREVIOUS_ENCRYPTION_KEY": KEY}, {"KGRAPH_ENCRYPTION_KEY": OTHER_KEY}):
        switch(monkeypatch, variables)
        with kgraph.open(tmp_path, embedder=embedder) as graph:
            check(graph)
            graph.store("/scratch/note", "wombatscratch", session="new")
    assert not [text for text in embedder.embedded if "zebrakey" in text]
    assert readable(tmp_path) == []
    switch(monkeypatch, ON)
    with pytest.raises(kgraph.Refused, match="not this store's key"):
        kgraph.open(tmp_path)


def test_a_conversion_that_fails_leaves_the_plain_store_whole(tmp_path, embedder, monkeypatch):
    with kgraph.open(tmp_path, embedder=embedder) as graph:
        fill(graph)
    with monkeypatch.context() as patch:
        switch(patch, ON)
        patch.setattr(Encrypted, "encode", lambda _, data: data[::-1])
        with pytest.raises(kgraph.Error):
            kgraph.open(tmp_path, embedder=embedder)
    with kgraph.open(tmp_path, embedder=embedder) as graph:
        check(graph)


def test_each_record_has_its_own_nonce_and_is_authenticated():
    codec = Encrypted(KEY, "salt")
    first, second = codec.encode(b"same"), codec.encode(b"same")
    assert first[:12] != second[:12]
    assert codec.decode(first) == b"same"
    with pytest.raises(kgraph.Damaged):
        codec.decode(first[:-1] + bytes([first[-1] ^ 1]))
