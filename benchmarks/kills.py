"""Kill kgraph again and again, then count what was lost or applied twice: `python -m benchmarks.kills [KILLS]`.

Three quarters of the kills come during the long jobs of `benchmarks.interruptions`. The others are of an owner that
four processes write to.

Each of those is a SIGKILL at a random moment of the owner's life: while it opens its views, while it serves
writes with a checkpoint forced every few kilobytes, or while it saves its indexes after being told to stop. The
writers supply their vectors, so that no time goes to loading the model.
"""

import multiprocessing
import os
import random
import signal
import sys
import tempfile
import threading
import time
from collections import Counter
from multiprocessing.connection import Connection
from multiprocessing.synchronize import Event
from pathlib import Path
from typing import NamedTuple

import kgraph
from benchmarks import interruptions
from benchmarks.measuring import apart, print_table
from kgraph import wire
from kgraph.owner.connection import attach

WRITERS = 4
#: A new owner's first `why` in Cypher can outlast most owners here, and a caller gives up after 50 of them. So some
#: live longer.
GRACE_EVERY, GRACE_SECONDS = 8, 2.0
ENVIRONMENT = {"KGRAPH_CHECKPOINT_BYTES": "4096"}


class Outcome(NamedTuple):
    kills: Counter[str]
    acknowledged: int
    faults: list[str]


def _vector(writer: int, n: int) -> list[float]:
    draw = random.Random(f"{writer} {n}")
    return [draw.gauss(0, 1) for _ in range(384)]


def _write(folder: str, writer: int, pause: float, done: Event, report: Connection) -> None:
    """Each round is three writes: a new memory with an edge, an overwrite, and a guarded overwrite."""
    n = 0
    try:
        with attach(folder) as graph:
            graph.store(f"{writer}-0", "start", embedding=_vector(writer, 0))
            while not done.wait(pause):
                n += 1
                vector = _vector(writer, n)
                graph.store(f"{writer}-{n}", f"round {n}", caused_by=f"{writer}-{n - 1}", embedding=vector)
                graph.store(f"{writer}-count", str(n), embedding=vector)
                graph.store(f"{writer}-guarded", str(n), if_version=n - 1, embedding=vector)
                # Reading through the database makes it take in the writes, and so reach its checkpoints.
                if n % 3 == writer % 3 and not graph.why(f"{writer}-{n}", depth=1, engine="cypher"):
                    raise kgraph.Error(f"the edge into {writer}-{n} is not in the database")
        report.send((n, None))
    except kgraph.Error as error:
        report.send((n, f"writer {writer} got an error: {error}"))


def _kill_once(folder: str, draw: random.Random, last: int, grace: float) -> tuple[int, str]:
    while not (owner := wire.find(folder)) or owner["pid"] == last:
        time.sleep(0.005)
    moment = "writing" if grace else draw.choice(["opening", "writing", "writing", "writing", "saving"])
    if moment == "opening":
        time.sleep(draw.uniform(0, 0.3))
    else:
        wire.call(folder, wire.message("cypher", {"query": "RETURN 1"}))
        time.sleep(grace + draw.uniform(0, 0.5))
    if moment == "saving":
        threading.Thread(target=wire.stop, args=(owner,)).start()
        time.sleep(draw.uniform(0, 0.15))
    if (wire.find(folder) or {}).get("pid") != owner["pid"]:
        return owner["pid"], "too late"
    os.kill(owner["pid"], signal.SIGKILL)
    return owner["pid"], moment


def _audit(folder: str, rounds: list[int]) -> list[str]:
    faults = []
    with attach(folder) as graph:
        held = {memory.key: (memory.value, memory.version) for memory in graph.memories()}
        expected = {}
        for writer, count in enumerate(rounds):
            expected[f"{writer}-0"] = ("start", 1)
            expected |= {f"{writer}-{n}": (f"round {n}", 1) for n in range(1, count + 1)}
            expected |= {f"{writer}-{name}": (str(count), count) for name in ("count", "guarded")}
        for key in sorted(expected.keys() | held.keys()):
            if held.get(key) != expected.get(key):
                faults.append(f"{key} is {held.get(key)}, not {expected.get(key)}")
        found = {
            "edges": len(graph.edges()),
            "edges in the database": graph.cypher("MATCH ()-[e]->() RETURN count(e) AS n")[0]["n"],
        }
        faults += [
            f"{count} {what}, not {sum(rounds)}" for what, count in found.items() if count != sum(rounds)
        ]
        if backlog := graph.stats().backlog:
            faults.append(f"{backlog} vectors are missing")
    return faults


def run(folder: Path, kills: int, *, seed: int = 0, pause: float = 0.0) -> Outcome:
    context, draw = multiprocessing.get_context("spawn"), random.Random(seed)
    done, pipes = context.Event(), [context.Pipe(duplex=False) for _ in range(WRITERS)]
    writers = [
        context.Process(target=_write, args=(str(folder), n, pause, done, pipes[n][1]))
        for n in range(WRITERS)
    ]
    moments: Counter[str] = Counter()
    for writer in writers:
        writer.start()
    try:
        last = 0
        while moments.total() < kills and all(writer.is_alive() for writer in writers):
            grace = GRACE_SECONDS if moments.total() % GRACE_EVERY == GRACE_EVERY - 1 else 0
            last, moment = _kill_once(str(folder), draw, last, grace)
            moments.update([moment] * (moment != "too late"))
    finally:
        done.set()
        for writer in writers:
            writer.join()
    reports = [pipe.recv() if pipe.poll() else (0, "a writer crashed") for pipe, _ in pipes]
    rounds = [count for count, _ in reports]
    faults = [fault for _, fault in reports if fault] or _audit(str(folder), rounds)
    if owner := wire.settled(str(folder)):
        wire.stop(owner)
    return Outcome(moments, WRITERS + 3 * sum(rounds), faults)


def _of_owner(kills: int) -> Outcome:
    with tempfile.TemporaryDirectory() as folder:
        os.environ.update(ENVIRONMENT, KGRAPH_MODEL_CACHE=folder)
        # The pause keeps the store small enough that rebuilding it does not come to fill the whole run.
        return run(Path(folder, "store"), kills, pause=0.1)


def main() -> None:
    kills = int(sys.argv[1]) if sys.argv[1:] else 500
    outcomes = {"An owner": apart(_of_owner, kills // 4)}
    outcomes["A long job"] = Outcome(*interruptions.run(kills - kills // 4))
    rows = []
    for name, outcome in outcomes.items():
        moments = ", ".join(f"{count} while {moment}" for moment, count in sorted(outcome.kills.items()))
        counts = [f"{outcome.acknowledged:,}", str(len(outcome.faults))]
        rows.append([name, f"{outcome.kills.total():,} ({moments})", *counts, "0"])
    print_table(["Of", "Kills", "Acknowledged writes", "Lost, doubled or failed", "Target"], rows)
    sys.exit("\n".join(fault for outcome in outcomes.values() for fault in outcome.faults[:20]) or None)


if __name__ == "__main__":
    main()
