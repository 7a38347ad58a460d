"""Whatever is typed as a setting, a question or a GraphQL query, there is a result or a clear error."""

import json
from contextlib import suppress

import pytest
from hypothesis import given, settings

import kgraph
from kgraph import config
from kgraph.index.pieces import PIECE_CHARACTERS, _cut
from kgraph.retrieval.quoting import excerpt
from tests.fuzzing import altered, jumbled, pumped, spliced
from tests.support import WordEmbedder

SETTINGS = {
    "backend": "kuzu",
    "idle_timeout": 5,
    "consolidate_daily": "no",
    "neo4j": {"user": "a", "graph": "b"},
    "memory": {"backend": "composite", "composite": {"routes": {"/a/": "durable"}}},
}
YAML = [
    *(each.encode() for each in ": \n\t-?[]{}&*!|>'\"#"),
    b"\xff",
    b"\0",
    b"&a [*a]",
    b"\\UFFFFFFFF",
    b"? [a]\n: b",
]
WORDS = [
    *" \n.-/\\:_#'\"?\0é日",
    "a",
    "Ab",
    "7",
    "2026",
    "last ",
    "in ",
    "May ",
    "week ",
    "999 years ago ",
    "pool",
]
GRAPHQL = [
    *'{}()[]:$@!,"\n',
    "...",
    "... on Memory",
    "fragment F on Query",
    "...F",
    "query",
    "mutation",
    "null",
]
GRAPHQL += [
    "@skip(if: true)",
    "@defer",
    "@stream",
    "__typename",
    "1e999",
    "-1",
    "subscription",
    "type T {a: Int}",
]
QUERY = b"""query Q($ref: String = "outage") { get(ref: $ref) { key tags
  edges(first: 2) { nodes { strength(at: "2026-01-01") source { key } } } } why(ref: "outage", depth: 2) { score } }"""


@pytest.fixture(scope="module")
def small():
    with kgraph.open(":memory:", embedder=WordEmbedder()) as graph:
        graph.store("outage", "The pool ran dry in May", caused_by="deploy")
        yield graph


@settings(max_examples=200)
@given(
    altered(SETTINGS).map(lambda tree: json.dumps(tree).encode())
    | spliced(json.dumps(SETTINGS, indent=1).encode(), YAML)
)
def test_any_settings_file(tmp_path_factory, content):
    folder = tmp_path_factory.getbasetemp() / "settings"
    folder.mkdir(exist_ok=True)
    (folder / config.FILE_NAME).write_bytes(content)
    with suppress(kgraph.InvalidInput):
        assert config.load(folder, {}).engine in ("kuzu", "ladybug", "neo4j")


@given((jumbled(WORDS) | pumped(WORDS, 3_000)).filter(str.strip))
def test_any_question(small, question):
    found = [*small.search(question, smart=True), *small.recall(question)]
    assert {hit.memory.key for hit in found} <= {"outage", "deploy"}
    assert small.context_details(question, budget=100).tokens <= 100


@given(pumped(WORDS, 4_000))
def test_any_long_text_is_cut_without_loss(text):
    pieces = _cut(text)
    assert "".join("".join(pieces).split()) == "".join(text.split())
    assert all(len(piece) <= 1.25 * PIECE_CHARACTERS for piece in pieces)
    assert len(excerpt(text, ["pool", "7"], 300)) <= 300


@settings(max_examples=300)
@given(spliced(QUERY, [each.encode() for each in GRAPHQL]).map(bytes.decode) | jumbled(GRAPHQL))
def test_any_graphql_document(small, query):
    response = small.graphql(query)
    assert response["data"] is not None or response["errors"]
    assert not [
        each for each in response.get("errors", ()) if each["extensions"]["code"] == kgraph.Error.code
    ]
