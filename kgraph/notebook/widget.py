"""Opening the explorer in a notebook."""

from typing import Any

from kgraph.errors import NotFound
from kgraph.graph import Graph
from kgraph.model import Ref
from kgraph.notebook.extra import require


def explore(graph: Graph, ref_or_query: Ref | None) -> Any:
    require("anywidget", "explore()")
    from kgraph.notebook.explorer import Explorer

    try:
        return Explorer(graph, graph.neighbourhood(ref_or_query))
    except NotFound:
        if not isinstance(ref_or_query, str) or not (hits := graph.search(ref_or_query, limit=1)):
            raise
    return Explorer(graph, graph.neighbourhood(hits[0].memory), query=ref_or_query)
