import pytest

from tests.api.serving import served


@pytest.fixture
def ask(graph):
    """The data of a request that has to succeed."""

    def run(query, **variables):
        response = graph.graphql(query, variables)
        assert "errors" not in response, response["errors"]
        return response["data"]

    return run


@pytest.fixture
def refusal(graph):
    """The code and the message of a request's first error."""

    def run(query, **variables):
        error = graph.graphql(query, variables)["errors"][0]
        return error["extensions"]["code"], error["message"]

    return run


@pytest.fixture
def incident(graph):
    graph.store("deploy", "Deployed the order history page")
    graph.store("pool", "Connections ran out", caused_by="deploy")
    graph.store("outage", "Customers could not pay")
    graph.link("pool", "caused", "outage", confidence=0.9, decay=0.01)
    return graph


@pytest.fixture
def service(graph, tmp_path):
    with served(graph, tmp_path, origins=["http://app.test:3000"]) as running:
        yield running
