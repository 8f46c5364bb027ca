"""Prints the table of targets in docs/performance.md. A miss is shown, and is no failure."""

import argparse
import os
import tempfile

from bench.targets import gpu, importing, recording, scale

PARTS = {
    "heap": recording.heap,
    "calls": recording.calls,
    "start": recording.start,
    "gpu": gpu.launches,
    "import": importing.traces,
    "scale": scale.billion,
}

parser = argparse.ArgumentParser(description=__doc__)
parser.add_argument("parts", nargs="*", help=f"some of {', '.join(PARTS)}")
parser.add_argument("--rounds", type=int, default=7)
options = parser.parse_args()
if unknown := set(options.parts) - set(PARTS):
    parser.error(f"there is no part {unknown.pop()}")

print("| What | Target | Measured | Met |\n|---|---:|---|---|")
for part in options.parts or PARTS:
    with tempfile.TemporaryDirectory() as folder:
        os.chdir(folder)
        for row in PARTS[part](options.rounds):
            print(f"| {' | '.join(row)} |", flush=True)
        os.chdir("/")
