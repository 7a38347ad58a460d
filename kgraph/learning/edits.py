"""What an edit did to a file, in words that can be stored."""

import difflib
import posixpath

from kgraph.learning.words import code

_DIFF_LINES, _LONGEST_LINE = 400, 1_000


def whole_lines(old: str, new: str, file: str) -> tuple[str, str]:
    """A replacement with the rest of its lines, where the name may stand that shows a value to be secret."""
    if not old or (start := file.find(old)) < 0:
        return old, new
    end = start + len(old)
    lead = file[max(0, start - _LONGEST_LINE) : start].rpartition("\n")[2]
    rest = "" if old.endswith("\n") else file[end : end + _LONGEST_LINE].partition("\n")[0]
    return lead + old + rest, lead + new + rest


def difference(old: str, new: str) -> tuple[str, str]:
    """The lines that went and those that came."""
    before, after = old.splitlines(), new.splitlines()
    if len(before) + len(after) > _DIFF_LINES:  # Aligning lines can take cubic time.
        kept = set(before) & set(after)
        gone, come = ([line for line in lines if line not in kept] for lines in (before, after))
    else:
        spans = [
            span for span in difflib.SequenceMatcher(None, before, after).get_opcodes() if span[0] != "equal"
        ]
        gone = [line for _, start, end, _, _ in spans for line in before[start:end]]
        come = [line for _, _, _, start, end in spans for line in after[start:end]]
    return "\n".join(gone).strip("\n"), "\n".join(come).strip("\n")


def described(path: str, removed: str, added: str, *, whole: bool) -> str:
    if whole:
        return f"wrote {path}: {code(added, 200)}"
    if not (removed.strip() or added.strip()):
        return f"in {path}, changed a secret, or what is too long or too slight to quote"
    if removed.split() == added.split():
        return f"in {path}, changed the spacing of {code(added, 200)}"
    if removed.strip() and added.strip():
        # In long lines the change may come late.
        start = max(0, len(posixpath.commonprefix([removed, added])) - 80)
        lead = "…" * bool(start)
        return (
            f"in {path}, replaced {code(lead + removed[start:], 140)} with {code(lead + added[start:], 220)}"
        )
    return (
        f"in {path}, added {code(added, 220)}"
        if added.strip()
        else f"in {path}, removed {code(removed, 220)}"
    )
