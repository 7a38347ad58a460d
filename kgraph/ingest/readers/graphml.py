"""GraphML, as kgraph, NetworkX, Gephi and yEd write it."""

import contextlib
from typing import Any
from xml.etree import ElementTree

import msgspec

from kgraph.errors import InvalidInput
from kgraph.ingest.readers.objects import add_graph
from kgraph.ingest.readers.rows import Layout
from kgraph.ingest.readers.source import Source, label, reading
from kgraph.ingest.records import Batch
from kgraph.ingest.writers import EXACT

_TYPES: dict[str, Any] = {"int": int, "long": int, "float": float, "double": float, "boolean": bool}


def read(source: Source) -> list[Batch]:
    batch = Batch(origin=label(source.path), format="graphml", unit="edge")
    keys: dict[str | None, ElementTree.Element] = {}
    nodes, edges, directed = [], [], True
    try:
        with reading(source.path), source.path.open("rb") as file:
            for event, element in ElementTree.iterparse(file, ("start", "end")):
                tag = element.tag.rpartition("}")[2]
                if event == "start":
                    directed = element.get("edgedefault") != "undirected" if tag == "graph" else directed
                elif tag == "key":
                    keys[element.get("id")] = element
                elif tag == "node":
                    nodes.append((element.get("id", ""), _attributes(element, tag, keys)))
                elif tag == "edge" and element.get("directed", str(directed)).lower() == "true":
                    edges.append(
                        (
                            element.get("source", ""),
                            element.get("target", ""),
                            _attributes(element, tag, keys),
                        )
                    )
                elif tag == "edge":
                    raise InvalidInput(
                        f"{batch.origin} has undirected edges, which do not say which end is the cause."
                    )
    except (ElementTree.ParseError, LookupError) as error:
        raise InvalidInput(f"{batch.origin} is not valid XML, or is cut off ({error}).") from None
    if tag != "graphml":
        raise InvalidInput(f"{batch.origin} is XML, but not GraphML.")
    return [add_graph(batch, Layout(source.columns), nodes, edges)]


def _attributes(
    element: ElementTree.Element, tag: str, keys: dict[str | None, ElementTree.Element]
) -> dict[str, Any]:
    texts = {
        name: default.text
        for name, key in keys.items()
        if len(key)
        and key.get("for", "all") in (tag, "all")
        and (default := key.find("{*}default")) is not None
    }
    texts |= {data.get("key"): data.text for data in element.iterfind("{*}data") if not len(data)}
    element.clear()
    found = {}
    for name, text in texts.items():
        declared = keys[name].attrib if name in keys else {}
        found[column := declared.get("attr.name") or str(name)] = text
        if text and (kind := _TYPES.get(declared.get("attr.type", ""))):
            with contextlib.suppress(
                msgspec.ValidationError
            ):  # It stays text, and its field says what is wrong.
                found[column] = msgspec.convert(text.strip(), kind, strict=False)
    exact = found.pop(EXACT, None) or "{}"
    try:
        return {**found, **msgspec.json.decode(exact, type=dict[str, str])}
    except msgspec.DecodeError as error:
        raise ElementTree.ParseError(f"{EXACT}: {error}") from None
