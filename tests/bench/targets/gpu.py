"""The shim's part of a kernel launch. The double allocates as it simulates, so only CUDA and layers are recorded."""

import re

from bench.targets.measuring import CAPTURE, at_most, capture_bytes, least, traced_seconds
from support.cuda_double import REPLAY, TRACES
from support.tracing import PROGRAMS, SHIM, Report, succeed, under_shim

LAUNCHES = 500_000
SAMPLES_A_SECOND = 1999
WITHOUT_HEAP = {"LAYERTRACE_ONLY": "cuda,layers"}
LOOP = [PROGRAMS / "gpu_launch_loop", str(LAUNCHES)]


def seconds_in_shim():
    """By perf, since most of what tracing adds is the simulated CUPTI's."""
    perf = ["perf", "record", "-q", "-o", "perf.data", "-e", "cpu-clock", "-F", str(SAMPLES_A_SECOND)]
    succeed(*perf, *under_shim("sampled", WITHOUT_HEAP), *LOOP)
    lines = succeed("perf", "report", "-i", "perf.data", "--stdio", "-q", "-n", "--sort", "dso")
    return int(re.search(rf"(\d+) +{SHIM.name}", lines)[1]) / SAMPLES_A_SECOND


def size_row(what, *command):
    traced_seconds(*command, env=WITHOUT_HEAP)
    report = Report(CAPTURE)
    assert report.summary["dropped_events"] == 0
    kernels, calls = (sum(row["calls"] for row in report[table]) for table in ("kernels", "api_calls"))
    remark = f"{kernels:,} kernels, and {calls / kernels:.1f} CUDA calls for each"
    return at_most(f"Capture for each kernel, {what}", 12, capture_bytes() / kernels, " B", remark)


def launches(rounds):
    nanoseconds = least(rounds, shim=seconds_in_shim)["shim"] * 1e9 / LAUNCHES
    yield at_most("Our share of a kernel launch, on the double", 500, nanoseconds, " ns")
    yield size_row("a loop of launches", *LOOP)
    for trace in TRACES.glob("rtx2080ti-resnet-train-30steps.*"):
        yield size_row("a replay of ResNet's training", REPLAY, "--max-wait-us", "10", trace)
