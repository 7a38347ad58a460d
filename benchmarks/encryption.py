"""Opening an encrypted store: `python -m benchmarks.encryption`.

The store has 10,000 memories with the texts and vectors of `benchmarks.vectors`, and an edge for each. Each figure is
the median of three whole commands that find no owner running, beside the same store before it was encrypted.
"""

import os
import tempfile
from functools import partial
from statistics import median

import kgraph
from benchmarks.corpora import CachedModel
from benchmarks.measuring import KGRAPH, print_table, run, seconds
from benchmarks.vectors import bred

SIZE = 10_000
COMMANDS = {
    "`memory retrieve`": ("memory", "retrieve", "--key", "k7"),
    "`why`": ("why", "k7"),
    "`memory search`, loading the model too": ("memory", "search", "--query", "what did they paint?"),
}


def _starts(folder: str) -> list[float]:
    command = partial(run, KGRAPH, "--store", folder)

    def once(words: tuple[str, ...]) -> float:
        command("stop")
        return seconds(command, *words)

    times = [median(once(words) for _ in range(3)) for words in COMMANDS.values()]
    command("stop")
    return times


def main() -> None:
    values, vectors = bred(CachedModel())
    with tempfile.TemporaryDirectory() as folder:
        with kgraph.open(folder) as graph:
            graph.ingest({"key": f"k{n}", "value": values[n], "embedding": vectors[n]} for n in range(SIZE))
            graph.ingest({"source": f"k{n}", "target": f"k{n + 1}"} for n in range(SIZE - 1))
            graph.wait_until_indexed()
        plain = _starts(folder)
        os.environ.update(KGRAPH_ENCRYPT_AT_REST="1", KGRAPH_ENCRYPTION_KEY=os.urandom(32).hex())
        kgraph.open(folder).close()
        encrypted = _starts(folder)
    rows = [
        [name, f"{after:.1f} s", f"{before:.1f} s", f"{after / before:.1f}", "5 s"]
        for name, before, after in zip(COMMANDS, plain, encrypted, strict=True)
    ]
    print_table(["First answer, 10,000 memories", "Encrypted", "Plain", "Ratio", "Target"], rows)


if __name__ == "__main__":
    main()
