"""The checks that need the whole stream, made before it is replayed."""

from collections import defaultdict
from itertools import pairwise
from operator import attrgetter

from .events import Event
from .findings import Findings

_selection_key = attrgetter("rank", "entry_id", "update_id")


def check_caps(events: list[Event], findings: Findings) -> tuple[set[int], bool]:
    """The lines of the reads that fall beyond their request's cap, and whether any request is faulty."""
    capped = {event.request_id for event in events if event.cap is not None}
    requests = defaultdict(list)
    for event in events:
        if event.event_type == "MEM_READ" and event.request_id in capped:
            requests[event.request_id].append(event)
    truncated: set[int] = set()
    faulty = False
    for request_id, reads in requests.items():
        if codes := _selection_faults(reads):
            faulty = True
            for code in codes:
                findings.add(code, reads[0], request_id=request_id)
        else:
            truncated.update(read.line for read in sorted(reads, key=_selection_key)[reads[0].cap :])
    return truncated, faulty


def _selection_faults(reads: list[Event]) -> list[str]:
    caps = {read.cap for read in reads}
    ranked = [_selection_key(read) for read in reads if read.rank is not None]
    faults = {
        "READ_CAP_MISSING_ON_GROUP_MEMBER": None in caps,
        "READ_CAP_INCONSISTENT": None not in caps and len(caps) > 1,
        "READ_CAP_MISSING_RANK": len(ranked) < len(reads),
        "READ_SELECTION_TIE": len(set(ranked)) < len(ranked),
    }
    return [code for code, holds in faults.items() if holds]


def check_clocks(events: list[Event], findings: Findings) -> None:
    for before, event in pairwise(sorted(events, key=attrgetter("collector_id", "collector_seq"))):
        regression = before.obs_time - event.obs_time
        if regression > event.skew_budget_ms and before.collector_id == event.collector_id:
            findings.add("COLLECTOR_OBS_TIME_REGRESSION", event, regression_ms=regression)
