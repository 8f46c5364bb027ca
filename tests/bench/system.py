"""Prints the figures in docs/system.md: what sampling the system costs."""

import statistics
import tempfile

from bench.targets.measuring import cpu_seconds
from support.tracing import PYTHON, Report, preloaded, succeed

# It makes a call whenever a sample is due, but too few to fill a block: so all its pauses are samples.
IDLER = "import os, time\nfor _ in range(400): time.sleep(0.01); os.write(1, b'')"


def start_and_exit_ms(interval):
    with tempfile.TemporaryDirectory() as capture:
        return cpu_seconds("true", env=preloaded(capture, {"LAYERTRACE_SYSTEM_INTERVAL": interval})) * 1e3


def main():
    with tempfile.TemporaryDirectory() as capture:
        succeed(PYTHON, "-S", "-c", IDLER, env=preloaded(capture))
        early, whole = Report(capture, "--to", "1s"), Report(capture)
    paused = whole.row("processes")["stall_ns"] - early.row("processes")["stall_ns"]
    samples = whole.row("system")["samples"] - early.row("system")["samples"] - 1  # the last makes no pause
    share = paused / (whole.row("processes")["duration_ns"] - 1e9)
    print(f"A sample takes {paused / samples / 1e3:.0f} us; {samples} of them took {share:.2%} of a core.")

    added = statistics.median(start_and_exit_ms("100ms") - start_and_exit_ms("off") for _ in range(200))
    print(f"Sampling adds {added:.2f} ms to a process's start and exit.")


main()
