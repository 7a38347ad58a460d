"""A long table, read and loaded in pages, gives what the same rows give one by one."""

import csv
from contextlib import contextmanager

import msgspec
import pytest
from hypothesis import HealthCheck, given, settings
from hypothesis import strategies as st

import kgraph
from kgraph.ingest import page_loader, pages
from kgraph.store import draft
from tests.backends.fresh import open_graph
from tests.support import Clock, WordEmbedder

KEYS = st.sampled_from([*"abcdefghijkl", "7", "é", "parse_config", "ops:a"])
DATES = st.sampled_from(["2026-01-05", "2026-03-01T10:00", "24.12.2025", "2027-01-01", ""])
TEXTS = st.sampled_from(["plain", "see parse_config", "This was caused by [[b]].", "Total"])


def mostly(usual, odd):
    return st.sampled_from([*usual * 8, *odd])


MEMORY_COLUMNS = {
    "kind": mostly(["memory", "Decision", ""], ["entity", "nonsense"]),
    "tags": st.sampled_from(["x, y", ""]),
    "occurred_at": DATES,
    "namespace": st.sampled_from(["ops", ""]),
    "Status": st.sampled_from(["proposed", ""]),
    "caused_by": KEYS,
}
EDGE_COLUMNS = {
    "relation": mostly(["caused", "due to", "supports", "likes", "mentions"], ["supersedes", ""]),
    "confidence": mostly(["0.5", "80%", ""], ["7", "high"]),
    "weight": mostly(["0.25", ""], ["3"]),
    "decay": st.sampled_from(["0", "0.1", ""]),
    "last_reinforced": DATES,
    "valid_from": DATES,
    "valid_to": DATES,
    "evidence": st.sampled_from(["the log", "INC-2", ""]),
    "source_namespace": st.sampled_from(["ops", ""]),
    "rating": st.sampled_from(["4", "é", ""]),
}


@st.composite
def table(draw, needed, columns):
    names = draw(st.lists(st.sampled_from(sorted(columns)), unique=True, max_size=3))
    row = st.fixed_dictionaries(needed | {name: columns[name] for name in names})
    return draw(st.lists(row, min_size=4, max_size=14))


MEMORIES = table({"key": KEYS, "value": TEXTS}, MEMORY_COLUMNS)
EDGES = table({"source": KEYS, "target": KEYS}, EDGE_COLUMNS)


@contextmanager
def small_pages():
    with pytest.MonkeyPatch.context() as patch:
        patch.setattr(pages, "PAGE_ROWS", 3)
        patch.setattr(page_loader, "_REPEATS_AT_ONCE", 2)
        patch.setattr(draft, "DRAFT_FROM", 1)
        yield


def outcome(sources, **options):
    """Without ids, and without the line that first named an entity."""
    clock = Clock()
    with open_graph(clock=clock, embedder=WordEmbedder()) as graph:
        graph.link("a", "caused", "b", confidence=0.9)
        reports = []
        for source in sources:
            clock.advance(hours=1)
            try:
                report = msgspec.to_builtins(graph.ingest(source, skip_invalid=True, embed=False, **options))
            except kgraph.InvalidInput as error:
                report = str(error)
            reports.append(report)
        memories = {
            (each.namespace, each.key): msgspec.structs.replace(
                each, id="", source=each.version and each.source
            )
            for each in graph.memories()
        }
        edges = {
            (each.source_namespace, each.source_key, each.relation, each.target_namespace, each.target_key): (
                *(
                    each.confidence,
                    each.decay,
                    each.last_reinforced,
                    each.valid_from,
                    each.valid_to,
                    each.gaps,
                ),
                *(each.evidence, each.metadata.keys(), each.occurrence_count),
            )
            for each in graph.edges()
        }
        assert graph.verify().ok
        return reports, memories, edges


@settings(max_examples=60, suppress_health_check=[HealthCheck.function_scoped_fixture])
@given(MEMORIES, EDGES, EDGES, st.sampled_from([None, None, "ops"]), st.booleans())
def test_pages_give_what_rows_give(tmp_path, memories, edges, later, namespace, as_files):
    first, second = memories + edges, later
    if as_files:
        paths = [tmp_path / f"{n}.csv" for n in range(3)]
        for path, rows in zip(paths, (memories, edges, later), strict=True):
            with path.open("w", newline="") as file:
                csv.writer(file).writerows([rows[0], *(row.values() for row in rows)])
        first, second = paths[:2], paths[2]
    expected = outcome([first, first, second], namespace=namespace)
    with small_pages():
        assert outcome([first, first, second], namespace=namespace) == expected


def test_a_long_table_names_its_bad_rows_and_its_total(graph, tmp_path):
    lines = [f"n{n},n{n + 1},0.5" for n in range(30)]
    lines[17], lines[25] = "n17,n18,high", "n25,n26,2"
    (path := tmp_path / "edges.csv").write_text(
        "\n".join(["source,target,confidence", *lines, "Total,,15", ""])
    )
    with small_pages():
        with pytest.raises(kgraph.InvalidInput, match=r"(?s)line 19: confidence.*line 27: confidence"):
            graph.ingest(path)
        assert graph.memories() == []
        assert graph.ingest(path, skip_invalid=True).added == 28
    assert [notice.code for notice in graph.notices] == ["total-row"]
