"""The graph's methods for causal reasoning."""

from kgraph.operation import Operations


class Reasoning(Operations):
    pass
