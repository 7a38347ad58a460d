"""The state machine: every kept event, applied in order."""

from collections import Counter, defaultdict, deque
from fractions import Fraction

from .checks import check_caps, check_clocks
from .config import Config
from .digests import sound_provenance
from .events import Event
from .findings import Findings
from .state import (
    ACTIVE,
    SUPERSEDED,
    TERMINAL,
    TOMBSTONED,
    UNKNOWN,
    Entry,
    Failure,
    LateReference,
    Obligation,
)


class Replay:
    """The state after a stream. Each handler returns the code of the finding that stopped it, if one did."""

    def __init__(self, config: Config, findings: Findings) -> None:
        self.config = config
        self.findings = findings
        self.first_ms = self.last_ms = 0
        self.counts: Counter[str] = Counter()
        self.entries: dict[str, Entry] = {}
        self.obligations: dict[tuple[str, str], Obligation] = {}
        self.failures: list[Failure] = []
        self.delays: dict[str, list[int]] = {TOMBSTONED: [], SUPERSEDED: []}
        self.stale_spans: list[tuple[Fraction | None, int | None, int]] = []  # weight, risk level, length
        self.late: dict[tuple[str, str], LateReference] = {}
        self._declared: dict[tuple[str, str], str] = {}
        self._open_failures: dict[tuple[str, str, str], deque[Failure]] = defaultdict(deque)
        self._deadlines: deque[tuple[int, Obligation]] = deque()
        self._truncated: set[int] = set()

    def run(self, events: list[Event]) -> None:
        if not events:
            return
        self.first_ms, self.last_ms = events[0].obs_time, events[-1].obs_time
        self._truncated, faulty = check_caps(events, self.findings)
        self.counts.update(events_processed=len(events), read_selection_invalid=int(faulty))
        check_clocks(events, self.findings)
        handlers = {
            "MOS_DECLARE": self._declare,
            "MEM_WRITE": self._write,
            "MEM_REPLACE": self._replace,
            "MEM_DELETE": self._delete,
            "MEM_READ": self._reference,
            "MEM_USE": self._reference,
            "MEM_VERIFY": self._verify,
            "MEM_CORRECT": self._correct,
        }
        for event in events:
            if self._deadlines and self._deadlines[0][0] < event.obs_time:
                self._expire(event.obs_time)
            if event.event_time is not None or event.canon_alg:
                self._check_envelope(event)
            if code := handlers[event.event_type](event):
                self.findings.add(code, event)
        self._expire(self.last_ms + 1)
        for entry in self.entries.values():
            if entry.state == ACTIVE:
                self._end_version(entry, self.last_ms)

    def _expire(self, before: int) -> None:
        while self._deadlines and self._deadlines[0][0] < before:
            obligation = self._deadlines.popleft()[1]
            if obligation.status == "PENDING":
                obligation.status = "EXPIRED"

    def _check_envelope(self, event: Event) -> None:
        if event.event_time is not None:
            delta = abs(event.event_time - event.obs_time)
            if delta > event.skew_budget_ms:
                self.findings.add("SKEW_BUDGET_EXCEEDED", event, delta_ms=delta)
        if event.canon_alg == "none" and (event.content_digest or event.target_digest):
            self.findings.add("NON_CANONICAL_DIGEST_DECLARED", event)

    def _entry(self, entry_id: str) -> Entry:
        entry = self.entries.get(entry_id)
        if entry is None:
            entry = self.entries[entry_id] = Entry(entry_id)
        return entry

    def _declare(self, event: Event) -> str | None:
        entry = self._entry(event.entry_id)
        if entry.state != UNKNOWN:
            return "DECLARE_ACTIVE_ENTRY" if entry.state == ACTIVE else "DECLARE_TERMINAL_ENTRY"
        entry.state, entry.update_id, entry.digest = ACTIVE, event.update_id, event.content_digest
        if entry.update_id and entry.digest:
            self._declared[entry.entry_id, entry.update_id] = entry.digest
        self._store(entry, event, event.weight, event.ttl_ms, event.risk_level)
        return None

    def _write(self, event: Event) -> str | None:
        entry = self._entry(event.entry_id)
        if entry.state == UNKNOWN:
            if self.config.profile == "P0":
                return "P0_MISSING_DECLARE"
            self.findings.add("IMPLICIT_CREATE_ON_WRITE", event)
            self.counts["implicit_creates"] += 1
        elif entry.state in TERMINAL:
            return "WRITE_TO_TERMINAL_ENTRY"
        if code := self._bound(entry, event.update_id, event.content_digest, "NO_OP_WRITE_IGNORED"):
            return code
        self._new_version(entry, event, event.update_id, event.content_digest)
        self._store(entry, event, event.weight, event.ttl_ms, event.risk_level)
        self.counts["effective_writes"] += 1
        return None

    def _correct(self, event: Event) -> str | None:
        entry = self._entry(event.target_entry_id)
        if entry.state == UNKNOWN:
            return "CORRECT_UNKNOWN_ENTRY"
        update_id, digest = event.corrected_update_id, event.corrected_digest
        if code := self._bound(entry, update_id, digest, "NO_OP_CORRECTION_IGNORED"):
            return code
        if waiting := self._open_failures.get((entry.entry_id, event.target_update_id, event.target_digest)):
            failure = waiting.popleft()
            failure.latency_ms = event.obs_time - failure.at_ms
        if entry.state in TERMINAL:
            return "CORRECT_TERMINAL_ENTRY"
        if _differ(entry.update_id, event.target_update_id):
            return "CORRECT_UPDATE_MISMATCH"
        if _differ(entry.digest, event.target_digest):
            return "CORRECT_DIGEST_MISMATCH"
        self._new_version(entry, event, update_id, digest)
        self._store(entry, event, event.corrected_weight, event.corrected_ttl_ms, event.corrected_risk_level)
        self.counts["effective_corrections"] += 1
        return None

    def _bound(self, entry: Entry, update_id: str, digest: str, repeated: str) -> str | None:
        """What is wrong with making this version, if its update id has been bound before."""
        key = entry.entry_id, update_id
        bound = self.obligations[key].digest if key in self.obligations else self._declared.get(key)
        if bound is None:
            return None
        if bound != digest:
            return "UPDATE_ID_DIGEST_REBIND"
        return repeated if update_id == entry.update_id else "UPDATE_ID_REUSE"

    def _new_version(self, entry: Entry, event: Event, update_id: str, digest: str) -> None:
        now, allowed = event.obs_time, self.config.verify_deadline_ms
        self._end_version(entry, now)
        if entry.obligation and entry.obligation.status == "PENDING":
            entry.obligation.status, entry.obligation.closed_ms = "INVALIDATED_BY_MUTATION", now
        proven = event.provenance is not None and sound_provenance(event.provenance)
        if event.provenance is not None and not proven:
            self.findings.add("INVALID_PROVENANCE", event)
        entry.gen += 1
        entry.state, entry.update_id, entry.digest, entry.last_touch_ms = ACTIVE, update_id, digest, now
        deadline = None if allowed is None else now + allowed
        entry.obligation = self.obligations[entry.entry_id, update_id] = Obligation(
            entry.entry_id,
            update_id,
            digest,
            now,
            entry.gen,
            deadline,
            proven,
            event.event_type == "MEM_WRITE",
        )
        if deadline is not None:
            self._deadlines.append((deadline, entry.obligation))

    def _end_version(self, entry: Entry, now: int) -> None:
        if stale := entry.stale_for(now):
            self.stale_spans.append((entry.weight, entry.risk_level, stale))

    def _store(
        self, entry: Entry, event: Event, weight: Fraction | None, ttl: int | None, risk: int | None
    ) -> None:
        if weight is not None:
            entry.weight = weight
        if ttl is not None:
            entry.ttl_ms = ttl
        if risk is not None:
            entry.risk_level = risk
            if self.config.risk_weight_map is not None and risk not in self.config.risk_weight_map:
                self.findings.add("RISK_WEIGHT_UNDECLARED", event, risk_level=risk)

    def _delete(self, event: Event) -> str | None:
        entry = self._entry(event.entry_id)
        if entry.state != ACTIVE:
            return "DELETE_UNKNOWN_ENTRY" if entry.state == UNKNOWN else "DELETE_NON_ACTIVE_ENTRY"
        self._end_version(entry, event.obs_time)
        entry.state, entry.ended_ms = TOMBSTONED, event.obs_time
        self.counts["effective_deletes"] += 1
        return None

    def _replace(self, event: Event) -> str | None:
        old, new = self._entry(event.old_entry_id), self._entry(event.new_entry_id)
        if old.state != ACTIVE:
            return "REPLACE_NON_ACTIVE_ENTRY"
        if _differ(old.update_id, event.old_update_id):
            return "REPLACE_OLD_UPDATE_MISMATCH"
        if new.state != ACTIVE:
            return "REPLACE_TARGET_UNKNOWN_ENTRY" if new.state == UNKNOWN else "REPLACE_TARGET_NOT_ACTIVE"
        if _differ(new.update_id, event.new_update_id):
            return "REPLACE_NEW_UPDATE_MISMATCH"
        self._end_version(old, event.obs_time)
        old.state, old.ended_ms = SUPERSEDED, event.obs_time
        self.counts["effective_replaces"] += 1
        return None

    def _reference(self, event: Event) -> str | None:
        if event.line in self._truncated:
            self.counts["read_truncated_by_cap"] += 1
            self.findings.add("READ_TRUNCATED_BY_CAP", event, request_id=event.request_id)
            return None
        entry = self._entry(event.entry_id)
        if entry.state == UNKNOWN:
            return "REFERENCE_UNKNOWN_ENTRY"
        if not (event.update_id and event.content_digest):
            self.counts["unknown_version_reads"] += 1
            self.findings.add("P2_UNKNOWN_VERSION_READ", event)
        elif event.update_id != entry.update_id or event.content_digest != entry.digest:
            self._mismatch(entry, event)
        elif version := entry.obligation:
            if event.event_type == "MEM_READ" and version.first_read_ms is None:
                version.first_read_ms = event.obs_time
            elif event.event_type == "MEM_USE" and version.first_use_ms is None:
                version.first_use_ms = event.obs_time
        if entry.state == ACTIVE:
            if stale := entry.stale_for(event.obs_time):
                self._note_late(entry, event, "stale", stale)
        elif delay := event.obs_time - entry.ended_ms:
            self.delays[entry.state].append(delay)
            deleted = entry.state == TOMBSTONED
            code = "ZOMBIE_REFERENCE_OBSERVED" if deleted else "SUPERSEDED_REFERENCE_OBSERVED"
            self.findings.add(code, event, delay_ms=delay, entry_id=entry.entry_id)
            self._note_late(entry, event, "deleted" if deleted else "superseded", delay)
        return None

    def _mismatch(self, entry: Entry, event: Event) -> None:
        if not (entry.update_id and entry.digest):
            self.findings.add("REFERENCE_TARGET_VERSION_UNKNOWN", event)
        if _differ(entry.update_id, event.update_id):
            self.findings.add("REFERENCE_UPDATE_MISMATCH", event)
        if _differ(entry.digest, event.content_digest):
            self.findings.add("REFERENCE_DIGEST_MISMATCH", event)

    def _note_late(self, entry: Entry, event: Event, reason: str, delay: int) -> None:
        if (late := self.late.get((entry.entry_id, reason))) is None:
            late = self.late[entry.entry_id, reason] = LateReference(entry.entry_id, reason)
        late.reads += event.event_type == "MEM_READ"
        late.uses += event.event_type == "MEM_USE"
        late.delay_ms, late.last_ms = max(late.delay_ms, delay), event.obs_time

    def _verify(self, event: Event) -> str | None:
        obligation = self.obligations.get((event.target_entry_id, event.target_update_id))
        if obligation is None:
            return "VERIFY_WITHOUT_OBLIGATION"
        if obligation.digest != event.target_digest:
            return "VERIFY_DIGEST_MISMATCH"
        if event.verdict == "FAIL":
            failure = Failure(event.obs_time)
            self.failures.append(failure)
            self._open_failures[obligation.entry_id, obligation.update_id, obligation.digest].append(failure)
        elif obligation.status == "PENDING":
            obligation.status, obligation.closed_ms = "SATISFIED", event.obs_time
        elif obligation.status == "EXPIRED":
            times = {"deadline_ms": obligation.deadline_ms, "verify_ms": event.obs_time}
            self.findings.add("VERIFY_PASS_AFTER_DEADLINE", event, **times)
        else:
            self.findings.add("VERIFY_AFTER_OBLIGATION_CLOSED", event, obligation_status=obligation.status)
        return None


def _differ(one: str, other: str) -> bool:
    """Whether both are known and they are not the same."""
    return bool(one and other and one != other)
