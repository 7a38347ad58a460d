"""What `context` is made of."""

from kgraph.algorithms.records import Chain
from kgraph.model import Memory, Record


class ContextItem(Record, kw_only=True, frozen=True):
    """A memory that bears on a task, with what led to it and what mended it.

    Attributes:
        memory: The memory.
        score: Its search score.
        excerpt: What the prompt quotes of its value: all of it, unless it is long.
        store: Which store it came from, where several were asked.
        supersedes: The keys of the memories that it superseded.
        causes: Its strongest causal chains, each from a cause to the memory. Superseded nodes have no value.
        fixes: Chains of one edge, from the memory or one of those causes to what fixed or reverted it.
    """

    memory: Memory
    score: float
    excerpt: str
    store: str | None = None
    supersedes: list[str]
    causes: list[Chain]
    fixes: list[Chain]


class Context(Record, kw_only=True, frozen=True):
    """The block for a prompt, and its parts.

    Attributes:
        text: The block as Markdown; empty if nothing is relevant or nothing fits.
        tokens: A cautious count of its tokens.
        budget: The most tokens that it was allowed.
        items: What it shows, best first.
        left_out: How many relevant memories, chains and fixes did not fit.
    """

    text: str
    tokens: int
    budget: int
    items: list[ContextItem]
    left_out: int = 0

    def to_mermaid(self) -> str:
        """Its causes and fixes as one Mermaid flowchart."""
        from kgraph.algorithms.mermaid import mermaid

        return mermaid(chain for item in self.items for chain in (*item.causes, *item.fixes))
