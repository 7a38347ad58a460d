from kgraph.memories.entities import NAMED_IN_TEXT
from tests.support import ROOT

EXAMPLES = ROOT / "ingest"


def edges(graph):
    """The edges that were not extracted from text, by the keys of their ends."""
    keys = {memory.id: memory.key for memory in [*graph.memories(), *graph.memories(kind="entity")]}
    return {
        (keys[edge.source], edge.relation, keys[edge.target]): edge
        for edge in graph.edges()
        if edge.evidence != NAMED_IN_TEXT
    }


def values(graph, **filters):
    return {memory.key: memory.value for memory in graph.memories(**filters)}


def position(graph):
    """The number of the journal's last change."""
    return graph._connection.service.store.acknowledged
