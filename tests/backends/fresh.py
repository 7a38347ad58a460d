"""Fresh graphs on the back end that KGRAPH_TEST_BACKEND names: kuzu (the default), ladybug or neo4j."""

import json
import os
import secrets
import tempfile
from contextlib import ExitStack, contextmanager
from functools import cache
from pathlib import Path

import kgraph

BACKEND = os.environ.get("KGRAPH_TEST_BACKEND") or "kuzu"
#: The settings of a server that the user has given, in place of one that the tests start.
GIVEN = {
    name: value
    for name in ("uri", "user", "password", "database")
    if (value := os.environ.get(f"KGRAPH_NEO4J_{name.upper()}"))
}
_DROPPED = 20_000
#: Closed when the tests end.
resources = ExitStack()


@cache
def own_server():
    from tests.backends.server import running

    return resources.enter_context(running())


def server_settings():
    return GIVEN if "uri" in GIVEN else own_server().settings


@cache
def _driver():
    import neo4j

    settings = server_settings()
    account = (settings.get("user", "neo4j"), settings["password"]) if "password" in settings else None
    return resources.enter_context(neo4j.GraphDatabase.driver(settings["uri"], auth=account))


def execute(statement, **parameters):
    """Run Cypher on the server directly, as a user of Neo4j Browser would."""
    return _driver().execute_query(statement, parameters, database_=server_settings().get("database"))


def ask(statement, **parameters):
    return [tuple(row) for row in execute(statement, **parameters).records]


def drop(name):
    labels = "KgraphMemory|KgraphOccurrence|KgraphChange|KgraphSubjects|KgraphEmbedding|KgraphState"
    statement = f"MATCH (n:{labels} {{graph: $name}}) WITH n LIMIT {_DROPPED} DETACH DELETE n RETURN count(*)"
    while ask(statement, name=name) == [(_DROPPED,)]:
        pass


@contextmanager
def neo4j_graph():
    """The settings of a graph in Neo4j under a name of its own. Only that graph is deleted afterwards."""
    settings = {**server_settings(), "graph": f"test-{secrets.token_hex(8)}"}
    try:
        yield settings
    finally:
        drop(settings["graph"])


def configure(folder, neo4j):
    Path(folder).mkdir(exist_ok=True)
    Path(folder, "config.yaml").write_text(json.dumps({"neo4j": neo4j}))
    return folder


@contextmanager
def open_graph(**options):
    """An empty graph that is gone afterwards. The options are those of `kgraph.open`."""
    with ExitStack() as stack:
        store = ":memory:"
        if BACKEND == "neo4j":
            settings = stack.enter_context(neo4j_graph())
            store = configure(stack.enter_context(tempfile.TemporaryDirectory()), settings)
        yield stack.enter_context(kgraph.open(store, **options))
