from contextlib import ExitStack

import pytest

import kgraph
from tests.backends import fresh
from tests.support import WordEmbedder


@pytest.fixture
def neo4j():
    """The settings of an empty graph in Neo4j."""
    with fresh.neo4j_graph() as settings:
        yield settings


@pytest.fixture
def serve(neo4j, tmp_path):
    """Opens a folder of that name on the graph, as another server would. Settings can be overridden."""
    with ExitStack() as stack:

        def serve(name, embedder=None, **settings):
            folder = fresh.configure(tmp_path / name, neo4j | settings)
            return stack.enter_context(kgraph.open(folder, embedder=embedder or WordEmbedder()))

        yield serve
