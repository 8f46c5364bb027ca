"""What recording costs a program. Most of these do nothing but make calls, so they show the cost of a call."""

import sys
from functools import partial
from pathlib import Path

from bench.targets.measuring import (
    CAPTURE,
    at_least,
    at_most,
    capture_bytes,
    cpu_seconds,
    least,
    recorded_calls,
    traced_seconds,
)
from support.tracing import ENGINES_PYTHON, LAYERTRACE, PROGRAMS, preloaded, succeed

JSON_LOOP = """import json
rows = [{f"k{n}": list(range(20)), "s": "x" * n} for n in range(200)]
for _ in range(150): json.loads(json.dumps(rows))"""

# Anonymous memory, and the spool. Pages of the program's own libraries, which stacks are read from, can be dropped.
OWN_KIBIBYTES = r"""
import re
areas = re.split(r"\n(?=[0-9a-f]+-)", open("/proc/self/smaps").read())
print(sum(int(re.search(r"%s: +(\d+)" % ("Rss" if "ltspool" in area else "Anonymous"), area)[1]) for area in areas))"""


def build_dense_calls():
    succeed("cc", "-O2", "-pthread", "-o", "dense_calls", Path(__file__).parents[1] / "dense_calls.c")
    return Path("dense_calls").absolute()


def compare(rounds, command, env=None, **others):
    ways = {"plain": partial(cpu_seconds, *command, env=env), "traced": partial(traced_seconds, *command, env=env)}
    return least(rounds, **ways, **others)


def added_ns(times, calls, way="traced"):
    return (times[way] - times["plain"]) * 1e9 / calls


def measure_heap(rounds, command, **others):
    """All the tools take a native stack for every allocation."""
    env = {"PYTHONMALLOC": "malloc"}
    times = compare(
        rounds,
        command,
        env,
        heaptrack=partial(cpu_seconds, "heaptrack", "-o", "peer", *command, env=env),
        heaptrack_print=lambda: cpu_seconds("heaptrack_print", next(Path().glob("peer.*"))),
        report=partial(cpu_seconds, LAYERTRACE, "report", "--format", "json", CAPTURE),
        **{name: partial(cpu_seconds, *other, env=env) for name, other in others.items()},
    )
    return times, recorded_calls(), capture_bytes()


def heap(rounds):
    dense = build_dense_calls()
    script = ["-c", JSON_LOOP]
    memray = [sys.executable, "-m", "memray", "run", "--native", "-q", "-f", "-o", "memray", *script]
    results = {
        "churn": measure_heap(rounds, [dense, "heap", "4000000"]),
        "churn on 2 threads": measure_heap(rounds, [dense, "heap", "4000000", "2"]),
        "Python JSON": measure_heap(rounds, [sys.executable, *script], memray=memray),
    }
    for name, (times, calls, _) in results.items():
        ours = added_ns(times, calls)
        peers = [peer for peer in ("heaptrack", "memray") if peer in times]
        costs = ", ".join(f"{peer} {added_ns(times, calls, peer):.0f} ns" for peer in peers)
        lead = added_ns(times, calls, "heaptrack") / ours
        yield at_least(f"heaptrack's added CPU over ours, {name}", 5, lead, "x", f"{ours:.0f} ns a call, {costs}")

    alone = added_ns(*results["churn"][:2])
    yield at_most("A heap call on 2 threads, over on 1", 1.3, added_ns(*results["churn on 2 threads"][:2]) / alone, "x")
    crowded = added_ns(compare(rounds, [dense, "heap", "16000000", "16"]), recorded_calls())
    yield at_most("The same on 16 threads", 1.3, crowded / alone, "x")

    for name, limit in (("churn", 4.5), ("Python JSON", 2)):
        _, calls, size = results[name]
        yield at_most(f"Capture for each call, {name}", limit, size / calls, " B")
    for name, (times, calls, _) in results.items():
        ratio = times["report"] / times["heaptrack_print"]
        both = (times["heaptrack"] + times["heaptrack_print"]) / (times["traced"] + times["report"])
        remark = f"{times['report'] * 1e9 / calls:.0f} ns an event; with the run, heaptrack takes {both:.1f}x as much"
        yield at_most(f"The report's CPU over heaptrack_print's, {name}", 1, ratio, "x", remark)


def calls(rounds):
    dense = build_dense_calls()
    count = 20_000_000
    command = [PROGRAMS / "calls", "heap", str(count)]
    for what, limit, env in [
        ("Added to a heap call, sampled at 64 KB", 15, {"LAYERTRACE_HEAP_SAMPLE": "64KB"}),
        ("The same while paused", 3, {"LAYERTRACE_PAUSED": 1}),
    ]:
        yield at_most(what, limit, added_ns(compare(rounds, command, env), count), " ns")

    count, share = 1_000_000, 50  # strace makes fewer calls, and its time is scaled
    for kind in ("read", "write", "pread"):
        strace = partial(cpu_seconds, "strace", "-o", "peer", dense, kind, str(count // share))
        times = compare(rounds, [dense, kind, str(count)], strace=strace)
        remark = f"strace {(times['strace'] * share - times['plain']) * 1e6 / count:.0f} us"
        yield at_most(f"Added to a `{kind}` of a file", 150, added_ns(times, count), " ns", remark)

    count = 2_000_000
    times = compare(rounds, [PROGRAMS / "calls", "nvtx", str(2 * count)])
    yield at_most("An NVTX range, push and pop", 100, added_ns(times, count), " ns")


def start(rounds):
    yield at_most("Added to `true`", 2, added_ns(compare(10 * rounds, ["true"]), 1) / 1e6, " ms")
    python, env = ENGINES_PYTHON, {"PYTHONDONTWRITEBYTECODE": ""}
    times = compare(rounds, [python, "-c", "import torch"], env)
    theirs = cpu_seconds("heaptrack", "-o", "peer", python, "-c", "import torch", env=env) / times["plain"]
    yield at_most(
        "`import torch`, over untraced", 1.3, times["traced"] / times["plain"], "x", f"heaptrack {theirs:.1f}x"
    )

    for name, script in (("Python JSON", JSON_LOOP), ("`import torch`", "import torch")):
        command = [python, "-c", script + OWN_KIBIBYTES]
        plain, traced = (int(succeed(*command, env=own)) for own in (env, preloaded("sized", env)))
        yield at_most(f"The shim's memory, {name}", 64, (traced - plain) / 1024, " MiB")
