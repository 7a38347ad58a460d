"""Lists that do not repeat themselves: within a store, and across stores."""

import re
from collections import Counter
from collections.abc import Callable, Hashable, Mapping, Sequence

from msgspec.structs import replace

from kgraph.model import Hit

#: Maximal marginal relevance weighs relevance by this, and likeness to what is already chosen by the rest.
LAMBDA = 0.7
#: Each hit already chosen from the same group costs the next this share of its score, up to `_MOST_SPREAD` hits.
SPREAD, _MOST_SPREAD = 0.02, 5
_WORD = re.compile(r"\w+")

#: How far the candidate at one place repeats each of the others, from 0 to 1.
Likeness = Callable[[int], Sequence[float]]


def diverse(
    scores: Sequence[float], likeness: Likeness, groups: Sequence[Hashable], limit: int
) -> list[tuple[int, float, float]]:
    """Choose candidates one by one. Gives each one's place, and its losses to repetition and to its group.

    What is left of the scores never rises along the list. A group of None is no group.
    """
    left, taken = list(range(len(scores))), Counter[Hashable]()
    repeated, chosen = [0.0] * len(scores), list[tuple[int, float, float]]()

    def losses(place: int) -> tuple[float, float]:
        crowd = 0 if groups[place] is None else min(taken[groups[place]], _MOST_SPREAD)
        size = abs(scores[place])
        return size * (1 - LAMBDA) / LAMBDA * repeated[place], size * SPREAD * crowd

    while left and len(chosen) < limit:
        place = max(left, key=lambda each: scores[each] - sum(losses(each)))
        chosen.append((place, *losses(place)))
        left.remove(place)
        taken[groups[place]] += 1
        repeated = list(map(max, repeated, likeness(place)))
    return chosen


def merge_hits(hits: Mapping[str, Sequence[Hit]], limit: int, *, diverse: bool = True) -> list[Hit]:
    """One list of several stores' hits, each naming its store. The first store wins ties.

    With `diverse`, a hit is left out if a better one from another store says the same.
    """
    named = [replace(hit, store=hit.store or store) for store, found in hits.items() for hit in found]
    merged: list[Hit] = []
    stores: dict[tuple[str, ...], str | None] = {}
    for hit in sorted(named, key=lambda hit: -hit.score):
        if (
            stores.setdefault(wording(hit.memory.value or hit.memory.key), hit.store) == hit.store
            or not diverse
        ):
            merged.append(hit)
    return merged[:limit]


def wording(text: str) -> tuple[str, ...]:
    """What two texts share if they differ only in letter case, spacing and punctuation."""
    return tuple(_WORD.findall(text.casefold())) or (text,)
