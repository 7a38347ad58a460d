"""The graph's methods for witnesses and verification."""

from kgraph.operation import Operations


class Trust(Operations):
    pass
