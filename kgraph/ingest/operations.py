"""The graph's methods for importing."""

from kgraph.operation import Operations


class Ingestion(Operations):
    pass
