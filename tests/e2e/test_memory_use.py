"""The peak, churn, pools, and what is resident."""

import random
import re
from pathlib import Path

import pytest

from support.chrome_trace import write
from support.tracing import PROGRAMS, PYTHON, Report, functions, preloaded, succeed, text, trace

MIB = 1 << 20


def test_steps_whose_heap_was_left_out_are_not_steps_that_allocated_nothing():
    for capture, skipped in ("whole", ""), ("part", "heap"), ("other_part", "heap"):
        succeed(PROGRAMS / "peak", env=preloaded(capture, {"LAYERTRACE_SKIP": skipped}))
    assert Report("whole", "part", "other_part").row("memory", space="host")["allocations_per_step"] == 101


def test_the_peak_has_its_step_its_layer_and_its_stacks():
    report = trace(PROGRAMS / "peak")
    host = report.row("memory", space="host", peak_step=6, peak_layer="request/layer.1")
    holders = report.rows("memory_peak", space="host")
    assert [(functions(row)[0], row["live_bytes"]) for row in holders[:2]] == [
        ("load_weights", 24 * MIB),
        ("make_activations", 4 * MIB),
    ]
    assert sum(row["live_bytes"] for row in holders) == host["peak_bytes"]
    assert report.row("memory_peak_modules", space="host", module="peak")["live_bytes"] >= 28 * MIB
    assert "come_too_late" not in [functions(row)[0] for row in holders]

    largest = report.rows("largest_allocations", space="host")[1]
    assert (largest["size_bytes"], largest["count"], largest["step"]) == (4 * MIB, 1, 6)
    churn = report["memory_churn"][0]
    assert (functions(churn)[0], churn["count"], churn["total_bytes"]) == ("churn", 1000, 40000)
    assert (churn["count_per_step"], host["allocations_per_step"]) == (100, 101)
    assert report.row("step_memory", step=6, space="host", net_bytes=0)["peak_bytes"] == host["peak_bytes"]

    slices = report.rows("memory_timeline", space="host")
    assert max(row["peak_bytes"] for row in slices) == host["peak_bytes"]
    assert sum(row["allocated_bytes"] for row in slices) == host["allocated_bytes"]
    assert slices[-1]["live_bytes"] == host["live_bytes"]

    page = text("memory", "capture")
    assert re.search(r"heap: 28.0 MiB at .*, in step 6, in request/layer.1\.", page)
    assert re.search(r"24.0 MiB +85.\d% +1 +load_weights at peak.c", page)


@pytest.mark.parametrize(("extra", "unexplained", "untouched"), [("", 0, 0), ("unseen", 40, 0), ("untouched", 0, 100)])
def test_what_was_asked_for_is_reconciled_with_rss(extra, unexplained, untouched):
    report = trace(PROGRAMS / "peak", extra, env={"LAYERTRACE_SYSTEM_INTERVAL": "1000s"})
    row = report.row("resident_memory", sample="most_resident")
    assert row["heap_bytes"] == pytest.approx(25 * MIB, rel=0.001)
    assert (row["anonymous_mapped_bytes"], row["inaccessible_bytes"]) == ((8 + untouched) * MIB, 512 * MIB)
    # The slack is for the shim's own memory, which huge pages can round up.
    assert -2 < (row["unexplained_bytes"] - row["untouched_bytes"]) / MIB - (unexplained - untouched) < 24
    added = ("heap", "anonymous_mapped", "at_start", "unexplained", "file", "shared")
    total = sum(row[f"{part}_bytes"] for part in added) - row["untouched_bytes"] - row["swap_bytes"]
    assert total == row["rss_bytes"]


# heaptrack brings in the C++ library, whose 73 kB it then counts. So each of these holds over 10 MB.
OTHERS = {
    "python3": [PYTHON, "-S", "-c", "words = {word: [word * 9] for word in open('words.txt').read().split()}"],
    "perl": ["perl", "-ne", "$seen{$_} = [$_ x 9]", "words.txt"],
    "sort": ["sort", "--parallel=1", "words.txt"],
    "xz": ["xz", "-T1", "-3", "-c", "words.txt"],
    "zstd": ["zstd", "-T2", "-12", "-c", "words.txt"],
}


@pytest.mark.parametrize("name", OTHERS)
def test_the_peak_heap_is_within_one_percent_of_heaptracks(name):
    dice = random.Random(1)
    Path("words.txt").write_text("".join(f"{dice.getrandbits(64):x}\n" for _ in range(40000)))
    env = {"PYTHONMALLOC": "malloc", "PYTHONHASHSEED": 0, "PERL_HASH_SEED": 0, "LC_ALL": "C"}
    succeed("heaptrack", "-o", "theirs", *OTHERS[name], env=env)
    (profile,) = Path().glob("theirs.*")
    # Its summary is rounded, but its flame graph has the bytes that each stack held at the peak.
    succeed("heaptrack_print", profile, "--flamegraph-cost-type", "peak", "-F", "stacks")
    theirs = sum(int(line.split()[-1]) for line in Path("stacks").read_bytes().splitlines())

    ours = trace(*OTHERS[name], env=env).row("memory", space="host")["peak_bytes"]
    assert theirs > 10e6 and ours == pytest.approx(theirs, rel=0.01)


def tensor(time, size, used, reserved, device=0):
    arguments = {"Device Type": 1, "Device Id": device, "Addr": abs(size), "Bytes": size}
    arguments |= {"Total Allocated": used, "Total Reserved": reserved}
    return {"ph": "i", "name": "[memory]", "pid": 1, "tid": 1, "ts": time, "args": arguments}


def test_an_imported_trace_has_pools_and_the_layers_that_held_the_peak():
    span = {"ph": "X", "cat": "user_annotation", "pid": 1, "tid": 1}
    events = [span | {"name": "embed", "ts": 0, "dur": 10}, span | {"name": "attend", "ts": 20, "dur": 10}]
    events += [tensor(1, 100, 1100, 2000), tensor(21, 300, 1400, 3000), tensor(22, 2000, 3400, 5000)]
    events += [tensor(23, -2000, 1400, 5000), tensor(40, -100, 1300, 5000), tensor(41, 7, 7, 10, device=1)]
    report = Report(write(events))
    pool = report.row("memory_pools", device=0, peak_used_bytes=3400, peak_reserved_bytes=5000, fragmented_bytes=None)
    assert (pool["growths"], pool["growths_with_room"], pool["grown_with_room_bytes"]) == (2, 1, 1000)
    assert report.row("memory_pools", device=1)["efficiency"] == 0.7
    assert [(row["layer"], row["live_bytes"]) for row in report["memory_peak"]] == [("attend", 2300), ("embed", 100)]
    assert report["system"] == report["resident_memory"] == []


def test_tensors_of_numbered_layers_are_one_row():
    span = {"ph": "X", "cat": "user_annotation", "pid": 1, "tid": 1, "dur": 5}
    names = ["block.0", "block.1", "block.12", "conv1d", "conv2d"]
    events = [span | {"name": name, "ts": 10 * index} for index, name in enumerate(names)]
    events += [tensor(10 * index + 1, 100 + index, 1, 1) for index in range(len(names))]
    rows = Report(write(events))["memory_peak"]
    assert [(row["layer"], row["live_bytes"]) for row in rows] == [("block.*", 303), ("conv2d", 104), ("conv1d", 103)]
