"""Agreement with the published verifier's judgements."""

import json
from dataclasses import replace

import pytest

from kgraph.memoryflow import Config, audit


@pytest.mark.parametrize("profile", ["P0", "P1", "P2"])
def test_every_case_gets_the_expected_judgement(shared, profile):
    streams = sorted((shared / "memoryflow").glob("*.jsonl"))
    assert len(streams) == 24
    for stream in streams:
        case = json.loads(stream.with_suffix(".expected.json").read_text())
        certificate = audit(stream, replace(Config.parse(case["config"]), profile=profile)).certificate
        judged = {
            "status": certificate["status"],
            "diagnostic_codes": sorted({one["code"] for one in certificate["diagnostics"]}),
            "metrics": [{key: m[key] for key in ("name", "status", "value")} for m in certificate["metrics"]],
        }
        assert judged == case["profiles"][profile], stream.name
