"""Chooses the tests that a back end runs. What does not apply is deselected, never skipped."""

import pytest

from tests.backends import fresh

MARKERS = {
    "conformance": "runs on every back end, as a test that uses the `graph` fixture does",
    "embedded": "holds for Kùzu and Ladybug, but not for Neo4j",
    "kuzu": "runs only on the default back end, though it uses the `graph` fixture",
    "neo4j": "runs only on Neo4j",
    "own_server": "disturbs Neo4j or reads all its data, so it never runs on one given by KGRAPH_NEO4J_URI",
}


def pytest_configure(config):
    if fresh.BACKEND not in ("kuzu", "ladybug", "neo4j"):
        raise pytest.UsageError(f"KGRAPH_TEST_BACKEND must be kuzu, ladybug or neo4j, not {fresh.BACKEND!r}.")
    for name, meaning in MARKERS.items():
        config.addinivalue_line("markers", f"{name}: {meaning}")


def applies(item):
    marks = {mark.name for mark in item.iter_markers()}
    if "own_server" in marks and fresh.BACKEND == "neo4j" and "uri" in fresh.GIVEN:
        return False
    if "neo4j" in marks:
        return fresh.BACKEND == "neo4j"
    if fresh.BACKEND == "kuzu":
        return True
    if "kuzu" in marks or ("embedded" in marks and fresh.BACKEND == "neo4j"):
        return False
    return "graph" in item.fixturenames or bool(marks & {"conformance", "embedded"})


def pytest_collection_modifyitems(config, items):
    config.hook.pytest_deselected(items=[item for item in items if not applies(item)])
    items[:] = filter(applies, items)


@pytest.fixture(scope="session", autouse=True)
def backend(private_home):
    with fresh.resources, pytest.MonkeyPatch.context() as patch:
        if fresh.BACKEND == "ladybug":
            patch.setenv("KGRAPH_BACKEND", "ladybug")
        yield fresh.BACKEND
