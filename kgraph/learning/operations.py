"""The graph's methods for lessons."""

from kgraph.operation import Operations


class Learning(Operations):
    pass
