"""The graph's methods for the MemoryFlow audit."""

from kgraph.operation import Operations


class Auditing(Operations):
    pass
