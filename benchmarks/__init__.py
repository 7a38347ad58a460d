"""Speed, memory and recall, each against a baseline from the same run."""

from pathlib import Path

#: The public data sets; docs/benchmarks.md says which files, and where they come from.
DATA = Path(__file__).resolve().parents[2] / "shared" / "data"
#: Inputs that take long to make. Git ignores it.
CACHE = Path(__file__).resolve().parent / ".cache"
