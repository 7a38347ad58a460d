"""Ctrl-C, purges and closing, each at the moment when it could do most harm."""

import shutil
import threading
import time
from concurrent.futures import ThreadPoolExecutor

import pytest

import kgraph
from kgraph import calls
from kgraph.index.view import SearchView
from kgraph.registry import OPERATIONS
from kgraph.store.catalog import Catalog
from kgraph.store.lock import ReadWriteLock
from kgraph.store.views import Moved
from tests.support import WordEmbedder, eventually, files_holding


@pytest.fixture
def owned(tmp_path, clock):
    with kgraph.open(tmp_path / "store", clock=clock, embedder=WordEmbedder()) as graph:
        yield graph


def store_of(graph):
    return graph._connection.service.store


def once_after(monkeypatch, owner, name, then):
    """Run `then` just after this thread's next call of a method."""
    original, thread = getattr(owner, name), threading.current_thread()

    def patched(*arguments, **named):
        result = original(*arguments, **named)
        if threading.current_thread() is thread:
            monkeypatch.setattr(owner, name, original)
            then()
        return result

    monkeypatch.setattr(owner, name, patched)


def raising(kind):
    def throw(*_):
        raise kind

    return throw


def test_a_write_interrupted_just_after_its_commit_is_seen_at_once(owned, monkeypatch):
    once_after(monkeypatch, store_of(owned).journal, "commit", raising(KeyboardInterrupt))
    with pytest.raises(KeyboardInterrupt):
        owned.store("k", "quagga")
    assert owned.get("k").version == 1
    assert owned.store("k", "again").version == 2


@pytest.mark.parametrize("kind", [Catalog, SearchView])
def test_a_view_interrupted_in_a_change_is_not_used_again(owned, monkeypatch, kind):
    owned.store("first", "zebra")
    owned.search("zebra")
    follower = store_of(owned).followers["catalog" if kind is Catalog else "search"]
    torn = follower.current()
    once_after(monkeypatch, torn, "apply", raising(KeyboardInterrupt))
    with pytest.raises(KeyboardInterrupt):
        owned.store("second", "quagga")
    assert follower.current() is not torn
    assert [hit.memory.key for hit in owned.search("quagga", type="keyword")] == ["second"]


def test_a_writer_interrupted_while_it_waits_holds_nobody_up(monkeypatch):
    lock, done = ReadWriteLock(), threading.Event()

    def read():
        with lock.reading():
            done.wait(30)

    reader = threading.Thread(target=read)
    reader.start()
    eventually(lambda: lock._readers)
    with monkeypatch.context() as patch:
        patch.setattr(lock._changed, "wait", raising(KeyboardInterrupt))
        with pytest.raises(KeyboardInterrupt), lock.writing():
            pass
    assert not lock._writers
    done.set()
    reader.join()


def test_no_reader_sees_half_a_write():
    lock, pair = ReadWriteLock(), [0, 0]

    def work(_):
        with lock.writing(), lock.writing():
            pair[0] += 1
            time.sleep(0)
            pair[1] += 1
        with lock.reading(), lock.reading():
            first = pair[0]
            time.sleep(0)
            return first == pair[1]

    with ThreadPoolExecutor(6) as pool:
        assert all(pool.map(work, range(600)))
    assert pair == [600, 600]


def test_a_call_that_is_run_again_after_its_write_writes_once(owned, monkeypatch):
    owned.store("tip", "text", confidence=0.5)
    once_after(monkeypatch, store_of(owned), "commit", raising(Moved))
    done = owned.feedback("t1", agent="coder", memories="tip")
    assert (done.memory.version, [each.after for each in done.adjusted]) == (1, [0.6])


def test_a_purge_between_a_write_and_its_retry_does_not_double_the_write(owned):
    def send():
        call = calls.Call(request="same", retryable=True)
        return owned._connection.service.call(OPERATIONS["store"], {"key": "k", "value": "v"}, call)

    owned.store("secret", "text")
    assert send() == send()
    owned.delete("secret", purge=True)
    with pytest.raises(kgraph.Conflict, match="carried out already"):
        send()
    assert owned.get("k").version == 1


@pytest.mark.parametrize("reader", ["verify", "export_document"])
def test_a_purge_under_a_reader_of_the_journal_is_no_damage(owned, monkeypatch, reader):
    owned.store("secret", "quagga")
    owned.store("secret", "quagga again")
    journal = store_of(owned).journal
    blocks = journal.blocks

    def overtaken(after, until):
        monkeypatch.setattr(journal, "blocks", blocks)
        yield from blocks(after, after + 1)
        purging = threading.Thread(target=owned.delete, args=["secret"], kwargs={"purge": True})
        purging.start()
        purging.join()
        yield from blocks(after + 1, until)

    monkeypatch.setattr(journal, "blocks", overtaken)
    result = getattr(owned, reader)()
    assert result.ok if reader == "verify" else result["memories"] == []


def test_the_past_verifies_after_a_later_purge(owned, clock):
    owned.store("secret", "text")
    then = clock.now
    clock.advance(days=1)
    owned.delete("secret", purge=True)
    assert owned.as_of(then).verify().ok
    with pytest.raises(kgraph.Refused):
        owned.as_of(then).end_session("s")


def test_a_view_of_a_closed_graph_neither_writes_nor_takes_the_store(owned):
    attached = kgraph.open(owned._connection.folder)
    views = [graph.in_session("s") for graph in (attached, owned)]
    attached.close()
    owned.close()
    for view in views:
        with pytest.raises(kgraph.Unavailable, match="closed"):
            view.store("/scratch/note", "late")
    assert not (owned._connection.folder / "sessions").exists()


def test_closing_a_deleted_store_leaves_its_successor_alone(owned, tmp_path):
    owned.store("old", "quagga")
    owned.search("quagga")
    store_of(owned).followers["graph"].current()
    shutil.move(tmp_path / "store", tmp_path / "gone")
    with kgraph.open(tmp_path / "store", embedder=WordEmbedder()) as successor:
        successor.link("a", "caused", "b")
        successor.search("a")
        owned.close()
        assert not list((tmp_path / "store" / "views").rglob("saved.json"))
        assert files_holding(tmp_path / "store", "quagga") == []
        assert len(successor.why("b", engine="cypher")) == 1


def test_a_projects_own_folders_are_never_taken_for_a_stores(tmp_path, monkeypatch):
    monkeypatch.setattr("kgraph.memories.sessions.ABANDONED_SECONDS", -1)
    for name in ("views", "sessions"):
        (tmp_path / name / name / "mine").mkdir(parents=True)
    with pytest.raises(kgraph.Refused, match="is no store"):
        kgraph.open(tmp_path / "views", embedder=WordEmbedder())
    kgraph.open(tmp_path / "sessions", embedder=WordEmbedder()).close()
    assert len(list(tmp_path.glob("*/*/mine"))) == 2
