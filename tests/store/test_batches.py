"""A large write is kept in compressed batches, and loses nothing that a change of its own has."""

import sqlite3
from contextlib import closing
from datetime import UTC, datetime

import pytest
from hypothesis import given
from hypothesis import strategies as st

import kgraph
from kgraph.model import Memory, Note, memory_id
from kgraph.owner.salvage import salvage
from kgraph.store import batches
from kgraph.store.changes import BATCH, Block, JournalChange, Plain, decode
from kgraph.store.journal import Commit, verify_chain
from kgraph.store.sqlite_journal import SqliteJournal
from tests.support import files_holding, runtime_of

NOW = datetime(2026, 6, 1, tzinfo=UTC)
KEY = "0123456789abcdef" * 4
ROWS = [{"key": f"k{n}", "value": f"text {n}", "caused_by": f"k{n // 2}"} for n in range(1, 400)]


def contents(graph):
    """All that the batches hold, unpacked, with their seeds and salts."""
    journal = runtime_of(graph).store.journal
    return [batches._contents(block, journal.codec) for block in journal.blocks(only_batches=True)]


@given(
    st.lists(st.tuples(st.integers(0, 600), st.booleans(), st.text(max_size=5)), min_size=1, max_size=9),
    st.integers(1, 90),
    st.data(),
)
def test_any_span_and_any_record_reads_back_as_it_was_written(pattern, repeats, data):
    def record(n, text):
        if n % 3:
            return Memory(
                id=memory_id(n), key=text, digest="", occurred_at=NOW, created_at=NOW, updated_at=NOW
            )
        return Note(id=f"n{n:016x}", topic=text, name="\n", memories=[memory_id(1)][: n % 2])

    steps = [(n + 7 * turn, deleted, text) for turn in range(repeats) for n, deleted, text in pattern]
    changes = [
        JournalChange(at, NOW, "r", record(n, text), gone) for at, (n, gone, text) in enumerate(steps, 1)
    ]
    with closing(SqliteJournal(None, Plain())) as journal:
        journal.commit("r", lambda *_: Commit(changes))
        after = data.draw(st.integers(0, len(changes)))
        until = data.draw(st.integers(after, len(changes)))
        assert list(decode(journal.entries(after, until))) == changes[after:until]
        subject = data.draw(st.sampled_from(changes)).record.id
        assert list(decode(journal.about(subject))) == [each for each in changes if each.record.id == subject]
        assert verify_chain(journal).number == len(changes)


def test_history_changes_and_the_past_are_read_out_of_batches(graph, clock):
    graph.store("first", "before the import")
    clock.advance(hours=1)
    graph.ingest(ROWS)
    assert contents(graph)
    clock.advance(hours=1)
    graph.store("k300", "edited")
    assert [memory.value for memory in graph.history("k300")] == ["text 300", "edited"]
    assert [change.number for change in graph.changes(250, limit=10)] == list(range(251, 261))
    assert len(graph.as_of("2026-06-01T00:30").memories()) == 1
    assert graph.as_of("2026-06-01T01:30").get("k300").value == "text 300"
    assert graph.verify().ok


def test_one_memory_is_purged_out_of_a_batch(graph):
    graph.ingest([*ROWS[:200], {"key": "leak", "value": "quagga", "caused_by": "k9"}, *ROWS[200:]])
    manifest, leak = graph.export_document(), graph.get("leak")
    (seed,) = [each.seed for each in contents(graph) if b"quagga" in each.lines]
    graph.delete("leak", purge=True)
    assert not any(b"quagga" in each.lines or b"leak" in each.lines for each in contents(graph))
    assert seed not in [each.seed for each in contents(graph)]  # It would confirm a guess at the text.
    assert [entry.record for entry in runtime_of(graph).store.journal.about(leak.id)[:-1]] == [None]
    assert graph.verify().ok
    assert runtime_of(graph).store.fingerprint(manifest["head"]["number"]) == manifest["head"]["hash"]
    assert [memory.value for memory in graph.history("k201")] == ["text 201"]
    graph.delete("k201", purge=True)
    assert graph.verify().ok
    assert len(graph.memories(kind="memory")) == len(ROWS) - 1


@pytest.fixture
def folder(tmp_path, embedder):
    with kgraph.open(tmp_path / "store", embedder=embedder) as graph:
        graph.ingest(ROWS)
    return tmp_path / "store"


def edit_first_batch(folder, edit):
    with closing(sqlite3.connect(folder / "journal.db")) as db, db:
        block = Block._make(db.execute("SELECT * FROM changes WHERE action = ?", (BATCH,)).fetchone())
        db.execute("UPDATE changes SET body = ? WHERE number = ?", (edit(block), block.number))


def test_a_purge_leaves_no_old_copy_of_the_batch_in_the_file(folder, embedder):
    with kgraph.open(folder, embedder=embedder) as graph:
        leak = graph.get("k9").id
        (old,) = runtime_of(graph).store.journal.blocks_about(leak)
        pieces = [
            old.body[start : start + 64] for start in range(len(old.body) - 640, len(old.body) - 64, 64)
        ]
        assert any(piece in (folder / "journal.db").read_bytes() for piece in pieces)
        graph.delete("k9", purge=True)
        assert not any(piece in path.read_bytes() for piece in pieces for path in folder.glob("journal*"))


def forged(block):
    held = batches._contents(block, Plain())
    held.lines = held.lines.replace(b"text 12", b"text 21")
    return batches._body(held, batches.subjects(block, Plain()), Plain())


def emptied(block):
    return batches.without(block, Plain(), lambda entry: entry.number == 12, purge=True)


@pytest.mark.parametrize(
    ("edit", "fault"), [(forged, "1 to 256 was edited"), (emptied, "change 12 was emptied")]
)
def test_verify_finds_a_batch_that_was_rewritten(folder, embedder, edit, fault):
    edit_first_batch(folder, edit)
    with kgraph.open(folder, embedder=embedder) as graph:
        assert fault in graph.verify().faults[0]


def test_a_damaged_batch_stops_kgraph_and_the_others_are_salvaged(folder, embedder, tmp_path):
    edit_first_batch(folder, lambda block: block.body[:-9] + b"garbled!!")
    with pytest.raises(kgraph.Damaged, match="1 to 256"):
        kgraph.open(folder, embedder=embedder)
    saved, lost = salvage(folder, tmp_path / "saved.json")
    assert (lost, saved.memories) == (256, len(ROWS) + 1 - 256)


def test_batches_are_encrypted_with_the_store(folder, embedder, monkeypatch):
    monkeypatch.setenv("KGRAPH_ENCRYPT_AT_REST", "1")
    monkeypatch.setenv("KGRAPH_ENCRYPTION_KEY", KEY)
    with kgraph.open(folder, embedder=embedder) as graph:
        graph.ingest([{"key": f"more{n}", "value": "quagga"} for n in range(3_000)])
        assert graph.verify().ok
        assert graph.history("k7")[0].value == "text 7"
        for block in runtime_of(graph).store.journal.blocks(only_batches=True):
            with pytest.raises(kgraph.Damaged):
                batches.subjects(block, Plain())
    assert files_holding(folder, "quagga") == []


def test_long_texts_make_short_batches(graph):
    graph.ingest(
        [{"key": f"k{n}", "value": f"{n} " + "a long text " * 2_000} for n in range(300)], embed=False
    )
    assert max(len(each.lines) for each in contents(graph)) <= 4 << 20
    assert graph.history("k299")[0].value.startswith("299 a long")
