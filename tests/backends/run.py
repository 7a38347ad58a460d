"""Run the conformance suite on another back end: `python -m tests.backends.run [neo4j|ladybug] [pytest's arguments]`.

For Neo4j, the default, a server is started and stopped, unless KGRAPH_NEO4J_URI names one. There each test works in
a graph of its own name, and deletes only that.
"""

import os
import sys

import pytest

#: What runs unless paths are given. The other tests of a graph are about readers and doors, which know no back end.
SUITE = """
tests/algorithms tests/api tests/backends tests/index tests/ingest/test_loader.py tests/lifecycle tests/memories
tests/retrieval tests/store tests/trust tests/test_crossed.py
"""

if __name__ == "__main__":
    arguments = sys.argv[1:]
    os.environ["KGRAPH_TEST_BACKEND"] = (
        arguments.pop(0) if arguments[:1] in (["neo4j"], ["ladybug"]) else "neo4j"
    )
    sys.exit(pytest.main(["-o", f"testpaths={SUITE}", *arguments]))
