"""One cell of a table, as the type that its field needs. Ranges and sizes are the loader's to check."""

import math
import re
from array import array
from collections.abc import Callable, Mapping
from datetime import date, datetime, timedelta
from typing import Any

import msgspec

from kgraph.clock import parse_duration, parse_time
from kgraph.errors import InvalidInput
from kgraph.memories import validity
from kgraph.model import RECORD_ID, Gap

Cell = Callable[[Any, str], Any]
OWN_ID = re.compile(RECORD_ID)
#: In the fields that name something, these are no names.
NAMING, FORMULA_ERRORS = (
    ("key", "source", "target", "relation"),
    ("#N/A", "#REF!", "#VALUE!", "#NAME?", "#DIV/0!"),
)
_DEEPEST = 64
_DECIMAL_COMMA = re.compile(r"-?0*[01]?,\d+([eE][-+]?\d+)?")


def is_filled(value: Any) -> bool:
    return bool(value) if isinstance(value, str) else value is not None


def _wrong(field: str, value: object, wanted: str) -> InvalidInput:
    return InvalidInput(f"{field}: expected {wanted}, not {str(value)[:60]!r}.")


def plain(value: Any, field: str = "metadata", depth: int = 0) -> Any:
    """Any Python value as JSON data."""
    if isinstance(value, str):
        if not value.isascii() and re.search("[\ud800-\udfff]", value):
            raise InvalidInput(f"{field}: this is not valid Unicode text.")
        return str(value)
    if isinstance(value, float):
        return float(value) if math.isfinite(value) else None
    if value is None or isinstance(value, bool):
        return value
    if isinstance(value, int):
        return int(value) if -(1 << 63) <= value < 1 << 64 else str(value)
    if depth > _DEEPEST:
        raise InvalidInput(f"{field}: this is nested more than {_DEEPEST} levels deep.")
    if isinstance(value, dict | Mapping):
        return {text(str(name), field): plain(item, field, depth + 1) for name, item in value.items()}
    if isinstance(value, list | tuple | set | frozenset):
        items = sorted(value, key=str) if isinstance(value, set | frozenset) else value
        return [plain(item, field, depth + 1) for item in items]
    if isinstance(value, date):
        return value.isoformat()
    return plain(value.tolist() if hasattr(value, "tolist") else str(value), field, depth + 1)


def text(value: Any, field: str) -> str:
    """Text as it is, and anything else as JSON."""
    if type(value) is str and value.isascii():
        return value
    if isinstance(value, bytes):
        raise _wrong(field, value, "text")
    data = plain(value, field)
    return data if isinstance(data, str) else msgspec.json.encode(data).decode()


def name(value: Any, field: str) -> str:
    """A key. pandas makes a whole column floats when one cell is empty, so 7.0 is `7`."""
    if type(value) is str and value.isascii():
        return value
    data = plain(value, field)
    if isinstance(data, dict):
        raise InvalidInput(
            f"{field}: expected text or a number, not an object. Map a name inside it, like "
            f"{field}={field}.{next(iter(data), 'name')}."
        )
    if value is None:
        raise InvalidInput(f"{field}: it is missing.")
    if isinstance(data, list) or data is None:
        raise _wrong(field, value, "text or a number")
    return str(int(data)) if isinstance(data, float) and data.is_integer() else text(data, field)


def word(value: Any, field: str) -> str:
    return name(value, field).strip().lower()


def number(value: Any, field: str) -> float:
    scale = 1
    if isinstance(value, str):
        value = value.strip()
        if value.endswith("%"):
            value, scale = value[:-1].strip().replace(",", "."), 100
        elif "," in value and _DECIMAL_COMMA.fullmatch(value):
            value = value.replace(",", ".")
    try:
        found = float(value) / scale
    except (ValueError, TypeError, OverflowError):
        found = math.nan
    if not math.isfinite(found):
        raise _wrong(field, value, "a number")
    return found


def time(value: Any, field: str) -> datetime:
    if isinstance(value, (str, datetime)):
        return parse_time(value, field)
    value = plain(value, field)
    # A table reader takes 20260301 and 2026 for numbers. As Unix times they would be in 1970.
    if isinstance(value, int | float) and 0 < value < 10**8:
        value = name(value, field)
    return parse_time(value, field)


def gaps(value: Any, field: str) -> list[Gap]:
    """JSON as `write_graph` writes it, or `START..END` with semicolons between several."""
    try:
        if isinstance(value, str):
            value = msgspec.json.decode(value) if value.startswith("[") else value.split(";")
        return validity.gaps(msgspec.convert(plain(value, field), list[Gap | str]), field)
    except (msgspec.MsgspecError, RecursionError):
        raise _wrong(field, value, "times such as 2026-03-01..2026-06-01") from None


def duration(value: Any, field: str) -> float:
    given = value if isinstance(value, timedelta) else text(value, field)
    return parse_duration(given, field).total_seconds()


def _unpacked(value: Any, field: str) -> Any:
    """A list or an object may be written into a cell as JSON, or as pandas writes one."""
    if not isinstance(value, str) or not value.lstrip().startswith(("[", "{")):
        return plain(value, field)
    try:
        return plain(msgspec.json.decode(value), field)
    except (msgspec.DecodeError, RecursionError, UnicodeEncodeError):
        import ast

        try:
            return plain(ast.literal_eval(value.strip()), field)
        except (ValueError, SyntaxError, TypeError, RecursionError, MemoryError, OverflowError):
            return plain(value, field)


def names(value: Any, field: str) -> list[str]:
    items = _unpacked(value, field)
    if isinstance(items, str):
        return [item for part in re.split("[,;]", items) if (item := part.strip())]
    return [name(item, field) for item in (items if isinstance(items, list) else [items]) if item is not None]


def mapping(value: Any, field: str) -> dict[str, Any]:
    data = _unpacked(value, field)
    if not isinstance(data, dict):
        raise _wrong(field, value, "a JSON object")
    return data


def metadata(others: dict[str, Any], own: dict[str, Any] | None) -> dict[str, Any]:
    """The cells that are no fields, and a row's own metadata."""
    # Most are short texts of a table, which need no converting.
    is_plain = all(type(value) is str and (name + value).isascii() for name, value in others.items())
    return (others if is_plain else plain(others)) | (own or {})


def spell_status(metadata: dict[str, Any]) -> None:
    for name in [name for name in metadata if name not in ("status", "Status")]:
        if name.strip().lower() == "status":
            metadata.setdefault("status", metadata[name])


def vector(value: Any, field: str) -> bytes:
    try:
        if getattr(value, "ndim", None) == 1 and getattr(value, "dtype", None) == "float32":
            return bytes(value.tobytes())
        numbers = msgspec.json.decode(value) if isinstance(value, str) else value
        return array("f", numbers.tolist() if hasattr(numbers, "tolist") else list(numbers)).tobytes()
    except (ValueError, TypeError, OverflowError, RecursionError):
        raise _wrong(field, value, "a list of numbers") from None
