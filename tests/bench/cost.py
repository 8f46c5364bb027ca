"""Prints the table in docs/performance.md: what recording costs, from interleaved runs beside other tools."""

import argparse
import os
import resource
import shutil
import sys
import tempfile
from dataclasses import dataclass
from pathlib import Path

from support.tracing import BUILD, INFERENCE, LAYERTRACE, PROGRAMS, Report, preloaded, succeed

JSON_LOOP = "import json\nfor _ in range(500): json.loads(json.dumps([{'id': n, 'tags': [n] * 9} for n in range(50)]))"

# Both of the heap's take a native stack for every allocation, as we do.
PEERS = {
    "heaptrack": lambda command: ["heaptrack", "-o", "peer", *command],
    "memray": lambda command: [command[0], "-m", "memray", "run", "--native", "-q", "-f", "-o", "peer", *command[1:]],
    "strace": lambda command: ["strace", "-o", "peer", *command],
}
PEER_EVERY = 3  # rounds, since they are most of the time
STRACE_SHARE = 50  # it makes this many times fewer calls


@dataclass
class Workload:
    title: str
    command: list
    peers: tuple = ()
    variables: dict | None = None
    is_dense: bool = True  # or fixed costs swamp the calls


def workloads():
    dense, calls = Path.cwd() / "dense_calls", "2000000"
    succeed("cc", "-O2", "-pthread", "-o", dense, Path(__file__).with_name("dense_calls.c"))
    succeed(INFERENCE, "--make-weights", "weights")
    yield Workload("The demo", [INFERENCE, "weights"], is_dense=False)
    yield Workload("`malloc` and `free`, by 64 stacks 20 frames deep", [dense, "heap", calls], ("heaptrack",))
    for threads in ("2", "16"):
        yield Workload(f"The same on {threads} threads", [dense, "heap", calls, threads], ("heaptrack",))
    json_loop, by_malloc = [sys.executable, "-c", JSON_LOOP], {"PYTHONMALLOC": "malloc"}
    yield Workload("Python's `json`, all through `malloc`", json_loop, ("heaptrack", "memray"), by_malloc)
    for kind in ("read", "write", "pread"):
        yield Workload(f"`{kind}` of one byte of a file", [dense, kind, "1000000"], ("strace",))
    yield Workload("NVTX push and pop", [PROGRAMS / "calls", "nvtx", "1000000"])
    yield Workload("`true`", ["true"], is_dense=False)
    if (BUILD / "engines/installed").exists():
        command, compiled_once = [BUILD / "engines/bin/python", "-c", "import torch"], {"PYTHONDONTWRITEBYTECODE": ""}
        yield Workload("`import torch`", command, ("heaptrack",), compiled_once)


def cpu_seconds(command, variables=None):
    before = resource.getrusage(resource.RUSAGE_CHILDREN)
    succeed(*command, env=variables)
    after = resource.getrusage(resource.RUSAGE_CHILDREN)
    return after.ru_utime + after.ru_stime - before.ru_utime - before.ru_stime


def peer_seconds(peer, workload):
    share = STRACE_SHARE if peer == "strace" else 1
    *start, last = workload.command
    return (
        cpu_seconds(PEERS[peer]([*start, last if share == 1 else str(int(last) // share)]), workload.variables) * share
    )


def measure(workload, with_peers):
    capture = Path("capture").absolute()
    shutil.rmtree(capture, ignore_errors=True)
    figures = {
        "plain": cpu_seconds(workload.command, workload.variables),
        "traced": cpu_seconds(workload.command, preloaded(capture, workload.variables)),
    }
    if not with_peers:
        return figures
    report = Report(capture, "--table", "summary,processes")
    assert report.summary["dropped_events"] == 0
    return {
        **figures,
        **{peer: peer_seconds(peer, workload) for peer in workload.peers},
        "report": cpu_seconds([LAYERTRACE, "report", capture]),
        "bytes": sum(path.stat().st_size for path in capture.iterdir()),
        "calls": report.summary["events"],
        "pause": report["processes"][0]["longest_stall_ns"] or 0,
    }


def print_row(workload, rounds):
    # Other work on the machine only ever adds time, so the least of each is the best estimate.
    best = {key: min(one[key] for one in rounds if key in one) for key in rounds[0]}
    added, calls = best["traced"] - best["plain"], best["calls"]
    cost = f"{added * 1e9 / calls:.0f} ns a call" if workload.is_dense else f"{added * 1e3:.1f} ms"
    cells = [
        workload.title,
        f"{calls:,}",
        f"{best['traced'] / best['plain']:.2f}",
        cost if added > 0 else "within the noise",
        ", ".join(f"{peer} {(best[peer] - best['plain']) / added:.1f}" for peer in workload.peers if added > 0),
        f"{best['bytes'] / calls:.1f} B a call" if workload.is_dense else f"{best['bytes'] / 1024:.0f} KiB",
        f"{best['pause'] / 1e3:.0f} us" if best["pause"] else "",
        f"{best['report'] * 1e3:.0f} ms",
    ]
    print(f"| {' | '.join(cells)} |", flush=True)


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("words", nargs="*", help="run only the workloads whose titles hold one of these")
    parser.add_argument("--rounds", type=int, default=9)
    options = parser.parse_args()
    print("| Workload | Calls | CPU, traced over untraced | Added | Others add this many times more ", end="")
    print("| Capture | Longest pause | Report |\n|---" + "|---:" * 7 + "|")
    with tempfile.TemporaryDirectory() as name:
        os.chdir(name)
        for workload in workloads():
            if any(word in workload.title for word in options.words or [""]):
                print_row(workload, [measure(workload, index % PEER_EVERY == 0) for index in range(options.rounds)])


main()
