"""Inputs for the tests of exports, and what the report says that each export must add up to."""

from collections import Counter
from pathlib import Path

import pytest

from support.chrome_trace import annotation, call, kernel, operator, write
from support.compat import packed
from support.toolkit import NVIDIA
from support.tracing import BUILD, INFERENCE, ROOT, layertrace, preloaded, succeed, text

SUMMARIES = [ROOT / f"docs/sql/{name}.sql" for name in ("layers", "kernels", "io")]
needs_arrow = pytest.mark.skipif(not (BUILD / "arrow").exists(), reason="tools/build did not fetch Apache Arrow")

# Each name, and the text that it is in an export.
HOSTILE = {
    b"\x1b[2J\x07": r"\x1b[2J\x07",
    b"=1+1": "=1+1",
    b"'); DROP TABLE layers; --": "'); DROP TABLE layers; --",
    b'a,"b"\nc\\': 'a,"b"\nc\\',
    b"<b>|x|": "<b>|x|",
    b"bad \xff": r"bad \xff",
    b"bad \xfe": r"bad \xfe",
    b"\xed\xa0\x80 \xc0\xaf": r"\xed\xa0\x80 \xc0\xaf",
    "\u202e\u009b{}%s\u4e16".encode(): "\\xe2\\x80\\xae\\xc2\\x9b{}%s\u4e16",
}
HOSTILE_SYMBOL = b"#f;g\x1b[2J\n<b>\xff 12"


def export(*arguments, status=0, **options):
    """Returns what it said."""
    return layertrace("export", *arguments, status=status, **options).stderr.decode()


@pytest.fixture(scope="module")
def demo(tmp_path_factory):
    folder = tmp_path_factory.mktemp("demo")
    succeed(INFERENCE, "--make-weights", folder / "weights")
    succeed(INFERENCE, folder / "weights", "8", env=preloaded(folder / "capture"))
    return folder / "capture"


@pytest.fixture(scope="module")
def kept(tmp_path_factory):
    """Several processes, with GPU work, graphs, engines, inferred layers, CPU samples and a scan for leaks."""
    path = tmp_path_factory.mktemp("kept") / "capture.ltcap"
    path.write_bytes(packed(ROOT / "tests/compat/v1-gpu-and-engines"))
    return path


@pytest.fixture(scope="module")
def hostile(tmp_path_factory):
    folder = tmp_path_factory.mktemp("hostile")
    program = bytes(folder) + b"/=p;\x1b[2J\n<b>\xff"
    succeed("cc", "-O1", f"-I{NVIDIA}/include", ROOT / "tests/programs/hostile_names.c", "-o", program)
    succeed("objcopy", b"--redefine-sym=allocate=" + HOSTILE_SYMBOL, program)
    succeed(program, *HOSTILE, env=preloaded(folder / "capture", {"LAYERTRACE_LEAK_CHECK": 1}), cwd=folder)
    return folder / "capture"


def gpu_pid(capture):
    sql = "SELECT pid FROM gpu_events WHERE in_graph LIMIT 1"
    return int(text("query", capture, "--format", "csv", sql).split()[1])


def job(hosts=("a", "a", "b")):
    """A trace for each rank, all with one pid. Each has three steps of four like blocks that no range marks."""
    Path("job").mkdir()
    for rank, host in enumerate(hosts):
        events, number = [], 0
        for step in range(3):
            events.append(annotation(f"ProfilerStep#{step}", 1000 * step + 100, 900))
            for place, name in enumerate(["embed", *["norm", "gemm", "softmax", "gemm2", "gelu"] * 4, "head"]):
                time, number = 1000 * step + 110 + 30 * place, number + 1
                events += [operator(f"aten::{name}", time, 10, [[8, 64]]), call(time + 1, number)]
                events.append(kernel(time + 5, number, dur=7 + rank, name=name))
        write(events, f"job/rank{rank}.json", host_name=host, distributedInfo={"rank": rank, "world_size": len(hosts)})
    return "job"


def sums(rows, keys, *columns):
    """Of each column, by key, without the zeros."""
    totals = Counter()
    for row in rows:
        for column in columns:
            totals[(*(row[key] for key in keys.split()), column)] += row[column] or 0
    return {key: total for key, total in totals.items() if total}


def assert_summaries_match(report, layers, kernels, files):
    """The rows of the shipped SQL, against the report's tables."""
    expected = [row | {"host_calls": (row["calls"] or 0) - (row["replays"] or 0)} for row in report["layers"]]
    counts = ("host_calls", "partial_calls", "kernels", "kernel_ns", "copy_ns", "gpu_ns")
    assert sums(layers, "path", *counts) == sums(expected, "path", *counts)
    times = [{row["path"]: (row["total_ns"], row["self_ns"]) for row in rows} for rows in (layers, expected)]
    assert times[0] == times[1]

    figures = ("calls", "untimed_calls", "total_ns", "launch_ns")
    shape = "name grid shared_bytes"
    assert sums(kernels, shape, *figures) == sums(report["kernels"], shape, *figures)

    found = {row["path"]: row for row in files}
    for row in report["files"]:
        own = found.pop(row["path"], None)
        assert own is None or own.items() <= row.items()
        assert own or not (row["opens"] or row["read_bytes"] or row["write_bytes"] or row["mapped_bytes"])
    assert not found
