import json

import pytest

from kgraph.memoryflow.sample import sample


@pytest.fixture
def flow(quick_cli, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    quick_cli("flow", "sample", "--out", "good.jsonl")
    (tmp_path / "bad.jsonl").write_bytes(sample() + b"{oops\n")
    return lambda *words, code=0: quick_cli("flow", *words, code=code)


def test_a_file_is_audited_without_a_store(cli):
    done = cli("flow", "audit", "-", "--profile", "p0", input=sample().decode())
    assert done.stdout.startswith("VALID under P0")
    assert "api-style  superseded" in done.stdout
    assert not cli.store.exists()


@pytest.mark.parametrize("words", [["validate"], ["audit"], ["score"], ["diff", "good.jsonl"]])
@pytest.mark.parametrize("form", ["text", "json"])
def test_an_invalid_stream_exits_2(flow, words, form):
    assert flow(*words, "good.jsonl", "--format", form).stdout
    assert flow(*words, "bad.jsonl", "--format", form, code=2).stdout
    flow(*words, "absent.jsonl", "--format", form, code=2)


def test_flags_override_the_configuration_which_is_never_picked_up_unasked(flow):
    def config(*words):
        return json.loads(flow("audit", "good.jsonl", "--format", "json", *words).stdout)["config"]

    flow("init")
    assert "--force" in flow("init", code=1).stderr
    assert config()["uptake_horizon_ms"] is None
    chosen = config("--config", "memoryflow.json", "--correction-horizon-ms", "0")
    assert (chosen["uptake_horizon_ms"], chosen["correction_horizon_ms"]) == (300_000, 0)


def test_a_saved_certificate_is_the_printed_one_and_can_be_explained(flow, tmp_path):
    flow("audit", "bad.jsonl", "--out", "certificate.json", code=2)
    printed = flow("audit", "bad.jsonl", "--format", "json", code=2).stdout
    assert (tmp_path / "certificate.json").read_text() == printed
    explained = flow("explain-report", "certificate.json").stdout
    assert f"line {len(sample().splitlines()) + 1}: ERROR JSON_PARSE_ERROR" in explained
    assert "NONCOMPARABLE" in explained


@pytest.mark.parametrize("content", ["", "[]", '{"status": 1}', "[" * 100_000], ids=range(4))
def test_a_bad_configuration_or_certificate_exits_1(flow, tmp_path, content):
    (tmp_path / "bad.json").write_text(content)
    assert "bad.json" in flow("score", "good.jsonl", "--config", "bad.json", code=1).stderr
    flow("explain-report", "bad.json", code=1)


def test_the_stream_is_not_overwritten_by_its_certificate(flow, tmp_path):
    flow("audit", "good.jsonl", "--out", "./good.jsonl", code=1)
    assert (tmp_path / "good.jsonl").read_bytes() == sample()


def test_the_store_is_exported_and_audited_by_key(flow, quick_cli, tmp_path):
    graph = quick_cli.graph
    graph.store("<rest>", "services talk rest", namespace="api")
    graph.store("grpc", "now something else")
    graph.link("grpc", "supersedes", "<rest>")
    graph.search("services talk rest", superseded=True)
    assert flow("export").stdout == graph.flow_export()
    assert len(json.loads(flow("export", "--format", "json").stdout)) == graph.flow_audit().events
    assert "api:<rest>  superseded  reads 1, uses 0" in flow("audit").stdout
    certificate = json.loads(flow("audit", "--format", "json").stdout)
    assert (certificate["status"], certificate["still_used"][0]["key"]) == ("VALID", "<rest>")
    flow("audit", "--out", "report.HTML")
    assert "api:&lt;rest&gt;" in (tmp_path / "report.HTML").read_text()
