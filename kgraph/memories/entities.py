"""The things that a text names become entities, with a `mentions` edge from the memory to each."""

import re
from collections.abc import Collection
from typing import NamedTuple

from kgraph.memories import fields
from kgraph.model import DEFAULT_NAMESPACE, MENTION, Edge, Memory, has_expired, is_mention
from kgraph.store import references
from kgraph.store.changes import not_embedded
from kgraph.store.references import ALIAS, alias_name
from kgraph.store.transaction import Transaction

#: The `evidence` of the edges made here, which tells them from `mentions` edges that a user made.
NAMED_IN_TEXT = "named in the text"
MAX_PER_MEMORY = 16
_READ_CHARACTERS = 50_000
_EMPTY_DIGEST = fields.digest("")
_EXTENSIONS = (
    "py pyi ipynb js jsx mjs ts tsx vue go rs java kt scala rb php cs swift c h cc cpp hpp sh sql cypher graphql proto "
    "html css scss md rst adoc txt json jsonl yaml yml toml ini cfg conf env lock xml csv tsv tf log"
).replace(" ", "|")
#: The pattern of a tracker's key, such as `SHOP-12`.
TICKET = r"\b(?!(?:UTF|SHA|ISO|AES|RFC|GPT|TLS|SSL|HTTP|UTC|GMT|COVID)-)[A-Z]{2,12}-[1-9]\d{0,6}\b(?!-)"
_NAMES = re.compile(
    rf"""
      \[\[ (?P<wiki>[^\[\]|\#\n]{{1,200}}) [^\[\]\n]{{0,200}} \]\]
    | (?<!\S) (?: [A-Za-z][a-z]*+ [,.:;]? [ ] )++                                       # plain words name nothing
    | (?<![\w.+-]) (?: [a-z]{{2,10}}:// | [\w.+-]{{1,64}}@ ) \S+                          # nor do addresses
    | (?<![\w./-]) (?:\./)? (?P<file> (?:/?[\w.-]{{1,100}}/){{0,20}} [\w.-]{{0,100}}\w \.(?:{_EXTENSIONS}) )
      (?![\w/-]|\.\w)
    | (?<![\w&\#]) (?P<issue> (?:[\w.-]{{1,100}}(?:/[\w.-]{{1,100}}){{1,20}})? \#[1-9]\d{{0,6}} ) \b
    | (?P<ticket> {TICKET} )
    | (?<![\w-]) (?P<code>
          [A-Z]\w{{1,80}}(?:Error|Exception|Warning)
        | _{{0,2}}[A-Za-z][A-Za-z0-9]{{0,40}}(?:_[A-Za-z0-9]{{1,40}}){{1,10}}_{{0,2}}
        | [a-z]{{2,40}}(?:[A-Z][a-z0-9]{{1,40}}){{1,10}}
        | (?:[A-Z][a-z0-9]{{1,40}}){{3,10}}
        | E(?:CONN[A-Z]+|ADDR[A-Z]+|NO(?:ENT|SPC|MEM)|ACCES|PERM|PIPE|TIMEDOUT|MFILE)
      ) (?![\w-])
    | ` (?P<quoted>(?:[A-Z][a-z0-9]{{1,40}}){{2}}) `
    """,
    re.VERBOSE | re.ASCII,
)
_PRODUCTS = re.compile(r"(node|vue|next|nuxt|react|three|express|d3|chart)\.js", re.IGNORECASE)
_RECORD_FILE = re.compile(r"(?:.*/)?([^/]*\d[^/]*)\.(?:md|rst|adoc)")


class Links(NamedTuple):
    """What an importer knows of a document's links.

    Attributes:
        resolved: Names in the text that lead to other documents, and so need no entity.
        others: Names that it links to, though its text does not spell them out.
    """

    resolved: list[str]
    others: list[str]


def _wiki_links(text: str) -> str:
    """The stretches of prose that hold double brackets. In code, those are no link."""
    if "[[" not in text or not re.search(r"`|~~~|<(pre|code|!--)|^(?: {4}|\t)", text, re.M):
        return text
    from markdown_it import MarkdownIt

    spans = (span for block in MarkdownIt("commonmark").parse(text) for span in block.children or ())
    return "\n".join(span.content for span in spans if span.type == "text")


def names_in(text: str) -> list[str]:
    """File paths, code identifiers, error names, issue references and [[wiki links]], in order of appearance."""
    found: dict[str, None] = {}
    prose = _wiki_links(text[:_READ_CHARACTERS])
    for match in _NAMES.finditer(text, 0, _READ_CHARACTERS):
        if match["wiki"] and f"[[{match['wiki']}" not in prose:
            continue
        name = match[match.lastgroup].strip() if match.lastgroup else ""
        if name and not _PRODUCTS.fullmatch(name):
            found[name] = None
            if len(found) == MAX_PER_MEMORY:
                break
    return list(found)


def placeholder(tx: Transaction, key: str, namespace: str, source: str | None = None) -> Memory:
    """Put an entity in the place of a memory that has not been stored."""
    entity = Memory(
        id=tx.new_id(Memory),
        namespace=namespace,
        key=key,
        kind="entity",
        source=source,
        occurred_at=tx.now,
        created_at=tx.now,
        updated_at=tx.now,
        version=0,
        digest=_EMPTY_DIGEST,
    )
    tx.put(entity)
    if source == MENTION:
        tx.embeddings.append(not_embedded(entity))
    return entity


def _entity_for(tx: Transaction, name: str, namespace: str) -> Memory | None:
    named = tx.named(name)
    if (file := _RECORD_FILE.fullmatch(name)) and not any(memory.version for memory in named):
        named = [memory for memory in tx.named(file[1]) if memory.kind == "decision"] or named
    if not named:
        if alias := tx.note(ALIAS, alias_name(name, None)):
            return tx.memory(alias.memories[0])
        if fitting := references.only_file(tx, name):
            return fitting
        if (issue := references.issue_key(tx, name)) != name:
            return _entity_for(tx, issue, namespace)
        return placeholder(tx, name, DEFAULT_NAMESPACE, MENTION)
    live = [memory for memory in named if not has_expired(memory, tx.now)]
    return min(live, key=lambda memory: (memory.namespace != namespace, memory.id), default=None)


def names_of(memory: Memory, links: Links | None) -> list[str]:
    resolved, others = links or ((), ())
    names = dict.fromkeys([*names_in(memory.value), *others])
    return [name for name in names if name != memory.key and name not in resolved]


def update_mentions(tx: Transaction, old: Memory | None, new: Memory, links: Links | None = None) -> None:
    """Make a memory's extracted `mentions` edges agree with its text."""
    if old and old.value == new.value and not links:
        return
    names = names_of(new, links)
    if repository := new.metadata.get("repository"):  # Its `#12` or `README.md` may be another one's key.
        names = [f"{repository}:{name}" if tx.named(f"{repository}:{name}") else name for name in names]
    entities = (_entity_for(tx, name, new.namespace) for name in names)
    wanted = [entity.id for entity in entities if entity and entity.id != new.id]
    for target in wanted:
        if not tx.edge(new.id, "mentions", target):
            edge = Edge(
                id=tx.new_id(Edge),
                source=new.id,
                relation="mentions",
                target=target,
                last_reinforced=new.occurred_at,
                evidence=NAMED_IN_TEXT,
            )
            tx.put(edge)
    for edge in extracted(tx, old) if old and old.value else ():
        if edge.target not in wanted:
            tx.delete(edge)
            drop_if_unused(tx, edge.target)


def drop_mentions(tx: Transaction, memory: Memory, keep: Collection[str]) -> None:
    """Take back its edges to entities of other names."""
    for edge in extracted(tx, memory):
        entity = tx.memory(edge.target)
        if entity and is_mention(entity) and entity.key not in keep:
            tx.delete(edge)
            drop_if_unused(tx, entity.id)


def extracted(tx: Transaction, memory: Memory) -> list[Edge]:
    return [
        edge for edge in tx.edges_of(memory.id) if edge.source == memory.id and edge.evidence == NAMED_IN_TEXT
    ]


def delete_with_entities(tx: Transaction, memory: Memory) -> None:
    """Delete a memory with its edges, and the entities that only it named."""
    mentioned = extracted(tx, memory)
    tx.delete(memory)
    for edge in mentioned:
        drop_if_unused(tx, edge.target)


def drop_if_unused(tx: Transaction, entity_id: str) -> None:
    entity = tx.memory(entity_id)
    if entity and is_mention(entity) and not tx.has_edges(entity_id):
        tx.delete(entity)
