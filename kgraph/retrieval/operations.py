"""The graph's methods for finding memories."""

from kgraph.operation import Operations, operation
from kgraph.retrieval import search as _search


class Retrieval(Operations):
    search = operation(_search.search)
    wait_until_indexed = operation(_search.wait_until_indexed)
