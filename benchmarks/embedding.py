"""Embedding real commit messages, against ONNX Runtime alone: `python -m benchmarks.embedding [owner/name]`.

kgraph imports a repository's latest commit messages as memories, with default settings, and is timed until its backlog
is gone. The baseline tokenises and embeds the same messages with the full weights, in batches of 16 sorted by length,
on as many threads as kgraph's background takes. It reads only the first 512 tokens of a message, and kgraph reads all.
The runs take turns, each with its model loaded, and the figures are medians. The design was tuned on encode/starlette.
"""

import os
import subprocess
import sys
import tempfile
import time
from collections.abc import Callable, Sequence
from functools import partial
from statistics import median
from unittest import mock

import numpy as np
import onnxruntime
from fastembed.common.utils import available_core_count
from tokenizers import Tokenizer

import kgraph
from benchmarks.clones import cloned
from benchmarks.corpora import real_model
from benchmarks.measuring import print_table
from kgraph import config
from kgraph.index.download import model_folder
from kgraph.index.embedder import BUILT_IN, DEFAULT_MODEL, INT8_MODEL, background_threads

COMMITS, ROUNDS, BATCH = 1_500, 3, 16
#: Embeds the messages, and returns the seconds that passed and the seconds of CPU time.
Run = Callable[[Sequence[str]], tuple[float, float]]


def messages(repository: str) -> list[str]:
    command = ["git", "-C", str(cloned(repository)), "log", "-z", "--format=%B", f"--max-count={COMMITS}"]
    log = subprocess.check_output(command, encoding="utf-8", errors="replace")
    return [message.strip() for message in log.split("\0") if message.strip()]


def bare(threads: int, texts: Sequence[str]) -> tuple[float, float]:
    folder = model_folder(config.load(None, os.environ), DEFAULT_MODEL)
    tokenizer = Tokenizer.from_file(str(folder / "tokenizer.json"))
    tokenizer.enable_truncation(512)
    tokenizer.no_padding()
    options = onnxruntime.SessionOptions()
    options.intra_op_num_threads = threads
    session = onnxruntime.InferenceSession(folder / BUILT_IN[DEFAULT_MODEL], options)
    start, cpu = time.perf_counter(), time.process_time()
    encoded = sorted((tokenizer.encode(text).ids for text in texts), key=len)
    for first in range(0, len(encoded), BATCH):
        batch = encoded[first : first + BATCH]
        ids = np.array([tokens + [0] * (len(batch[-1]) - len(tokens)) for tokens in batch])
        mask = (ids != 0).astype(np.int64)
        session.run(None, {"input_ids": ids, "attention_mask": mask, "token_type_ids": np.zeros_like(ids)})
    return time.perf_counter() - start, time.process_time() - cpu


def imported(variables: dict[str, str], texts: Sequence[str]) -> tuple[float, float]:
    with (
        mock.patch.dict(os.environ, variables),
        tempfile.TemporaryDirectory() as folder,
        kgraph.open(folder) as graph,
    ):
        start, cpu = time.perf_counter(), time.process_time()
        graph.ingest({"key": str(n), "value": text} for n, text in enumerate(texts))
        graph.wait_until_indexed()
        return time.perf_counter() - start, time.process_time() - cpu


def main(repository: str = "apache/commons-lang") -> None:
    texts, threads, cores = messages(repository), background_threads(), available_core_count()
    real_model().embed(["downloaded"])
    runs: list[tuple[str, Run, str]] = [
        (f"ONNX Runtime on {threads} of {cores} cores", partial(bare, threads), ""),
        ("ONNX Runtime on all cores", partial(bare, cores), ""),
        ("kgraph, default settings", partial(imported, {}), "at least 0.9"),
        (
            "kgraph, 8-bit weights by the `model` setting",
            partial(imported, {"KGRAPH_MODEL": INT8_MODEL}),
            "at least 1.5",
        ),
    ]
    for _, run, _ in runs:
        run(texts[: 2 * BATCH])
    rounds = [[run(texts) for _, run, _ in runs] for _ in range(ROUNDS)]
    rows = []
    for place, (name, _, target) in enumerate(runs):
        rate = median(len(texts) / each[place][0] for each in rounds)
        by_clock, by_cpu = (median(each[0][n] / each[place][n] for each in rounds) for n in (0, 1))
        rows.append([name, f"{rate:.0f}", f"{by_clock:.2f}", f"{by_cpu:.2f}", target])
    heading = f"{len(texts):,} messages of {repository}"
    print_table([heading, "A second", "Against the first", "By CPU time", "Target"], rows)


if __name__ == "__main__":
    main(*sys.argv[1:])
