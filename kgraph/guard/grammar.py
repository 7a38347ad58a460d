"""Shell text to a tree-sitter tree."""

from __future__ import annotations

import re
import time
from importlib.machinery import PathFinder
from types import ModuleType

from kgraph.guard.axioms import TooIntricate

TYPE_CHECKING = False
if TYPE_CHECKING:
    from tree_sitter import Node, Parser

# Private-use characters that open the target of a `<` which stands for text instead of a file.
LITERAL_DOCUMENT, EXPANDED_DOCUMENT, HERE_STRING = "\ue000", "\ue001", "\ue002"
MOST_DOCUMENTS = 500
MOST_NODES = 100_000
MOST_SECONDS = 2.0

_OPERATOR = rb"""(?<!<)<<(?:<[ \t]*|(-?)[ \t]*((?:'[^'\n]*'|"[^"\n]*"|[^\s;&|<>()'"`])+))"""


def _binding(package: str) -> ModuleType:
    # The packages' `__init__` files import typing and importlib.resources, which alone would use up the
    # hook's time. The compiled modules inside them need neither.
    outer = PathFinder.find_spec(package)
    spec = outer and PathFinder.find_spec(f"{package}._binding", outer.submodule_search_locations)
    if not (spec and spec.loader and (module := spec.loader.create_module(spec))):
        raise ModuleNotFoundError(f"The guard needs the package {package}. Install kgraph again.")
    spec.loader.exec_module(module)
    return module


_core = _binding("tree_sitter")
_BASH = _core.Language(_binding("tree_sitter_bash").language())


def tree(text: str) -> tuple[Node, bytes]:
    """The root node and the bytes that it spans, with each here-document folded into one word.

    The grammar loses its way after `<<EOF;` or `<<EOF 2>&1 |` and then takes the document for commands.
    It does find the operator, so the document is moved there and the text is parsed again.
    """
    source, deadline = text.encode(errors="replace"), time.thread_time() + MOST_SECONDS
    while time.thread_time() < deadline:
        root = _parse(source, deadline)
        matches = re.finditer(_OPERATOR, source) if b"<<" in source else ()
        operators = [match for match in matches if _is_redirect(root, match.start())]
        if not operators:
            return root, source
        if len(operators) > MOST_DOCUMENTS:
            break
        for operator in operators[:1] if root.has_error else reversed(operators):
            source = _fold(source, operator)
    raise TooIntricate


def _parse(source: bytes, deadline: float) -> Node:
    """Recovering from broken syntax can take quadratic time, hence the deadline."""
    parser: Parser = _core.Parser(_BASH)
    if not source.isascii():
        # Looking for `{1..9}`, the grammar hands any character to C's isdigit, which crashes on a high one.
        source = re.sub(rb"(\{[0-9.]*)([\x80-\xff]+)", lambda found: found[1] + b"x" * len(found[2]), source)
    try:
        root = parser.parse(
            lambda offset, _: source[offset : offset + 65536],
            progress_callback=lambda *_: time.thread_time() > deadline,
        ).root_node
    except ValueError as cancelled:
        raise TooIntricate from cancelled
    if root.descendant_count > MOST_NODES:
        raise TooIntricate
    return root


def _is_redirect(root: Node, position: int) -> bool:
    token = root.descendant_for_byte_range(position, position + 1)
    if token is None or token.type not in ("<", "<<", "<<-", "<<<"):
        return False
    return token.parent is None or token.parent.type != "binary_expression"


def _fold(source: bytes, operator: re.Match[bytes]) -> bytes:
    before, after = source[: operator.start()], source[operator.end() :]
    if operator[2] is None:
        return before + b"< " + HERE_STRING.encode() + after
    delimiter = operator[2].translate(None, b"\"'\\")
    line, *rest = re.split(rb"(?<!\\)\n", after, maxsplit=1)
    indent = rb"\t*" if operator[1] else b""
    closing = rb"(?m)^" + indent + re.escape(delimiter) + rb"(?=\r?$|\))"
    document, *rest = re.split(closing, b"".join(rest), maxsplit=1)
    mark = EXPANDED_DOCUMENT if delimiter == operator[2] else LITERAL_DOCUMENT
    return before + f"< {mark}{document.hex()} ".encode() + line + b"\n" + b"".join(rest)
