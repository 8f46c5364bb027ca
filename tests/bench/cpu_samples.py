"""Prints the figures in docs/cpu.md and docs/leak-check.md: shares beside perf's of the same run, and costs."""

import re
import shutil
import tempfile
from collections import Counter
from pathlib import Path

from bench.targets.measuring import cpu_seconds
from support.tracing import PROGRAMS, PYTHON, Report, preloaded, run, succeed, under_shim

SCRIPT = """
import json, re, zlib
text = json.dumps([{'id': n, 'name': f'item {n}'} for n in range(20000)])
for _ in range(300):
    re.findall(r'item \\d+', text), zlib.crc32(text.encode() * 8), sum(n * n for n in range(200000))
"""
JSON_LOOP = "import json\nfor _ in range(500): json.loads(json.dumps([{'id': n, 'tags': [n] * 9} for n in range(50)]))"
RATE = 1999


def perf_counts(data):
    listing = run("perf", "script", "-i", data, "-F", "comm,ip,sym,dso").stdout.decode()
    found = re.findall(r"^\s*(\S+)\s+[0-9a-f]+ (.*) \((.*)\)$", listing, re.MULTILINE)
    # A clone's symbol, such as f.constprop.0, is f in the debug information.
    return Counter(
        "[unknown]" if module.endswith("libtrace.so") else symbol.split(".")[0]  # we do not name the shim's functions
        for thread, symbol, module in found
        if thread not in ("layertrace-cpu", "env")
    )


def compare(title, command, folder):
    capture = folder / title
    # Another rate, so that the two do not take the same samples.
    perf = ["perf", "record", "-q", "-e", "cpu-clock:u", "-F", "2503", "-o", folder / "perf.data"]
    succeed(*perf, *under_shim(capture, {"LAYERTRACE_CPU_RATE": RATE}), *command)
    theirs = perf_counts(folder / "perf.data")
    report = Report(capture, "--table", "cpu_functions,cpu_sampling")
    ours = Counter()
    for row in report["cpu_functions"]:
        ours[row["function"].split(".")[0]] += row["self_ns"] - (row["kernel_ns"] or 0)
    named = [name for name, _ in theirs.most_common() if name != "[unknown]"][:4]
    shares = [(name, ours[name] / ours.total(), theirs[name] / theirs.total()) for name in named]
    (process,) = report["cpu_sampling"]
    print(
        f"| {title} | {process['samples']:,} | {process['sampled_ns'] / process['used_ns']:.1%} | "
        f"`{shares[0][0]}`: {shares[0][1]:.1%}, {shares[0][2]:.1%} | "
        f"{max(abs(mine - other) for _, mine, other in shares) * 100:.1f} points |"
    )


def print_costs(folder):
    """Of each option, over recording without it. The least of several runs, since other work only adds time."""
    seconds = {"LAYERTRACE_QUIET": [], "LAYERTRACE_CPU": [], "LAYERTRACE_LEAK_CHECK": []}
    for variable in [*seconds] * 15:
        shutil.rmtree(folder / "cost", ignore_errors=True)
        env = preloaded(folder / "cost", {variable: 1, "PYTHONMALLOC": "malloc"})
        seconds[variable].append(cpu_seconds(PYTHON, "-c", JSON_LOOP, env=env))
    plain = min(seconds.pop("LAYERTRACE_QUIET"))
    for variable, times in seconds.items():
        print(f"{variable}=1 takes {min(times) / plain:.2f} times the CPU time of recording without it.")


def main():
    print("| Program | Samples | Of its CPU time | Hottest function: here, in perf | Largest gap among the top four |")
    print("|---|---:|---:|---|---:|")
    with tempfile.TemporaryDirectory() as name:
        compare("hot_layers", [PROGRAMS / "hot_layers", "40"], Path(name))
        compare("python3", [PYTHON, "-c", SCRIPT], Path(name))
        print()
        print_costs(Path(name))


main()
