"""The eight domains and ten error families, told by keyword."""

import re

from kgraph.learning.words import tokens

GENERAL, NO_FAMILY = "general", "none"

_DOMAINS = {
    "web_backend": "flask django fastapi express endpoint route api http https server cors middleware "
    "wsgi gunicorn uvicorn",
    "data_processing": "csv pandas dataframe json parse transform pipeline etl encoding utf numpy data parquet",
    "database": "sql sqlite sqlite3 postgres postgresql psycopg2 mysql query migration migrate schema table index orm "
    "alembic sqlalchemy database",
    "cli_tools": "argparse click cli terminal command flag subprocess argv getopt",
    "config_deploy": "yaml yml toml docker env config deploy nginx systemd compose dockerfile",
    "testing": "pytest unittest mock assert fixture coverage test spec describe jest",
    "frontend": "react vue html css javascript dom component render webpack vite typescript tsx",
    "devops": "git ci cd github actions pipeline build release workflow jenkins",
}
DOMAINS = {name: frozenset(keywords.split()) for name, keywords in _DOMAINS.items()}

#: The first that matches counts, so the narrow ones come first.
_FAMILIES = {
    "encoding": r"unicode|codec|utf-?(8|16)|charmap|\bbom\b|\\ufeff|mojibake|byte sequence",
    "dependencies": r"modulenotfound|importerror|no module named|cannot find (module|package)|eresolve|peer dep"
    r"|no matching distribution|resolutionimpossible|is not installed",
    "platform": r"exec format|bad interpreter|glibc|\bcrlf\b|unsupported platform|winerror|\barm64\b",
    "environment": r"command not found|permission denied|eacces|no such file|enoent|environment variable|virtualenv"
    r"|connection ?refused|econnrefused|no space left|certificate",
    "state": r"already (in use|exists)|eaddrinuse|\blocked\b|deadlock|\bstale\b|no such (table|column)|does not exist"
    r"|integrityerror|constraint|multiple head",
    "configuration": r"config|\.ya?ml\b|yaml|toml|\.env\b|settings|environ\b",
    "api_contract": r"\b(40[0-9]|41[0-9]|42[0-9])\b|unexpected keyword|required (positional|field|propert)"
    r"|validationerror|has no attribute|jsondecode|not json serializable|is not a function",
    "build_system": r"compil|linker|undefined reference|webpack|\bts\d{4}\b|make: \*\*\*|building wheel|build failed",
    "cascading": r"during handling of|direct cause of|\bupstream\b|\b50[234]\b|timed? ?out",
    "silent_failure": r"silently|no tests ran|empty (result|output|response)|\b0 rows\b|\bnan\b",
}
FAMILIES = {name: re.compile(pattern, re.I) for name, pattern in _FAMILIES.items()}


def touched(text: str) -> dict[str, int]:
    """How many of each domain's keywords a text has, for the domains with any."""
    present = tokens(text)
    return {name: count for name, keywords in DOMAINS.items() if (count := len(keywords & present))}


def leading(counts: dict[str, int]) -> str:
    best = max(counts, key=counts.__getitem__, default=GENERAL)
    return best if counts.get(best, 0) >= 2 else GENERAL


def domain(text: str) -> str:
    return leading(touched(text))


def apart(one: str, other: str) -> bool:
    """Whether each text belongs to a domain, and neither has a word of the other's."""
    first, second = touched(one), touched(other)
    domains = leading(first), leading(second)
    return GENERAL not in domains and domains[0] not in second and domains[1] not in first


def family(text: str) -> str:
    return next((name for name, pattern in FAMILIES.items() if pattern.search(text)), NO_FAMILY)
