"""Hand-built events for the tests."""

import io
import json

from kgraph.memoryflow import Config, audit
from kgraph.memoryflow.values import write_time

ONE = {"num": "1", "den": "1"}


def event(kind, at=0, **fields):
    return {"schema": "memoryflow/1.0", "event_type": kind, "obs_time": write_time(at), **fields}


def declare(at=0, entry="a", **fields):
    return event("MOS_DECLARE", at, entry_id=entry, **fields)


def version(entry, update):
    return {"entry_id": entry, "update_id": update, "content_digest": f"d-{update}"}


def target(entry, update):
    return {"target_entry_id": entry, "target_update_id": update, "target_digest": f"d-{update}"}


def write(at=0, entry="a", update="u1", **fields):
    facts = {"weight": ONE, "ttl_ms": 100, "risk_level": 1}
    return event("MEM_WRITE", at, **version(entry, update) | facts | fields)


def use(at, entry="a", update="u1", kind="MEM_USE", **fields):
    return event(kind, at, **version(entry, update), request_id="r", **fields)


def verify(at, verdict, entry="a", update="u1"):
    return event("MEM_VERIFY", at, **target(entry, update), verdict=verdict, verifier_id="v")


def correct(at, entry="a", update="u1", new="u2", **fields):
    made = {"corrected_update_id": new, "corrected_digest": f"d-{new}", "correction_class": "edit"}
    return event("MEM_CORRECT", at, **target(entry, update), **made, **fields)


def numbered(*events):
    envelope = {"collector_id": "c", "skew_budget_ms": 0}
    return [envelope | {"collector_seq": n, "event_id": f"e{n}"} | one for n, one in enumerate(events, 1)]


def lines(events):
    return "".join(json.dumps(one) + "\n" for one in events).encode()


def judged(*events, profile="P0", **settings):
    return audit(lines(numbered(*events)), Config(profile, **settings))


def printed(report):
    file = io.StringIO()
    report.write_json(file)
    return file.getvalue()


def codes(report):
    return [one["code"] for one in report.certificate["diagnostics"]]


def value(report, name):
    measured = report.score()["metrics"][name]["value"]
    return f"{measured['num']}/{measured['den']}" if isinstance(measured, dict) else measured
