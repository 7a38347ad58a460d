"""How well and how fast search finds what was asked for: `python -m benchmarks.retrieval [model]`.

locomo has one store for each conversation and one memory for each turn, with its session and that session's date.
Category 5 is left out, as are questions whose evidence is empty or names a turn that does not exist. gitbugs has one
memory for each report (summary and 1,000 characters of description); the question is the summary of a report with a
duplicate, and the report itself is dropped from the results. The figure is the mean share of a question's evidence in
the top 10. The ranking's weights were chosen on these same questions, at round values on a broad plateau.

Questions about time are locomo's own temporal category, and apart from those, the questions that name a month or a
year. The clock stands on the day after each conversation ends, so that recency takes effect.

The prompts for `context` are made up and model-labelled, and the bar of relevance was set with them in view.

Times are medians over distinct questions, each beside a bare embedding of the same question by the same model. The
first run embeds the data sets, which takes about six minutes; later runs read benchmarks/.cache. Given a built-in
model, such as all-MiniLM-L6-v2-int8, it measures only what that finds.
"""

import re
import sys
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from datetime import UTC, datetime, timedelta
from statistics import mean, median
from typing import Any

import kgraph
from benchmarks.corpora import CachedModel, Corpus, Question, gitbugs, locomo, notes, real_model
from benchmarks.measuring import print_table, seconds
from kgraph.graph import Graph

WAYS: dict[str, dict[str, Any]] = {
    "BM25 alone": {"type": "keyword"},
    "Vectors alone": {"type": "semantic"},
    "Graph off": {"expand": False},
    "Default": {},
    "Smart": {"smart": True},
}
_TEMPORAL = 2
_NAMES_DATE = re.compile(
    r"\b(20\d\d|January|February|March|April|May|June|July|August|September|October|November|December)\b"
)


@contextmanager
def loaded(corpus: Corpus, model: CachedModel) -> Iterator[Graph]:
    now = corpus.memories[-1].get("occurred_at", datetime.now(UTC)) + timedelta(days=1)
    with kgraph.open(":memory:", embedder=model, clock=lambda: now) as graph:
        graph.ingest(corpus.memories)
        graph.wait_until_indexed()
        yield graph


def share_found(graph: Graph, question: Question, options: dict[str, Any]) -> float:
    hits = graph.search(question.text, limit=10 + bool(question.own), **options)
    keys = [hit.memory.key for hit in hits if hit.memory.key != question.own][:10]
    return len(question.evidence.intersection(keys)) / len(question.evidence)


def quality(model: CachedModel) -> None:
    results: dict[str, list[tuple[Question, list[float]]]] = {"locomo": [], "gitbugs": []}
    corpus, unrelated = notes()
    silence = []
    for name, corpora in (("locomo", locomo()), ("gitbugs", gitbugs())):
        for place, each in enumerate(corpora):
            with loaded(each, model) as graph:
                results[name] += [
                    (q, [share_found(graph, q, way) for way in WAYS.values()]) for q in each.questions
                ]
                if place == 0:
                    silence.append(_context_row(graph, name, each, unrelated))
    with loaded(corpus, model) as graph:
        silence.append(_context_row(graph, "notes", corpus, unrelated))
    talk = results["locomo"]
    groups = [
        ("locomo", talk, "default 0.77; smart within 0.02"),
        ("gitbugs", results["gitbugs"], "default 0.80; smart within 0.02"),
        ("locomo, temporal", [row for row in talk if row[0].category == _TEMPORAL], "smart above default"),
        (
            "locomo, naming a date",
            [row for row in talk if _NAMES_DATE.search(row[0].text)],
            "smart above default",
        ),
    ]
    rows = [
        [
            f"{name} ({len(found)})",
            *(f"{mean(way):.3f}" for way in zip(*(row for _, row in found), strict=True)),
            target,
        ]
        for name, found, target in groups
    ]
    print_table(["Evidence in the top 10", *WAYS, "Target"], rows)
    print_table(
        ["Context", "Related prompts that get their evidence", "Unrelated that get nothing", "Target"],
        silence,
    )


def _context_row(graph: Graph, name: str, corpus: Corpus, unrelated: Sequence[str]) -> list[str]:
    def served(question: Question) -> bool:
        items = graph.context_details(question.text, budget=2_000).items
        return any(item.memory.key in question.evidence for item in items)

    related, quiet = mean(map(served, corpus.questions)), mean(not graph.context(text) for text in unrelated)
    return [
        f"{name} ({len(corpus.memories):,} memories)",
        f"{related:.0%}",
        f"{quiet:.0%}",
        "95% get nothing",
    ]


def embedding_and_search(graph: Graph, questions: Sequence[str]) -> tuple[float, float]:
    """The seconds to embed a query, and those of a whole search."""
    model = real_model()
    graph.search("warm")
    pairs = [(seconds(model.embed, [text]), seconds(graph.search, text)) for text in dict.fromkeys(questions)]
    bare, whole = (median(times) for times in zip(*pairs, strict=True))
    return bare, whole


def against_embedding(graph: Graph, questions: Sequence[str], name: str, target: str) -> list[str]:
    """A table row: the time of a whole search, as a multiple of the time to embed its query."""
    bare, whole = embedding_and_search(graph, questions)
    return [
        name,
        f"{whole * 1e3:.1f} ms, {whole / bare:.2f} times an embedding ({bare * 1e3:.1f} ms)",
        target,
    ]


def speed(model: CachedModel) -> None:
    talks = list(locomo())
    memories = [
        {**memory, "key": f"{n}/{memory['key']}", "session": f"{n}/{memory['session']}"}
        for n, talk in enumerate(talks)
        for memory in talk.memories
    ]
    memories += [
        {**each, "namespace": "patterns"} for each in next(gitbugs()).memories[: 3_000 - len(memories)]
    ]
    vectors = model.embed([memory["value"] for memory in memories])
    with kgraph.open(":memory:") as graph:
        graph.ingest(
            {**memory, "embedding": vector} for memory, vector in zip(memories, vectors, strict=True)
        )
        questions = [question.text for talk in talks for question in talk.questions][::3]
        rows = [against_embedding(graph, questions, "Search at 3,000 memories", "at most 2 times")]
        again = [
            seconds(lambda: graph.search("upgrade a dependency", namespace="patterns")) for _ in range(200)
        ]
        rows.append(["Repeated search of patterns", f"{median(again) * 1e3:.2f} ms", "under 1 ms"])
    print_table(["Speed", "Measured", "Target"], rows)


if __name__ == "__main__":
    cached = CachedModel(*sys.argv[1:])
    quality(cached)
    if not sys.argv[1:]:
        speed(cached)
