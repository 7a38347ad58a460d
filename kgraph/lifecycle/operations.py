"""The graph's methods for patterns, feedback and upkeep."""

from kgraph.operation import Operations


class Lifecycle(Operations):
    pass
