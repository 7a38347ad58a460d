"""Putting the pages of a long table into a transaction, with a few of them in memory at a time.

Most rows of edges make one that is new or repeat one that is stored, and no other row names it. Those are settled a
column at a time. Every other row goes to the `RowLoader`, together with all the rows that name the same memory or edge.
"""

import contextlib
from collections import Counter, defaultdict
from collections.abc import Callable, Iterator, Sequence
from itertools import chain, compress, count, repeat
from typing import Any

import numpy as np
from numpy.typing import NDArray

from kgraph import calls
from kgraph.errors import InvalidInput
from kgraph.index.columns import Columns as Arrays
from kgraph.index.columns import Mask
from kgraph.ingest import pages
from kgraph.ingest.edge_loader import says_nothing_new
from kgraph.ingest.pages import Columns, Row
from kgraph.ingest.placing import BAD_ROW
from kgraph.ingest.records import EdgeRow, MemoryRow, Name, Page
from kgraph.ingest.row_loader import RowLoader
from kgraph.memories import links
from kgraph.model import Edge, Memory, edge_id, number
from kgraph.store.transaction import Transaction

#: A hash for each row of what it names. Rows that share one by chance only take the slower way.
Codes = NDArray[np.uint64]
#: About how many rows that repeat others are held at once.
_REPEATS_AT_ONCE = 100_000
#: Beyond this many stored edges for each row, looking each row up is quicker than reading all their ends.
_STORED_PER_ROW = 100
#: The place of an end that is no memory.
_UNKNOWN = 0
#: In the place of a stored edge's number: there is no such edge, or it has to be looked up.
_NONE, _UNSURE = 0, -1
_CHECKED = ("confidence", "decay", "last_reinforced", "valid_from", "valid_to", "evidence", "metadata")


def _is_repeated(codes: Codes) -> Mask:
    ordered = np.sort(codes)
    return np.isin(codes, ordered[1:][ordered[1:] == ordered[:-1]])


def _by_page(table: Sequence[Page], array: NDArray[Any]) -> list[NDArray[Any]]:
    return np.split(array, np.cumsum([page.rows for page in table])[:-1])


def _groups(
    kind: type[Row], table: Sequence[Page], codes: Codes, wanted: Mask
) -> Iterator[tuple[list[Row], NDArray[np.intp]]]:
    """The wanted rows and their places in the table, in groups that have all the rows of each of their codes."""

    def chosen(mask: Mask) -> Iterator[tuple[list[Row], NDArray[np.intp]]]:
        start = 0
        for page, part in zip(table, _by_page(table, mask), strict=True):
            if part.any():
                places = np.flatnonzero(part)
                yield pages.as_rows(kind, pages.read(page), places.tolist()), places + start
            start += page.rows

    repeated = _is_repeated(codes) & wanted
    yield from chosen(wanted & ~repeated)
    parts = -(-int(repeated.sum()) // _REPEATS_AT_ONCE)
    for part in range(parts):
        mask = repeated & (codes % np.uint64(parts) == part)
        yield [row for rows, _ in chosen(mask) for row in rows], np.flatnonzero(mask)


def _edge_codes(sources: NDArray[np.int64], targets: NDArray[np.int64], relations: Any) -> Codes:
    mixed = sources.astype(np.uint64) * np.uint64(0x9E3779B97F4A7C15)
    mixed = (mixed ^ (mixed >> np.uint64(32)) ^ targets.astype(np.uint64)) * np.uint64(0xC2B2AE3D27D4EB4F)
    return np.asarray(mixed ^ (mixed >> np.uint64(29)) ^ np.asarray(relations, np.int64).astype(np.uint64))


class PageLoader:
    """`spill` lets go of what has been placed so far, after it has put the new edges that it is given."""

    def __init__(self, tx: Transaction, loader: RowLoader, spill: Callable[[Sequence[Edge]], None]) -> None:
        self._tx, self._loader, self._spill = tx, loader, spill
        #: Each name or bare key at an end of an edge, with the place of its memory in `_ids` and `_ends`.
        self._places: dict[Name | str, int] = {}
        self._ids = [""]
        self._ends = Arrays.of({"number": "i8", "as_cause": "i8", "latest_cause": "i8"})
        self._ends.extend(1)
        self._done = 0

    def run(self) -> None:
        batch = self._loader.batch
        if table := batch.memory_pages:
            keys = chain.from_iterable(pages.values(batch, MemoryRow, "key"))
            codes = np.fromiter(map(hash, keys), np.int64).astype(np.uint64)
            for rows, _ in _groups(MemoryRow, table, codes, np.ones(len(codes), bool)):
                self._loader.place_memories(rows)
                self._advance(len(rows))
        if batch.edge_pages:
            self._place_edges(batch.edge_pages)

    def _advance(self, rows: int, new: Sequence[Edge] = ()) -> None:
        self._spill(new)
        self._done += rows
        calls.progress("Loading", self._done, self._loader.batch.rows)

    def _place_edges(self, table: Sequence[Page]) -> None:
        ends = []
        for done, page in enumerate(table, 1):
            ends.append(self._resolve(pages.read(page)))
            calls.progress("Finding the ends of edges", done, len(table))
        self._places.clear()
        sources, targets, codes = map(np.concatenate, zip(*ends, strict=True))
        ends.clear()
        stored = self._stored_edges(codes)
        is_plain = (sources != _UNKNOWN) & (targets != _UNKNOWN) & ~_is_repeated(codes)
        is_plain &= self._ends["number"][sources] != self._ends["number"][targets]
        is_old, is_new = is_plain & (stored > 0), is_plain & (stored == _NONE)

        def chosen(*wholes: NDArray[Any]) -> Iterator[tuple[Any, ...]]:
            """The pages that the first array chooses from, each with its part of these and of the ends."""
            parts = zip(*(_by_page(table, each) for each in (*wholes, sources, targets)), strict=True)
            return (
                (pages.read(page), *part) for page, part in zip(table, parts, strict=True) if part[0].any()
            )

        for arrays in chosen(is_old, stored):
            self._advance(self._count_unchanged(*arrays))
        with self._tx.adding_edges(int(is_new.sum())):
            for arrays in chosen(is_new):
                new = self._new_edges(*arrays)
                self._advance(len(new), new)
        for rows, places in _groups(EdgeRow, table, codes, ~(is_old | is_new)):
            known = self._tx.catalog.by_id(Edge, [edge_id(n) for n in stored[places].tolist() if n > 0])
            self._loader.edge_loader.place(rows, known.values())
            self._advance(len(rows))

    # The ends of edges

    def _remember(self, found: dict[Name | str, Memory]) -> None:
        start, memories = self._ends.extend(len(found)), found.values()
        self._places.update(zip(found, count(start)))
        self._ids += [memory.id for memory in memories]
        self._ends["number"][start:] = [number(memory.id) for memory in memories]
        self._ends["as_cause"][start:] = list(map(links.time_as_cause, memories))
        self._ends["latest_cause"][start:] = list(map(links.latest_cause, memories))

    def _look_up(self, names: Sequence[Name | str]) -> None:
        spelled = {name: (None, name) if isinstance(name, str) else name for name in names}
        self._tx.expect(key for _, key in spelled.values())
        found = {}
        for name, spelling in spelled.items():
            with contextlib.suppress(*BAD_ROW):  # Its rows are refused when their turn comes.
                if memory := self._loader.ends.find(spelling, "source"):
                    found[name] = memory
        self._remember(found)

    def _resolve(self, columns: Columns) -> tuple[NDArray[np.int32], NDArray[np.int32], Codes]:
        """The places of each row's source and target as they are stored, and its code. Missing entities are made."""
        sources, targets = _names(columns, "source"), _names(columns, "target")
        names = [*sources, *targets]
        places = self._places_of(names)
        if len(missing := np.flatnonzero(places == _UNKNOWN)):
            unknown = [names[place] for place in missing.tolist()]
            self._look_up(list(dict.fromkeys(unknown)))
            if not all(map(self._places.__contains__, unknown)):
                self._make_entities(columns, sources, targets)
            self._spill(())
            places[missing] = self._places_of(unknown)
        starts, ends = np.split(places, 2)
        meanings, chosen = self._meanings(columns)
        is_reversed = np.array([reverse for _, reverse in meanings])[chosen]
        starts, ends = np.where(is_reversed, ends, starts), np.where(is_reversed, starts, ends)
        numbers, relations = self._ends["number"], np.array([hash(relation) for relation, _ in meanings])
        return starts, ends, _edge_codes(numbers[starts], numbers[ends], relations[chosen])

    def _places_of(self, names: Sequence[Name | str]) -> NDArray[np.int32]:
        return np.fromiter(map(self._places.get, names, repeat(_UNKNOWN)), np.int32, len(names))

    def _make_entities(
        self, columns: Columns, sources: Sequence[Name | str], targets: Sequence[Name | str]
    ) -> None:
        known, made = self._places, dict[Name | str, Memory]()
        for place, names in enumerate(zip(sources, targets, strict=True)):
            if all(name in known or name in made for name in names):
                continue
            with contextlib.suppress(*BAD_ROW):
                ends = self._loader.edge_loader.ends_of(*pages.as_rows(EdgeRow, columns, [place]))
                if not isinstance(ends, str):
                    made |= {name: end for name, end in zip(names, ends, strict=True) if name not in known}
        self._remember(made)

    def _meanings(self, columns: Columns) -> tuple[list[tuple[str, bool]], list[int]]:
        """What the page's relations mean, and the place of each row's among those. A refused one has no name."""
        relations = columns.get("relation") or ["caused"] * len(columns["source"])
        places = dict(zip(dict.fromkeys(relations), count()))
        meanings = [("", False)] * len(places)
        for relation, place in places.items():
            with contextlib.suppress(InvalidInput):
                meanings[place] = self._tx.store.relations.read(relation)
        return meanings, list(map(places.__getitem__, relations))

    # Edges

    def _stored_edges(self, codes: Codes) -> NDArray[np.int64]:
        """For each code, the number of the edge that has it."""
        tx = self._tx
        if tx.catalog.total(Edge) > _STORED_PER_ROW * len(codes):
            return np.full(len(codes), _UNSURE)
        order, found = codes.argsort(), np.full(len(codes), _NONE)
        ordered = codes[order]
        for name, ends in chain(tx.catalog.edge_ends(), _pending_edges(tx)):
            numbers, sources, targets = np.array(ends, np.int64)
            relation, reverse = tx.store.relations.read(name)
            theirs = _edge_codes(*((targets, sources) if reverse else (sources, targets)), hash(relation))
            places = ordered.searchsorted(theirs)
            is_named = ordered.take(places, mode="clip") == theirs
            found[order[places[is_named]]] = numbers[is_named]
        return found

    def _count_unchanged(
        self,
        columns: Columns,
        chosen: Mask,
        stored: NDArray[np.int64],
        sources: NDArray[np.int32],
        targets: NDArray[np.int32],
    ) -> int:
        """Takes out of `chosen` the rows that say anything new of their stored edges."""
        places, ids = np.flatnonzero(chosen).tolist(), list(map(edge_id, stored[chosen].tolist()))
        edges, relations = self._tx.catalog.by_id(Edge, ids), []
        meanings, meant = self._meanings(columns)
        rows = pages.as_rows(EdgeRow, columns, places)
        for place, row, edge in zip(places, rows, map(edges.__getitem__, ids), strict=True):
            name = self._ids[sources[place]], meanings[meant[place]][0], self._ids[targets[place]]
            if name == (edge.source, edge.relation, edge.target) and says_nothing_new(row, edge):
                relations.append(edge.relation)
            else:
                chosen[place] = False
        self._count("unchanged", relations, sources[chosen], targets[chosen])
        return len(relations)

    def _new_edges(
        self, columns: Columns, chosen: Mask, sources: NDArray[np.int32], targets: NDArray[np.int32]
    ) -> list[Edge]:
        """Takes out of `chosen` the rows that are refused, or are more than a plain edge."""
        tx, table = self._tx, self._tx.store.relations
        meanings, places = self._meanings(columns)
        relations = [meanings[place][0] for place in places]
        given = {name: _checked(columns[name], name, chosen) for name in _CHECKED if name in columns}
        if {"", "supersedes"}.intersection(relations):
            chosen &= [each not in ("", "supersedes") for each in relations]
        if "gaps" in columns:
            chosen &= [each is None for each in columns["gaps"]]
        if (
            "last_reinforced" in given
        ):  # A later one could pass for the import's own time, and so needs an occurrence.
            chosen &= [each is None or each < tx.now for each in given["last_reinforced"]]
        if "valid_from" in given and "valid_to" in given:
            periods = zip(given["valid_from"], given["valid_to"], strict=True)
            chosen &= [not (start and end) or start < end for start, end in periods]
        kept = chosen.tolist()
        relations, sources, targets = list(compress(relations, kept)), sources[chosen], targets[chosen]
        self._count("added", relations, sources, targets)
        decays = {relation: table.decay(relation) for relation in set(relations)}
        rows = zip(
            tx.new_ids(Edge, len(relations)),
            map(self._ids.__getitem__, sources.tolist()),
            relations,
            map(self._ids.__getitem__, targets.tolist()),
            *(compress(given[name], kept) if name in given else repeat(None) for name in _CHECKED),
            strict=False,
        )
        return [
            Edge(
                id=identity,
                source=source,
                relation=relation,
                target=target,
                confidence=1.0 if sure is None else sure,
                decay=decays[relation] if decay is None else decay,
                last_reinforced=reinforced or tx.now,
                valid_from=start,
                valid_to=end,
                evidence=evidence,
                metadata=metadata or {},
            )
            for identity, source, relation, target, sure, decay, reinforced, start, end, evidence, metadata in rows
        ]

    def _count(
        self, outcome: str, relations: list[str], sources: NDArray[np.int32], targets: NDArray[np.int32]
    ) -> None:
        loader, ends = self._loader, self._ends
        loader.edges[outcome] += len(relations)
        sides = {relation: self._tx.store.relations.cause(relation) for relation in set(relations)}
        for side, causes, effects in (("source", sources, targets), ("target", targets, sources)):
            is_late = ends["as_cause"][causes] > ends["latest_cause"][effects]
            loader.edge_loader.late_causes += sum(
                sides[relations[place]] == side for place in np.flatnonzero(is_late).tolist()
            )
        for relation, edges in Counter(relations).items():
            loader.edge_loader.count_unfollowed(relation, edges)


def _pending_edges(tx: Transaction) -> Iterator[tuple[str, list[Sequence[int]]]]:
    """Like `Catalog.edge_ends`, for the edges that the transaction has put or deleted."""
    by_relation: defaultdict[str, list[tuple[int, int, int]]] = defaultdict(list)
    for change in tx.changes:
        if isinstance(edge := change.record, Edge):
            by_relation[edge.relation].append((_UNSURE, number(edge.source), number(edge.target)))
    for relation, rows in by_relation.items():
        yield relation, list(zip(*rows, strict=True))


def _names(columns: Columns, end: str) -> Sequence[Name | str]:
    if spaces := columns.get(f"{end}_namespace"):
        return [
            key if space is None else (space, key) for space, key in zip(spaces, columns[end], strict=True)
        ]
    return columns[end]


def _checked(column: Sequence[Any], field: str, chosen: Mask) -> list[Any]:
    """The values as `link` would store them. The rows of those that it refuses are taken out of `chosen`."""
    check, values = links.CHECKS[field], []
    for value in column:
        try:
            values.append(None if value is None else check(value, field))
        except InvalidInput:
            chosen[len(values)] = False
            values.append(None)
    return values
