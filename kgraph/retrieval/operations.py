"""The graph's methods for finding memories."""

from kgraph.operation import Operations


class Retrieval(Operations):
    pass
