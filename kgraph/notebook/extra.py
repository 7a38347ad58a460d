"""The libraries that only the `notebook` extra installs."""

from importlib import import_module
from typing import Any

from kgraph.errors import Unavailable


def require(module: str, purpose: str) -> Any:
    try:
        return import_module(module)
    except ImportError:
        raise Unavailable(
            f"{purpose} needs {module}. Install kgraph with its notebook extra: in its clone, pip install '.[notebook]'"
        ) from None
