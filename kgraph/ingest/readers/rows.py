"""Rows with named columns, from whatever kind of table, as memories and edges."""

import itertools
import operator
from collections import Counter
from collections.abc import Iterable, Iterator, Mapping, Sequence
from typing import Any

from kgraph import calls, relations
from kgraph.errors import InvalidInput
from kgraph.ingest import pages
from kgraph.ingest.readers import cells, columns, dates, plain_pages, trackers
from kgraph.ingest.readers.cells import is_filled
from kgraph.ingest.readers.columns import Header, Reading, Unclear
from kgraph.ingest.readers.layout import EDGE_FIELDS, FIELDS, MEMORY_FIELDS, NEEDED, Layout
from kgraph.ingest.readers.usage import Usage
from kgraph.ingest.records import Batch, EdgeRow, MemoryRow, Name, Place
from kgraph.model import Edge, Memory

Row = Mapping[Any, Any]
#: What a store works out for itself. A row that came out of one has these, and they are not its metadata.
_DERIVED = {*Memory.__struct_fields__, *Edge.__struct_fields__, "source_key", "target_key"} - FIELDS
MOST_ROWS = 20_000_000
#: So many rows at the top show what a column holds.
SAMPLE = 100
_HEADERS_KEPT = 1_000
#: Stands for an empty cell of relations, until the whole table has been read.
_BLANK = ""


def _joined(field: str, values: list[Any]) -> Any:
    """One value from the filled cells of a field's several columns."""
    if field == "value":
        return "\n\n".join(dict.fromkeys(cells.text(each, field).strip() for each in values))
    if field in ("tags", "caused_by"):
        return list(dict.fromkeys(name for each in values for name in cells.names(each, field)))
    return values[0] if field == "key" or len(values) == 1 else dates.with_clock(*values)


def _split(row: Row, reading: Reading) -> tuple[dict[str, Any], dict[str, Any]]:
    """The cells that are fields, and the others. An empty cell is left out, but an empty text is a value."""
    fields, others = {}, {}
    for field, found in reading.fields.items():
        value = row[found[0]]
        if len(found) > 1 and (values := [row[name] for name in found if is_filled(row[name])]):
            value = _joined(field, values)
        if value is not None and (type(value) is not str or value or field == "value"):
            fields[field] = value
    for name, found in reading.others.items():
        if len(found) > 1:
            if values := [row[each] for each in found if is_filled(row[each])]:
                others[name] = values
        elif is_filled(row[found[0]]):
            others[name] = row[found[0]]
    if "id" in others and cells.OWN_ID.fullmatch(str(others["id"])):
        others = {column: value for column, value in others.items() if column not in _DERIVED}
    return fields, others


def _typed(
    given: dict[str, Any], others: dict[str, Any], types: dict[str, cells.Cell], reading: Reading
) -> dict[str, Any]:
    values = {}
    for field, value in given.items():
        if field in cells.NAMING and type(value) is str and value in cells.FORMULA_ERRORS:
            raise InvalidInput(f"{field}: {value} is the error of a spreadsheet's formula. Mend the formula.")
        try:
            values[field] = types[field](value, field)
        except InvalidInput as error:
            if field not in reading.guessed:
                raise
            column = reading.fields[field][0]
            advice = (
                f"It is from the column {column!r}; --columns {field}=NAME takes another, and {field}= none."
            )
            raise InvalidInput(f"{error} {advice}") from None
    if others:
        values["metadata"] = cells.metadata(others, values.get("metadata"))
    for field, space in reading.spaces.items():
        if values.get(field, "").isdecimal():
            values[field] = f"{space}:{values[field]}"
    return values


class Table:
    """Adds rows to a batch. A row that cannot be read becomes one of its problems."""

    def __init__(self, batch: Batch, layout: Layout, *, graph: bool = False) -> None:
        self.batch, self._layout, self._graph = batch, layout, graph
        #: The first rows.
        self.top: Sequence[Row] = ()
        self._headers: dict[tuple[Any, ...], Header] = {}
        self._usage = Usage(batch)
        self._by_id: dict[str, Name] = {}
        self._node_keys: set[str] = set()
        self._links: list[EdgeRow] = []
        self._has_blank_relations = False

    def add_all(
        self, rows: Iterable[tuple[Place, Any]], total: int | None = None, names: Sequence[str] = ()
    ) -> Batch:
        """With `names`, each row is a list of cells under these, and may be shorter."""

        def named(row: Any) -> Any:
            return dict(zip(names, row, strict=False)) if names else row

        count = 0
        for page, is_full in _in_pages(rows):
            if not count:
                self.top = [named(row) for _, row in page[:SAMPLE] if names or isinstance(row, Mapping)]
            count += len(page)
            check_length(self.batch.origin, count)
            is_long = is_full or count > len(page)
            if not (is_long and self._add_page(page, names)):
                for place, row in page:
                    self.add(place, named(row))
            if is_long:
                pages.turn(self.batch)
                calls.progress("Reading", count, total)
        seen = dict.fromkeys(str(column) for row in self.top for column in row)
        if seen and not (self.batch.rows or self._links or Header(seen, self._layout).fits()):
            raise columns.misfit(self.batch.origin, seen, self._layout)
        return self.finish()

    def _add_page(self, page: list[tuple[Place, Any]], names: Sequence[str]) -> bool:
        """Add rows column by column, which is many times quicker. False if any of them needs a look of its own."""
        places, rows = zip(*page, strict=True)
        if not names and set(map(type, rows)) == {dict} and len(set(map(tuple, rows))) == 1:
            names, rows = list(rows[0]), tuple(map(dict.values, rows))
        if not names or set(map(len, rows)) != {len(names)}:
            return False
        first = dict(zip(names, rows[0], strict=True))
        if self._layout.flattened(first) is not first:
            return False
        table: plain_pages.Cells = dict(zip(names, zip(*rows, strict=True), strict=True))
        try:
            header = self._header(first)
            is_edges = _is_edge(first, header)
            reading = header.edge if is_edges else header.memory
            found = (plain_pages.edges if is_edges else plain_pages.memories)(table, header)
        except InvalidInput:
            return False
        if found is None:
            return False
        self._usage.count_page("edges" if is_edges else "memories", reading, found)
        (self.batch.edge_pages if is_edges else self.batch.memory_pages).append(
            pages.make(found | {"place": places})
        )
        return True

    def finish(self) -> Batch:
        """Settle what depends on the whole table."""
        batch = self.batch
        if self._by_id:
            pages.rewrite(batch, EdgeRow, self._name_ends)
        # Both issues list a link, and only their dates can tell which listing to keep.
        links = Batch(origin=batch.origin, format=batch.format, edges=self._links)
        pages.rewrite(links, EdgeRow, self._name_ends)
        dates.settle(batch, links)
        batch.edges += trackers.once(links.edges)
        if self._has_blank_relations:
            self._settle_blank_relations()
        batch.tables = self._usage.reports(weighted=self._settle_weights())
        if batch.is_paged or batch.rows > pages.PAGE_ROWS:
            pages.turn(batch)
        return batch

    def _name_ends(self, edge: EdgeRow) -> None:
        edge.source_namespace, edge.source = self._by_id.get(
            edge.source, (edge.source_namespace, edge.source)
        )
        edge.target_namespace, edge.target = self._by_id.get(
            edge.target, (edge.target_namespace, edge.target)
        )

    def _settle_blank_relations(self) -> None:
        """Among other relations, to read an empty cell as `caused` would invent a cause."""
        relations = pages.values(self.batch, EdgeRow, "relation")
        has_others = any(set(column) - {_BLANK, "caused"} for column in relations)

        def settle(edge: EdgeRow) -> bool:
            if edge.relation == _BLANK and has_others:
                self.batch.refuse(edge.place, "relation: empty, while other rows name theirs. Fill it in.")
                return False
            edge.relation = edge.relation or "caused"
            return True

        pages.rewrite(self.batch, EdgeRow, settle)

    def _settle_weights(self) -> int:
        """Weights are confidences, unless they show that they are counts or lengths. Says how many were used."""
        weights = (each for column in pages.values(self.batch, EdgeRow, "weight") for each in column)
        inside = Counter(0 <= weight <= 1 for weight in weights if weight is not None)
        if not inside:
            return 0
        # Gephi adds up the weights of repeated edges. Elsewhere an odd 7 is a slip, and its row is refused.
        is_gephi = any(header.direction for header in self._headers.values())
        are_confidences = not inside[False] or (not is_gephi and inside[False] < inside[True])
        used = 0

        def settle(edge: EdgeRow) -> None:
            nonlocal used
            weight, edge.weight = edge.weight, None
            if weight is not None and are_confidences and edge.confidence is None:
                edge.confidence = weight
                used += 1
            elif weight is not None:
                edge.metadata = {"weight": weight, **(edge.metadata or {})}

        pages.rewrite(self.batch, EdgeRow, settle)
        if not are_confidences:
            text = f"{self.batch.origin}: the weights are not from 0 to 1, so they went to the metadata."
            calls.notice("weights-kept", text)
        return used

    def add(self, place: Place, row: Any, **given: Any) -> None:
        """A graph has `given` each of its nodes a key, and each of its edges the ends."""
        try:
            if type(row) is not dict and not isinstance(row, Mapping):
                raise InvalidInput(f"expected an object with named fields, not {str(row)[:60]!r}.")
            row = self._layout.flattened(row)
            header = self._header(row)
            if "target" in given or (not given and _is_edge(row, header)):
                self._add_edge(place, row, header, given)
            else:
                self._add_memory(place, row, header, given)
        except Unclear as error:
            raise InvalidInput(f"{self.batch.origin}: {error}") from None
        except InvalidInput as error:
            self.batch.refuse(place, error)

    def _header(self, row: Row) -> Header:
        shape = tuple(row)
        if header := self._headers.get(shape):
            return header
        if len(self._headers) > _HEADERS_KEPT:
            self._headers.clear()

        def sample(column: Any) -> list[Any]:
            return [each[column] for each in (*self.top, row) if is_filled(each.get(column))]

        header = self._headers[shape] = Header(row.keys(), self._layout, sample, graph=self._graph)
        return header

    def _add_memory(self, place: Place, row: Row, header: Header, node: dict[str, Any]) -> None:
        reading = header.memory
        given, others = _split(row, reading)
        given = node | given
        if node and given["key"] == others.get("label"):
            del others["label"]
        if (node and "value" not in given) or (header.has_nodes and not is_filled(given.get("value"))):
            given.setdefault("kind", "entity")
        if given.get("value") == "" and ("key" not in given or is_filled(others.get("target"))):
            del given["value"]
        has_text = bool(node) or "value" in given or str(given.get("kind")).lower() == "entity"
        if "key" not in given or not (has_text or (reading.links and "value" not in reading.fields)):
            if any(map(is_filled, row.values())):
                raise InvalidInput(f"{_lacking(row, header, given)}: empty or missing; {NEEDED}.")
            return
        values = _typed(given, others, MEMORY_FIELDS, reading)
        if "tags" in reading.fields:
            values["tags"] = _tags(values.get("tags", []), header)
        links = [
            (link, other)
            for column, link in reading.links.items()
            if is_filled(row[column])
            for other in cells.names(row[column], str(column))
        ]
        causes = values.pop("caused_by", ())
        cells.spell_status(values.get("metadata", {}))
        memory = MemoryRow(place=place, **{"value": "", **values})
        self._identify(memory, row, header)
        if has_text:
            self.batch.memories.append(memory)
        self._usage.count("memories" if has_text else "links", reading, values)
        self.batch.edges += [_edge_of(memory, "caused", cause, outward=False) for cause in causes]
        for link, other in links:
            edge = _edge_of(memory, link.relation, other, outward=link.outward)
            edge.evidence = link.evidence
            self._links.append(edge)

    def _identify(self, memory: MemoryRow, row: Row, header: Header) -> None:
        """Note the id by which other rows may name it."""
        if cells.OWN_ID.fullmatch(str(row.get("id"))):
            self._by_id[row["id"]] = (memory.namespace, memory.key)
        elif header.identity is not None and is_filled(row[header.identity]):
            identity = cells.name(row[header.identity], "id")
            if header.is_apoc and memory.key in self._node_keys:  # Two nodes may have one name.
                memory.key = f"{memory.key} ({identity})"
            self._node_keys.add(memory.key)
            self._by_id[identity] = (memory.namespace, memory.key)

    def _add_edge(self, place: Place, row: Row, header: Header, ends: dict[str, Any]) -> None:
        reading = header.edge
        given, others = _split(row, reading)
        values = _typed(given | ends, others, EDGE_FIELDS, reading)
        is_undirected = header.direction and str(row[header.direction]).strip().lower() == "undirected"
        if is_undirected and relations.DEFAULT.cause(values.get("relation", "caused")):
            raise InvalidInput("this edge is undirected, so it does not say which end is the cause.")
        self._usage.count("edges", reading, values)
        if namespace := values.pop("namespace", None):
            values = {"source_namespace": namespace, "target_namespace": namespace, **values}
        if "relation" not in given and "relation" in reading.fields:
            values["relation"], self._has_blank_relations = _BLANK, True
        self.batch.edges.append(EdgeRow(place=place, occurs=True, **values))


def _in_pages(rows: Iterable[tuple[Place, Any]]) -> Iterator[tuple[list[tuple[Place, Any]], bool]]:
    """Each page, and whether it is full. Its size is judged by every fiftieth row."""
    remaining = iter(rows)
    while True:
        page: list[tuple[Place, Any]] = []
        size = 0
        while len(page) < pages.PAGE_ROWS and (size < pages.PAGE_CHARACTERS or len(page) < SAMPLE):
            if not (more := list(itertools.islice(remaining, min(50, pages.PAGE_ROWS - len(page))))):
                if page:
                    yield page, False
                return
            page += more
            if isinstance(row := more[0][1], dict | list | tuple):
                size += len(more) * sum(
                    map(operator.length_hint, row.values() if isinstance(row, dict) else row)
                )
        yield page, True


def check_length(origin: str, rows: int) -> None:
    if rows > MOST_ROWS:
        raise InvalidInput(f"{origin} has more than {MOST_ROWS:,} rows. Ingest it in parts.")


def _is_edge(row: Row, header: Header) -> bool:
    if not header.ends:
        return False
    source, target = header.ends[0]
    if not (is_filled(row[source]) and is_filled(row[target])):
        return False
    key, value = header.stated.get("key"), header.stated.get("value")
    return not (key and value and is_filled(row[key[0]]) and is_filled(row[value[0]]))


def _lacking(row: Row, header: Header, given: dict[str, Any]) -> str:
    if "key" in given or "value" in given:
        return " and ".join(field for field in ("key", "value") if field not in given)
    if not header.ends:
        return "target" if "source" in given else "key and value"
    ends = zip(("source", "target"), header.ends[0], strict=True)
    return " and ".join(field for field, column in ends if not is_filled(row[column]))


def _tags(tags: list[str], header: Header) -> list[str]:
    """APOC writes a node's labels as `:Person:Admin`."""
    return [name for tag in tags for name in tag.split(":") if name] if header.is_apoc else tags


def _edge_of(memory: MemoryRow, relation: str, other: str, *, outward: bool) -> EdgeRow:
    if outward:
        return memory.edge(memory.key, relation, other, source_namespace=memory.namespace)
    return memory.edge(other, relation, memory.key, target_namespace=memory.namespace)
