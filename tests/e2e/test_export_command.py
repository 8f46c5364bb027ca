"""Folded stacks, and what every export does with its options and its output."""

import os
import resource
import signal
import stat
import subprocess
import time
from collections import Counter
from pathlib import Path

import pytest

from support.chrome_trace import annotation, launches, write
from support.exports import export, job, needs_arrow
from support.tracing import LAYERTRACE, PROGRAMS, Report, layertrace, preloaded, succeed

pytest_plugins = ["support.exports"]

FILE_FORMATS = ["perfetto", "chrome", "pprof", "folded", "sqlite"]


def folded(*arguments):
    lines = layertrace("export", *arguments, "--format", "folded", "-o", "-").stdout.decode().splitlines()
    stacks = {tuple(line.rpartition(" ")[0].split(";")): int(line.rpartition(" ")[2]) for line in lines}
    assert len(stacks) == len(lines)
    return stacks


def test_folded_memory_adds_up_over_processes(kept):
    report = Report(kept)
    for space in ("mapped", "device"):
        assert sum(folded(kept, "--space", space).values()) == report.row("memory", space=space)["allocated_bytes"] > 0
    for space in ("host", "device"):
        peak = report.row("memory", space=space)["peak_bytes"]
        assert sum(folded(kept, "--space", space, "--profile", "peak").values()) == peak > 0


def test_folded_memory_follows_a_window_and_layers(demo):
    steps = Report(demo)["steps"]
    window = (demo, "--from", f"{steps[2]['start_ns']}ns", "--to", f"{steps[5]['start_ns']}ns")
    report = Report(*window)
    host = report.row("memory", space="host")
    assert sum(folded(*window, "--profile", "peak").values()) == host["peak_bytes"]
    stacks = folded(*window, "--by-layer")
    assert sum(stacks.values()) == host["allocated_bytes"]
    in_layer = sum(size for stack, size in stacks.items() if stack[:2] == ("request", "layer.5"))
    assert in_layer == report.row("layers", path="request/layer.5")["heap_allocated_bytes"] > 0


def test_folded_leaks_are_under_their_space_and_kind(demo, kept):
    expected = Counter()
    for row in Report(kept)["leaks"]:
        expected[row["space"], row["kind"]] += row["total_bytes"]
    found = Counter()
    for stack, size in folded(kept, "--profile", "leaks", "--retained").items():
        found[stack[:2]] += size
    assert found == expected
    ((stack, size),) = folded(demo, "--profile", "leaks").items()
    assert stack[:3] == ("host", "growing", "_start") and "remember_logits" in "".join(stack)
    assert size == Report(demo).row("leaks", kind="growing")["total_bytes"]
    Path("known").write_text("leak:remember_logits\n")
    assert "no samples" in export(demo, "--profile", "leaks", "--suppressions", "known", "-o", "out.folded")


def test_folded_cpu_samples_are_the_reports(kept):
    report, innermost = Report(kept), Counter()
    for stack, samples in folded(kept, "--profile", "cpu").items():
        innermost[stack[-1]] += samples
    assert innermost.total() == sum(row["samples"] for row in report["cpu_sampling"]) > 0
    hottest = next(row for row in report["cpu_functions"] if not row["function"].startswith("("))
    assert innermost[hottest["function"]] == hottest["samples"]


def test_an_imported_tensor_has_its_layers_for_a_stack():
    tensor = {"ph": "i", "name": "[memory]", "pid": 40, "tid": 1, "ts": 112}
    tensor["args"] = {"Device Type": 1, "Addr": 4096, "Bytes": 512}
    on_host = tensor | {"args": {"Device Type": 0, "Addr": 64, "Bytes": 16}}
    write([annotation("outer", 100, 50), annotation("inner", 110, 10), tensor, on_host])
    assert "tensor memory; --space also takes host (peak 16 B)" in export("trace.json", "-o", "out.pprof")
    assert folded("trace.json") == folded("trace.json", "--profile", "peak") == {("outer", "inner"): 512}


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        ("-o out", "does not tell the format"),
        ("--format html -o out", "not one of perfetto, chrome"),
        ("-o out.json --profile cpu", "--profile is only for pprof and folded"),
        ("-o out.pprof --profile cpu", "record with --cpu"),
        ("-o out.pprof", "no memory was recorded"),
        ("-o out.pprof --retained", "only for --profile leaks"),
        ("-o out.sqlite.gz", "ends in .gz"),
        ("--format sqlite -o -", "cannot go to standard output"),
        ("--format perfetto -o out/", "names a folder"),
        ("--format chrome -o ./", "is not empty"),
        ("-o nowhere/out.json", "cannot write nowhere/out.json: No such file"),
        ("--format chrome -o /dev/full", "No space left"),
        ("-o out.json --process 99", "no process has"),
        ("-o out.json --from 9s", "nothing ran"),
        ("-o trace.json", "names a capture"),
        ("--format chrome -o run.ltcap", "names a capture"),
    ],
)
def test_a_mistake_is_named_and_nothing_is_written(arguments, message):
    before = Path(write(launches(3))).read_bytes()
    assert message in export("trace.json", *arguments.split(), status=2)
    assert os.listdir() == ["trace.json"] and Path("trace.json").read_bytes() == before


def test_nothing_is_written_among_the_inputs():
    os.symlink(f"{job()}/rank0.json", "link.json")
    before = Path("link.json").read_bytes()
    for output in ("job/rank0.json", "job/new.json", "link.json"):
        assert "inside the input" in export("job", "-o", output, status=2)
    assert Path("link.json").read_bytes() == before and len(os.listdir("job")) == 3


def little_room():
    resource.setrlimit(resource.RLIMIT_FSIZE, (1000, 1000))


@pytest.mark.parametrize("form", FILE_FORMATS)
def test_only_a_whole_export_replaces_a_file(demo, form):
    Path("old").write_text("precious")
    Path("old").chmod(0o640)
    os.symlink("old", "out")
    assert "cannot write out" in export(demo, "--format", form, "-o", "out", status=2, preexec_fn=little_room)
    assert Path("old").read_text() == "precious" and sorted(os.listdir()) == ["old", "out"]
    assert "wrote out" in export(demo, "--format", form, "-o", "out")
    assert Path("out").is_symlink() and Path("old").stat().st_size > 1000
    assert stat.S_IMODE(Path("old").stat().st_mode) == 0o640


@needs_arrow
def test_a_folder_is_whole_or_absent_and_never_replaced(demo):
    arguments = (demo, "--format", "parquet", "-o", "out")
    assert "cannot write out" in export(*arguments, status=2, preexec_fn=little_room)
    assert not os.listdir()
    export(*arguments)
    assert "--append" in export(*arguments, status=2)


def test_an_interrupted_export_leaves_nothing():
    succeed(PROGRAMS / "calls", "heap", "4000000", env=preloaded("capture"))
    with subprocess.Popen([LAYERTRACE, "export", "capture", "-o", "out.sqlite"]) as process:
        while process.poll() is None and os.listdir() == ["capture"]:
            time.sleep(0.001)
        process.terminate()
    assert process.returncode == -signal.SIGTERM and os.listdir() == ["capture"]
