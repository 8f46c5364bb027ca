import contextlib
import csv
import io
import json
import os
import pty
import signal
import subprocess
import time
from pathlib import Path

import pytest

from support.chunks import chunks_of
from support.hazards import compile_c
from support.tracing import (
    LAYERTRACE,
    PROGRAMS,
    ROOT,
    Report,
    environment,
    layertrace,
    once_ready,
    run,
    succeed,
    text,
    trace,
)

# Scripts rely on these. Columns may be added; none may go.
PROMISED = {
    "summary": "events dropped_events processes wall_ns complete",
    "diagnostics": "severity code message",
    "findings": "severity code message advice",
    "steps": "index start_ns duration_ns partial",
    "layers": "path parent name kind index source calls total_ns self_ns p50_ns kernel_ns gpu_ns flops",
    "kernels": "name calls total_ns",
    "api_calls": "name calls errors total_ns",
    "devices": "name busy_ns span_ns",
    "memory": "space allocations frees peak_bytes live_bytes",
    "leaks": "space kind total_bytes count bytes_per_step stack",
    "files": "path read_bytes write_bytes mapped_bytes storage_bytes read_bytes_per_s device_class",
}


@pytest.fixture
def report():
    return trace(PROGRAMS / "growth")


def csv_rows(*arguments):
    return list(csv.DictReader(io.StringIO(text(*arguments, "--format", "csv"))))


def on_terminal(*arguments, **variables):
    ours, theirs = pty.openpty()
    with subprocess.Popen([LAYERTRACE, *arguments], stdout=theirs, env=environment(TERM="xterm", **variables)):
        os.close(theirs)
        output = os.read(ours, 4096)
    os.close(ours)
    return output


def test_every_promised_table_and_column_is_there(report):
    assert report["schema_version"] == 1
    for table, columns in PROMISED.items():
        assert isinstance(report[table], list)
        header = text("report", "capture", "--format", "csv", "--table", table).splitlines()[0]
        assert set(columns.split()) <= set(header.split(","))
        assert all(column in text("tables", table) for column in columns.split())


def test_formats_agree(report):
    assert [int(row["total_bytes"]) for row in csv_rows("leaks", "capture")] == [
        row["total_bytes"] for row in report["leaks"]
    ]
    assert csv_rows("leaks", "capture")[0]["stack"].split("\n") == report["leaks"][0]["stack"]
    assert csv_rows("layers", "capture")[0]["gpu_ns"] == ""
    assert "| host | growing | 48.8 KiB | 10 |" in text("report", "capture", "--format", "markdown")
    assert "50,000 bytes" in text("leaks", "capture")
    layertrace("report", "capture", "-o", "out.json")
    assert json.loads(Path("out.json").read_text()) == report


def test_table_sort_and_top(report):
    chosen = Report("capture", "--table", "leaks", "--sort", "count", "--top", "2")
    assert list(chosen) == ["schema_version", "leaks"]
    assert [row["count"] for row in chosen["leaks"]] == [100, 99]


def test_a_window_and_a_process(report):
    start, end = (report["steps"][index]["start_ns"] for index in (10, 30))
    window = Report("capture", "--from", f"{start}ns", "--to", f"{end - 1}ns")
    assert len(window["steps"]) == 20 and window.left_by("leak ") == [20 * 300]

    both = trace(PROGRAMS / "named_range", "other")
    assert both.summary["processes"] == 2
    assert [row["name"] for row in Report("capture", "--process", "named_range")["layers"]] == ["other"]


@pytest.mark.parametrize(
    ("arguments", "advice"),
    [
        ("--table leak", "there are summary, "),
        ("--sort total", "did you mean total_ns"),
        ("--top -1", "whole number"),
        ("--from 5", "with its unit"),
        ("--from 2s --to 1s", "is after"),
        ("--from 1h", "the capture lasts"),
        ("--process nobody", "growth (pid"),
        ("--format xml", "json"),
        ("--symbols nowhere", "No such file"),
        ("-o nowhere/report.txt", "No such file"),
        ("-o /dev/full", "No space left"),
    ],
)
def test_bad_usage_is_explained(report, arguments, advice):
    assert advice in layertrace("report", "capture", *arguments.split(), status=2).stderr.decode()


@pytest.mark.parametrize("command", ["record", "report", "layers", "leaks", "io", "kernels", "pack", "tables"])
def test_help(command):
    assert command in text("--help")
    assert f"layertrace {command}" in text(command, "--help")


def test_colour_only_on_a_terminal(report):
    assert b"\x1b[" in on_terminal("report", "capture", NO_COLOR="")
    assert b"\x1b[" not in on_terminal("report", "capture", NO_COLOR=1)
    assert "\x1b" not in text("report", "capture")


def test_names_from_the_program_stay_text():
    names = [b"\x1b[2J\x07", b"=1+1", b'a,"b"\nc', b"<b>|x|</b>", b"bad \xff byte"]
    report = trace(PROGRAMS / "named_range", *names)
    assert [row["name"] for row in report["layers"]] == [name.decode(errors="replace") for name in names]
    assert [row["name"] for row in csv_rows("layers", "capture")] == [
        r"\x1b[2J\x07",
        "'=1+1",
        'a,"b"\nc',
        "<b>|x|</b>",
        r"bad \xff byte",
    ]
    assert r"\<b\>\|x\|\</b\>" in text("layers", "capture", "--format", "markdown")
    for form in ("text", "markdown", "json"):
        for command in ("report", "layers"):
            assert all(line.isprintable() for line in text(command, "capture", "--format", form).split("\n"))


def test_record_leaves_the_program_its_output_arguments_and_status():
    done = layertrace("record", "sh", "-c", 'echo "$@"; exit 9', "sh", "-o", "--", "--help", status=9)
    assert done.stdout == b"-o -- --help\n"
    (capture,) = Path().glob("layertrace-sh-*")
    assert b"What leaks?" in done.stderr and capture.name.encode() in done.stderr
    assert layertrace("record", "-q", "--", "true").stderr == b""


def test_record_passes_a_signal_on_and_dies_of_it():
    command = [LAYERTRACE, "record", "-o", "capture", "--", PROGRAMS / "endings", "wait", "5"]
    with once_ready(*command, stderr=subprocess.PIPE) as process:
        process.terminate()
        assert b"INCOMPLETE" in process.stderr.read()
        assert process.wait() == -signal.SIGTERM


COUNTS_SIGNALS = """
#include <signal.h>
#include <stdio.h>
#include <unistd.h>
int main(int count, char** arguments) {
  if (count > 1) setpgid(0, 0);
  sigset_t both;
  sigemptyset(&both);
  sigaddset(&both, SIGRTMIN);  // these are queued, so two never pass for one
  sigaddset(&both, SIGRTMIN + 1);
  sigprocmask(SIG_BLOCK, &both, NULL);
  puts("ready");
  fflush(stdout);
  int got = 0;
  while (sigwaitinfo(&both, NULL) == SIGRTMIN) ++got;
  return got;
}
"""


def children_of(pid):
    def is_child(status):
        with contextlib.suppress(OSError):  # it has ended
            return f"\nPPid:\t{pid}\n".encode() in status.read_bytes()

    return list(filter(is_child, Path("/proc").glob("[0-9]*/status")))


def await_witness(record):
    """It starts after the program."""
    while len(children_of(record.pid)) < 2:
        assert record.poll() is None


def test_a_stream_of_signals_holds_up_no_other():
    command = [LAYERTRACE, "record", "-q", "--", "sh", "-c", "echo ready; exec sleep 100"]
    with once_ready(*command, preexec_fn=lambda: signal.signal(signal.SIGUSR1, signal.SIG_IGN)) as process:
        for count in range(30_000):
            process.send_signal(signal.SIGTERM if count == 50 else signal.SIGUSR1)
            time.sleep(0.002)
            if process.poll() is not None:
                break
        assert process.returncode == -signal.SIGTERM


def test_a_signal_that_only_the_witness_got_does_not_stand_for_a_later_one():
    command = [LAYERTRACE, "record", "-q", "--", compile_c("counts", COUNTS_SIGNALS)]
    with once_ready(*command, start_new_session=True) as process:
        await_witness(process)
        for child in children_of(process.pid):
            os.kill(int(child.parent.name), signal.SIGRTMIN)
        time.sleep(3)
        process.send_signal(signal.SIGRTMIN)
        process.send_signal(signal.SIGRTMIN + 1)
        assert process.wait(timeout=120) == 2


@pytest.mark.parametrize("own_group", [[], ["yes"]])
@pytest.mark.parametrize("ways", [[os.kill], [os.killpg], [os.killpg, os.killpg, os.kill]])
def test_a_signal_reaches_the_program_once_however_it_is_sent(ways, own_group):
    command = [LAYERTRACE, "record", "-q", "--", compile_c("counts", COUNTS_SIGNALS), *own_group]
    with once_ready(*command, start_new_session=True) as process:
        await_witness(process)
        for send in ways:
            send(process.pid, signal.SIGRTMIN)
        process.send_signal(signal.SIGRTMIN + 1)
        assert process.wait(timeout=120) == len(ways)


def test_record_explains_what_it_cannot_trace():
    assert b"cannot run no-such-program" in layertrace("record", "--", "no-such-program", status=127).stderr
    compile_c("static", "int main() { return 4; }", "-static")
    assert b"statically linked" in layertrace("record", "--", "./static", status=4).stderr


def test_record_says_what_is_missing_of_a_program_that_is_there():
    def complaint(program):
        return layertrace("record", "--", program, status=127).stderr.decode()

    for line, cause in ("#!/no/such -u\n", "is a script for /no/such"), ("#!/bin/sh\r\n", "Windows line endings"):
        Path("only-here").write_text(line)
        Path("only-here").chmod(0o755)
        assert cause in complaint("./only-here")
    assert "did you mean ./only-here?" in complaint("only-here")
    assert "loader that it names" in complaint(compile_c("far", "int main() {}", "-Wl,-I/nowhere/ld.so"))
    library = compile_c("libgone.so", "void gone() {}", "-shared")
    program = compile_c("lacking", "int main() {}", "-Wl,--no-as-needed", library)
    Path(library).unlink()
    assert f"layertrace doctor {program}" in complaint(program)


def test_record_does_not_mix_runs_unasked():
    layertrace("record", "-o", "capture", "--", "true")
    assert b"--append" in layertrace("record", "-o", "capture", "--", "true", status=2).stderr
    layertrace("record", "--", "true", env={"LAYERTRACE_OUTPUT": "capture", "LAYERTRACE_APPEND": 1})
    assert Report("capture").summary["processes"] == 2


@pytest.mark.parametrize("ending", ["return", "kill"])
def test_a_pack_gives_the_same_report(ending):
    original = trace(PROGRAMS / "endings", ending, "9000", status=3 if ending == "return" else -9)
    layertrace("pack", "capture/")
    assert Report("capture.ltcap") == original
    assert b"names a capture" in layertrace("report", "capture.ltcap", "-o", "capture.ltcap", status=2).stderr


def test_stock_zstd_and_flatc_read_a_chunk(report):
    (stream,) = Path("capture").iterdir()
    succeed("zstd", "--test", stream)
    data = stream.read_bytes()
    chunk = next(chunk for chunk in chunks_of(data) if chunk.calls)
    Path("chunk.bin").write_bytes(run("zstd", "-d", input=data[chunk.offset : chunk.end], stdin=None).stdout)
    options = ["--json", "--strict-json", "--size-prefixed", "--raw-binary"]
    succeed("flatc", *options, ROOT / "schema/events.fbs", "--", "chunk.bin")
    assert sum(kind < 210 for kind in json.loads(Path("chunk.json").read_text())["kinds"]) == chunk.calls


def test_record_names_the_signal_that_ended_the_program():
    done = layertrace("record", "-o", "capture", "--", "sh", "-c", "kill -USR1 $$", status=-signal.SIGUSR1)
    assert done.stderr.endswith(b"layertrace: sh was ended by signal 10 (User defined signal 1)\n")
