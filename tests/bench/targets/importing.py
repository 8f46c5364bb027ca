"""Our whole report on a PyTorch trace, against Holistic Trace Analysis only loading it."""

import gzip
import json
from pathlib import Path

from bench.targets.measuring import at_least, use_of
from support.cuda_double import TRACES
from support.tracing import BUILD, LAYERTRACE

LOAD = """import os, sys, time
from hta.trace_analysis import TraceAnalysis
start = time.process_time()
TraceAnalysis({0: sys.argv[1]}, os.path.dirname(sys.argv[1]))
print(time.process_time() - start)"""
IDS = ("correlation", "External id", "Ev Idx")


def repeat(trace, times):
    """As if the profiler had been left on for so many times as long."""
    whole = json.loads(gzip.decompress(trace.read_bytes()))
    events = whole.pop("traceEvents")
    timed = [event for event in events if event["ph"] != "M"]
    length = int(max(event["ts"] + event.get("dur", 0) for event in timed) - min(event["ts"] for event in timed)) + 1000
    path = Path(f"{times}/trace.json").absolute()
    path.parent.mkdir()
    with path.open("w") as out:
        out.write(json.dumps(whole | {"traceEvents": events})[:-2])
        for _ in range(times - 1):
            for event in timed:
                event["ts"] += length
                for owner, name in [(event, "id"), *((event.get("args", {}), name) for name in IDS)]:
                    if isinstance(owner.get(name), int):
                        owner[name] += 10_000_000
            out.write(", " + json.dumps(timed)[1:-1])
        out.write("]}")
    return path


def traces(rounds):
    for trace in TRACES.glob("h100-owlv2-5x.json.gz"):
        for times, own_rounds in ((1, rounds), (10, 2)):
            path = repeat(trace, times)
            ours, theirs = [], []
            for _ in range(own_rounds):
                ours.append(use_of(LAYERTRACE, "report", path))
                theirs.append(use_of(BUILD / "readers/bin/python", "-c", LOAD, path))
            seconds, loading = min(use.cpu_seconds for use in ours), min(float(use.output) for use in theirs)
            memory, their_memory = ours[0].mebibytes, theirs[0].mebibytes
            name = f"a trace of {path.stat().st_size / 1e6:.0f} MB"
            yield at_least(f"HTA's CPU over ours, {name}", 10, loading / seconds, "x", f"ours is {seconds:.2f} s")
            yield at_least("The same for memory", 10, their_memory / memory, "x", f"ours is {memory:.0f} MiB")
