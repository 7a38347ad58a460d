"""Settings: `config.yaml` in the store, overridden by `KGRAPH_*` variables."""

import difflib
from collections.abc import Iterator, Mapping
from pathlib import Path
from typing import Annotated, Any, Literal

import msgspec

from kgraph import location
from kgraph.errors import InvalidInput
from kgraph.relations import Relation

FILE_NAME = "config.yaml"
Positive = Annotated[int, msgspec.Meta(gt=0)]
Seconds = Annotated[float, msgspec.Meta(gt=0, le=1_000_000_000)]


class SettingsGroup(msgspec.Struct, frozen=True):
    """Its `Attributes` section is the reference for its settings."""

    def __repr__(self) -> str:
        return f"<{type(self).__name__} settings>"  # They hold secrets.


class Neo4j(SettingsGroup, frozen=True):
    """Attributes:
    uri: The server, such as `neo4j+s://graph.example.com`. Setting it chooses the Neo4j back end.
    user: The account.
    password: Its password.
    database: The database; by default, the account's home database.
    graph: The name of the graph, since one database can hold several.
    """

    uri: str | None = None
    user: str = "neo4j"
    password: str | None = None
    database: str | None = None
    graph: Annotated[str, msgspec.Meta(min_length=1, max_length=200)] = "default"


class Composite(SettingsGroup, frozen=True):
    """Attributes:
    routes: Path prefixes, each mapped to `durable`, `session` or another store's folder.
    default: Where a path that matches no route goes.
    """

    routes: dict[str, str] | None = None
    default: str = "session"


class RoutingSettings(SettingsGroup, frozen=True):
    """Attributes:
    backend: `composite` routes keys that are paths by `memory.composite`.
    """

    backend: Literal["single", "composite"] = "single"
    composite: Composite = Composite()


class ReflectionSettings(SettingsGroup, frozen=True):
    """Attributes:
    url: The base address of an OpenAI-compatible endpoint that writes lessons. Off until set.
    model: The model to ask there.
    api_key: Its key, if it needs one.
    command: A command to use instead, such as `claude -p`; it gets the prompt on standard input.
    timeout: Seconds to wait for each reply.
    """

    url: str | None = None
    model: str | None = None
    api_key: str | None = None
    command: str | None = None
    timeout: Seconds = 60


class Settings(SettingsGroup, frozen=True):
    """Attributes:
    backend: `kuzu`, `ladybug` or `neo4j`. By default `neo4j` if `neo4j.uri` is set, else `kuzu`.
    model: Any fastembed model, or all-MiniLM-L6-v2-int8. By default the store's own, else all-MiniLM-L6-v2.
    model_cache: Where models are kept; by default `~/.cache/kgraph/models`.
    compression: How the vector index holds vectors: `f16`, `i8`, `rabitq` or `pq`.
    encrypt_at_rest: Encrypt the journal and keep the views in memory.
    encryption_key: 32 bytes as hex or base64. Read only from the environment.
    previous_encryption_key: The key that the store has now, while changing to a new one. Environment only.
    idle_timeout: How long a background owner outlives its last call. It also stays while an agent's session is open.
    owner_timeout: Seconds of silence after which a client gives up on the owner.
    checkpoint_bytes: How large the graph database's write-ahead log grows between checkpoints.
    usage_limit: How many reads, uses and tool events are kept; 0 keeps none.
    consolidate_daily: Whether the owner consolidates once a day.
    relations: Further relations. Each name maps to the relation that it means, or to `cause` and `explains`.
    """

    backend: Literal["kuzu", "ladybug", "neo4j"] | None = None
    model: str | None = None
    model_cache: str | None = None
    compression: Literal["f16", "i8", "rabitq", "pq"] = "f16"
    encrypt_at_rest: bool = False
    encryption_key: str | None = None
    previous_encryption_key: str | None = None
    idle_timeout: Seconds = 600
    owner_timeout: Seconds = 30
    checkpoint_bytes: Positive = 16 << 20
    usage_limit: Annotated[int, msgspec.Meta(ge=0)] = 100_000
    consolidate_daily: bool = True
    relations: dict[str, str | Relation] | None = None
    neo4j: Neo4j = Neo4j()
    memory: RoutingSettings = RoutingSettings()
    reflection: ReflectionSettings = ReflectionSettings()

    @property
    def engine(self) -> str:
        return self.backend or ("neo4j" if self.neo4j.uri else "kuzu")


def leaves(
    section: type[SettingsGroup] = Settings, prefix: str = ""
) -> Iterator[tuple[str, msgspec.structs.FieldInfo]]:
    """Every setting, by its dotted name."""
    for field in msgspec.structs.fields(section):
        if isinstance(field.default, SettingsGroup):
            yield from leaves(type(field.default), f"{prefix}{field.name}.")
        else:
            yield prefix + field.name, field


def variable(name: str) -> str:
    """The environment variable that overrides a setting."""
    return "KGRAPH_" + name.replace(".", "_").upper()


def load(folder: Path | None, environment: Mapping[str, str]) -> Settings:
    known = dict(leaves())
    found = _read_file(folder / FILE_NAME, known) if folder else {}
    for name in known:
        if (text := environment.get(variable(name))) and _applies(name, text, folder):
            found[name] = (text, variable(name))
    tree: dict[str, Any] = {}
    for name, (value, origin) in found.items():
        *sections, leaf = name.split(".")
        branch = tree
        for section in sections:
            branch = branch.setdefault(section, {})
        branch[leaf] = _convert(value, known[name].type, origin)
    return msgspec.convert(tree, Settings)


def _applies(name: str, text: str, folder: Path | None) -> bool:
    """A variable that points a project at its team's Neo4j must not take throwaway and personal stores along."""
    if name == "neo4j.uri" or (name == "backend" and text.strip().lower() == "neo4j"):
        return folder is not None and str(folder) != location.locate(location.GLOBAL)
    return True


def _convert(value: Any, kind: Any, origin: str) -> Any:
    shape = msgspec.inspect.type_info(kind)
    shape = shape.types[0] if isinstance(shape, msgspec.inspect.UnionType) else shape
    hint = ""
    if isinstance(shape, msgspec.inspect.LiteralType):
        value, hint = str(value).strip().lower(), f" Choose from {', '.join(map(str, shape.values))}."
    elif isinstance(shape, msgspec.inspect.BoolType):
        value = {"yes": True, "on": True, "no": False, "off": False}.get(str(value).lower(), value)
    elif isinstance(shape, msgspec.inspect.DictType) and isinstance(value, str):
        value = _parse_yaml(value, origin)
    try:
        return msgspec.convert(value, kind, strict=False)
    except (msgspec.ValidationError, UnicodeError) as error:
        raise InvalidInput(f"{origin}: {error}.{hint}") from None


def _parse_yaml(text: str | bytes, origin: str) -> Any:
    import yaml

    try:
        # Every scalar stays text, so a password such as 0123 or `no` is not read as something else.
        return yaml.load(text, yaml.BaseLoader)
    except yaml.YAMLError as error:
        mark = getattr(error, "problem_mark", None)
        place = f", line {mark.line + 1}" if mark else ""
        problem = getattr(error, "problem", None) or "not UTF-8 text"
        raise InvalidInput(f"{origin}{place}: this is not valid YAML ({problem}).") from None
    except (RecursionError, OverflowError, ValueError):
        raise InvalidInput(
            f"{origin}: this is nested too deeply, or has an escape for no character."
        ) from None


def _read_file(path: Path, known: Mapping[str, object]) -> dict[str, tuple[Any, str]]:
    if not path.is_file():
        return {}
    found: dict[str, tuple[Any, str]] = {}

    def walk(tree: Any, prefix: str) -> None:
        if not isinstance(tree, dict):
            raise InvalidInput(f"{path}: {prefix.rstrip('.') or 'the file'} must hold `name: value` lines.")
        for key, value in tree.items():
            name = prefix + key.lower().replace("-", "_")
            if value in ("", "null", "~"):
                continue
            if name in known:
                found[name] = (value, f"{path}: {name}")
            elif any(other.startswith(f"{name}.") for other in known):
                walk(value, f"{name}.")
            else:
                nearest = difflib.get_close_matches(name, known, 1, 0)[0]
                raise InvalidInput(f"{path}: there is no setting {name!r}. Did you mean {nearest!r}?")

    try:
        walk(_parse_yaml(path.read_bytes(), str(path)) or {}, "")
    except OSError as error:
        raise InvalidInput(f"Cannot read {path}: {error.strerror}.") from None
    if any(name.endswith("encryption_key") for name in found):
        raise InvalidInput(
            f"{path}: a key beside the data protects nothing. Set KGRAPH_ENCRYPTION_KEY instead."
        )
    return found
