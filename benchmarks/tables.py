"""Made-up CSV files of any size: memories of twelve words, and five edges for each, drawn as in `graphs.generated`."""

import csv
from pathlib import Path

import numpy as np

from benchmarks import CACHE
from benchmarks.graphs import generated

_WORDS, _WORDS_EACH = 20_000, 12


def vocabulary() -> list[str]:
    """The commonest word is first."""
    random = np.random.default_rng(3)
    syllables = [first + second for first in "bdfgklmnprstvz" for second in "aeiou"]
    parts = random.choice(syllables, (3 * _WORDS, 3)).tolist()
    drawn = ("".join(word[: 2 + place % 2]) for place, word in enumerate(parts))
    return list(dict.fromkeys(drawn))[:_WORDS]


def csv_files(memories: int) -> list[Path]:
    """The memories, keyed `n0`, `n1` and so on, and then the edges. A word's frequency is one over its rank."""
    paths = [CACHE / f"memories-{memories}.csv", CACHE / f"edges-{memories}.csv"]
    if all(path.exists() for path in paths):
        return paths
    CACHE.mkdir(exist_ok=True)
    words, weights = np.array(vocabulary(), object), 1 / np.arange(1, _WORDS + 1)
    texts = np.random.default_rng(5).choice(words, (memories, _WORDS_EACH), p=weights / weights.sum())
    sample = generated(memories)
    edges = zip(
        sample.source.tolist(), sample.target.tolist(), sample.confidence.round(3).tolist(), strict=True
    )
    tables = [
        (["key", "value"], ((f"n{n}", " ".join(text)) for n, text in enumerate(texts))),
        (["source", "target", "confidence"], ((f"n{a}", f"n{b}", sure) for a, b, sure in edges)),
    ]
    for path, (header, rows) in zip(paths, tables, strict=True):
        with path.with_suffix(".partial").open("w", newline="") as file:
            writer = csv.writer(file, lineterminator="\n")
            writer.writerow(header)
            writer.writerows(rows)
        path.with_suffix(".partial").rename(path)
    return paths
