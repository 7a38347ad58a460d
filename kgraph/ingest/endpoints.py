"""From the name at an end of an imported edge to a memory."""

from collections.abc import Iterable

from msgspec.structs import replace

from kgraph.errors import Ambiguous, NotFound
from kgraph.ingest.import_history import Past
from kgraph.ingest.records import Batch, Name, Place
from kgraph.memories import entities, fields, reconcile
from kgraph.memories.code_nodes import FROM_GIT
from kgraph.model import Memory, is_mention, is_placeholder
from kgraph.store import references
from kgraph.store.changes import not_embedded
from kgraph.store.references import ALIAS, alias_name
from kgraph.store.transaction import Transaction


def check_namespace(batch: Batch, namespace: str) -> str:
    is_its_importer = (batch.format, namespace) == ("claude", fields.CLAUDE_NAMESPACE)
    return namespace if is_its_importer else fields.writable_namespace(namespace)


class Endpoints:
    """A name means a memory of the same batch, else one of the batch's namespace, else any, else a new entity."""

    def __init__(self, tx: Transaction, batch: Batch) -> None:
        self._tx, self._batch = tx, batch
        self._found: dict[Name, Memory] = {}
        #: The id of the batch's own memory of each key; None if it has several.
        self._own: dict[str, str | None] = {}
        self.has_aliases = bool(batch.renames or tx.store.catalog.notes(ALIAS, limit=1))
        self.created = 0

    def offer(self, memory: Memory, key: str) -> None:
        """Say that a row of the batch with this key is that memory."""
        self._own[key] = memory.id if self._own.get(key, memory.id) == memory.id else None

    def forget(self) -> None:
        """Look again for names that were found before keys changed."""
        self._found.clear()

    def all(self) -> Iterable[Memory]:
        return self._found.values()

    def find(self, name: Name, field: str) -> Memory | None:
        """The memory meant, unless it has yet to be made. This changes nothing."""
        if memory := self._found.get(name):
            return memory
        namespace, key = name[0], fields.key(name[1], field)
        own = self._own.get(key)
        memory = self._memory(own, key) if own else None
        if not memory or namespace not in (None, memory.namespace):
            memory = self.at_home(namespace or self._batch.namespace, key)
        if not memory and not namespace and not self._batch.confined:
            memory = self._anywhere(key, field)
        if memory:
            self._found[name] = memory
        else:
            check_namespace(self._batch, namespace or self._batch.namespace)
        return memory

    def _memory(self, identity: str, key: str) -> Memory | None:
        """Most are found under their key, which may have been looked up already."""
        named = (each for each in self._tx.named(key) if each.id == identity)
        return next(named, None) or self._tx.memory(identity)

    def named(self, key: str) -> list[Memory]:
        return [memory for memory in self._tx.named(key) if not self._is_foreign(memory)]

    def _is_foreign(self, memory: Memory) -> bool:
        """Whether it is a file or an issue of a repository that was imported into another namespace."""
        elsewhere = self._batch.format == "git" and memory.namespace != self._batch.namespace
        return elsewhere and (memory.source or "").startswith("git:")

    def merged(self, namespace: str, key: str) -> Memory | None:
        return reconcile.merged_into(self._tx, namespace, key) if self.has_aliases else None

    def at_home(self, namespace: str, key: str, *, aliases: bool = True) -> Memory | None:
        tx = self._tx
        named = [memory for memory in tx.named(key) if not is_mention(memory)]
        if here := next((memory for memory in named if memory.namespace == namespace), None):
            return here
        # Storing an entity's key moves it to the writer's namespace, with its edges.
        for memory in named:
            imported = [] if is_placeholder(memory) else Past(tx, memory).imported
            if any(
                is_placeholder(each) and each.namespace == namespace and not is_mention(each)
                for each in imported
            ):
                return memory
        alias = tx.note(ALIAS, alias_name(key, namespace)) if aliases and self.has_aliases else None
        return tx.memory(alias.memories[0]) if alias else None

    def _anywhere(self, key: str, field: str) -> Memory | None:
        try:
            memory = references.lookup(self._tx, key, None, self._tx.now)
        except Ambiguous as error:
            if self._batch.lenient:
                return None
            raise Ambiguous(f"{field}: {error}") from None
        if not memory and references.is_id(key):
            raise NotFound(f"{field}: there is no memory with the id {key}. Name it by its key.")
        if memory and (is_mention(memory) or self._is_foreign(memory)):
            return None
        is_other_file = memory and self._batch.format == "git" and memory.key.endswith(f"/{key}")
        return None if is_other_file else memory  # Git gives whole paths.

    def entity(self, name: Name, place: Place) -> Memory:
        """The memory of exactly this key, which is made if need be."""
        namespace, key = name[0] or self._batch.namespace, fields.key(name[1])
        memory = self.at_home(namespace, key, aliases=False) or self.merged(namespace, key)
        if not memory and not name[0] and not self._batch.confined:
            others = [each for each in self.named(key) if not is_mention(each)]
            memory = others[0] if len(others) == 1 else None
        self._found[name] = memory = memory or self.create(name, place)
        return memory

    def create(self, name: Name, place: Place) -> Memory:
        """Make an entity, out of the one that texts have named so far if there is one."""
        tx, (namespace, key) = self._tx, name
        namespace = check_namespace(self._batch, namespace or self._batch.namespace)
        source = FROM_GIT if self._batch.format == "git" else self._batch.source_of(place)
        if mention := next(filter(is_mention, tx.named(key)), None):
            memory = replace(mention, namespace=namespace, source=source)
            tx.put(memory)
        else:
            memory = entities.placeholder(tx, key, namespace, source)
        if source == FROM_GIT and key.startswith(
            ("#", "!")
        ):  # An issue's number has no meaning to search by.
            tx.embeddings.append(not_embedded(memory))
        self._found[name] = memory
        self.created += 1
        return memory
