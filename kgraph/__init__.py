"""kgraph: a memory for AI agents that knows why."""

__version__ = "0.1.0"
