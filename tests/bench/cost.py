"""Prints the table in docs/performance.md: what recording costs, from interleaved runs with and without the shim."""

import resource
import shutil
import tempfile
from pathlib import Path
from types import SimpleNamespace

from support.tracing import INFERENCE, LAYERTRACE, PROGRAMS, PYTHON, Report, preloaded, run

ROUNDS = 15
JSON_LOOP = "import json\nfor _ in range(500): json.loads(json.dumps([{'id': n, 'tags': [n] * 9} for n in range(50)]))"


def cpu_seconds(*command, env=None):
    before = resource.getrusage(resource.RUSAGE_CHILDREN)
    assert run(*command, env={"PYTHONMALLOC": "malloc"} | (env or {})).returncode == 0
    after = resource.getrusage(resource.RUSAGE_CHILDREN)
    return after.ru_utime + after.ru_stime - before.ru_utime - before.ru_stime


def measure(command, folder, has_peer):
    capture = folder / "capture"
    shutil.rmtree(capture, ignore_errors=True)
    figures = {
        "plain": cpu_seconds(*command),
        "traced": cpu_seconds(*command, env=preloaded(capture)),
        "peer": cpu_seconds("heaptrack", "-o", folder / "heaptrack", *command) if has_peer else 0,
        "report": cpu_seconds(LAYERTRACE, "report", capture),
        "bytes": sum(path.stat().st_size for path in capture.iterdir()),
    }
    report = Report(capture, "--table", "summary,processes")
    return figures | {"calls": report.summary["events"], "pause": report["processes"][0]["longest_stall_ns"]}


def print_row(title, rounds):
    # Other work on the machine only ever adds time, so the least of each is the best estimate.
    best = SimpleNamespace(**{key: min(one[key] for one in rounds) for key in rounds[0]})
    added = best.traced - best.plain
    is_dense = best.calls > 100_000  # or fixed costs and noise swamp the calls
    cells = [
        title,
        f"{best.calls:,}",
        f"{best.traced / best.plain:.2f}",
        f"{added * 1e9 / best.calls:.0f} ns a call" if is_dense else f"{added * 1e3:.1f} ms",
        f"{(best.peer - best.plain) / added:.1f}" if best.peer else "",
        f"{best.bytes / best.calls:.1f} B a call" if is_dense else f"{best.bytes / 1024:.0f} KiB",
        f"{best.pause / 1e3:.0f} us" if best.pause else "",
        f"{best.report * 1e3:.0f} ms",
    ]
    print(f"| {' | '.join(cells)} |")


def main():
    print("| Workload | Calls | CPU, traced over untraced | Added | heaptrack adds this many times more ", end="")
    print("| Capture | Longest pause | Report |\n|---" + "|---:" * 7 + "|")
    with tempfile.TemporaryDirectory() as name:
        folder = Path(name)
        run(INFERENCE, "--make-weights", folder / "weights")
        for title, command, has_peer in [
            ("The demo", [INFERENCE, folder / "weights"], False),
            ("`malloc` and `free`, 20 frames deep", [PROGRAMS / "calls", "heap", "2000000"], True),
            ("Python's `json`, all through `malloc`", [PYTHON, "-c", JSON_LOOP], True),
            ("`read` of one byte from a file", [PROGRAMS / "calls", "read", "1000000"], False),
            ("NVTX push and pop", [PROGRAMS / "calls", "nvtx", "1000000"], False),
            ("`true`", ["true"], False),
        ]:
            print_row(title, [measure(command, folder, has_peer) for _ in range(ROUNDS)])


main()
