"""Prints the table in docs/servers.md: what a call costs while recording is paused, from interleaved runs."""

import tempfile

from bench.targets.measuring import cpu_seconds
from support.tracing import PROGRAMS, preloaded

ROUNDS = 9
SETTINGS = [None, {"LAYERTRACE_PAUSED": 1}, {"LAYERTRACE_DELAY": "1h"}]


def seconds_for(kind, calls, settings):
    with tempfile.TemporaryDirectory() as folder:
        return cpu_seconds(PROGRAMS / "calls", kind, str(calls), env=settings and preloaded(folder, settings))


print("| Call | Untraced | Added while paused | Added during a delay |\n|---|---:|---:|---:|")
for title, kind, calls in [
    ("NVTX push or pop", "nvtx", 20_000_000),
    ("`read` of one byte", "read", 1_000_000),
]:
    rounds = [[seconds_for(kind, calls, settings) for settings in SETTINGS] for _ in range(ROUNDS)]
    # Other work on the machine only ever adds time.
    plain, *others = (min(times) * 1e9 / calls for times in zip(*rounds, strict=True))
    print(f"| {title} | {plain:.1f} ns | {' | '.join(f'{time - plain:.1f} ns' for time in others)} |")
