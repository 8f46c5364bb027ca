"""What only a second processor can show. tools/cross runs these."""

import json
import re
from pathlib import Path

import pytest

from cross.machines import SYSROOT
from cross.plugin import ANALYZER, NATIVE_INFERENCE, NATIVE_SHIM, run_natively
from engines.test_blas import PLAIN_FORMS, operations
from support.hazards import compile_c
from support.native import build
from support.tracing import (
    BUILD,
    INFERENCE,
    LAYERTRACE,
    PROGRAMS,
    SHIM,
    Report,
    preloaded,
    succeed,
    trace,
    trace_unchanged,
)

LIBRARIES = [SYSROOT / "lib/aarch64-linux-gnu", SYSROOT / "usr/lib/aarch64-linux-gnu"]


def report_on_aarch64(capture):
    return json.loads(succeed(ANALYZER, "report", "--format", "json", capture))


@pytest.mark.parametrize(
    ("program", "shim", "run"),
    [(INFERENCE, SHIM, succeed), (NATIVE_INFERENCE, NATIVE_SHIM, run_natively)],
    ids=["from_aarch64", "from_here"],
)
def test_both_analyzers_give_one_report(program, shim, run):
    run_natively(NATIVE_INFERENCE, "--make-weights", "weights.bin")
    run(program, "weights.bin", "6", env={"LD_PRELOAD": shim, "LAYERTRACE_OUTPUT": "capture"})
    run_natively(LAYERTRACE, "pack", "capture", *(f"--symbols={folder}" for folder in LIBRARIES), "-o", "packed.ltcap")
    here = Report("packed.ltcap")
    assert "Server::remember_logits" in here.row("leaks", kind="growing")["stack"][0]
    assert report_on_aarch64("packed.ltcap") == here


def test_mappings_go_by_whole_pages(machine):
    succeed(PROGRAMS / "mappings", env=preloaded("capture"))
    left = {row["stack"][0].split()[0]: row["total_bytes"] for row in report_on_aarch64("capture")["leaks"]}
    assert left["leave_seven_of_ten_pages"] == 7 * machine.page_bytes


def test_a_mapped_files_pages_are_counted_at_their_size():
    Path("weights").write_bytes(b"x" * (4 << 20))
    assert trace(PROGRAMS / "mapped_files", "lazy", "weights").file("weights")["touched_bytes"] == 4 << 20


def test_the_engines_hooks_pass_on_arguments_and_results():
    printed = succeed(
        PROGRAMS / "engine_arguments", env=preloaded("capture", {"LD_DEBUG": "bindings", "LD_DEBUG_OUTPUT": "bound"})
    )
    assert printed == "10/4 11/3 12/2 13/1 4 1 14\n7 0.25 0 0.5 1\n6 9 5 8 21\n"
    (log,) = Path().glob("bound.*")
    assert len(re.findall(r"engine_arguments .* to .*libtrace.so .*(_ops|llama_decode)", log.read_text())) == 5


def test_the_scan_finds_what_a_cpp_program_has_lost():
    (scan,) = trace(PROGRAMS / "lost_objects", env={"LAYERTRACE_LEAK_CHECK": 1}, status=3)["leak_scans"]
    # The native scan is checked against valgrind.
    variables = {"LD_PRELOAD": NATIVE_SHIM, "LAYERTRACE_OUTPUT": "native", "LAYERTRACE_LEAK_CHECK": 1}
    run_natively(BUILD / "tests/programs/lost_objects", env=variables)
    assert scan["lost_bytes"] == Report("native")["leak_scans"][0]["lost_bytes"] > 0


def test_sampled_stacks_lead_from_a_leaf_to_the_start():
    report = trace(PROGRAMS / "hot_layers", env={"LAYERTRACE_CPU_RATE": 499})
    stacks = [[frame.split()[0] for frame in row["stack"] or []] for row in report["cpu_paths"]]
    multiplying = [stack for stack in stacks if "multiply" in stack]
    assert multiplying
    for stack in multiplying:
        assert stack[stack.index("multiply") + 1] == "feed_forward" and stack[-1] == "_start"


def test_ticks_become_the_kernels_time():
    source = """
        #include <stdio.h>
        #include <time.h>
        #include <unistd.h>
        #include <sys/timerfd.h>
        static long now(void) {
          struct timespec time;
          clock_gettime(CLOCK_MONOTONIC, &time);
          return time.tv_sec * 1000000000L + time.tv_nsec;
        }
        int main(void) {
          long count, before = now();
          const int timer = timerfd_create(CLOCK_MONOTONIC, 0);
          timerfd_settime(timer, 0, &(struct itimerspec){{0}, {1, 0}}, NULL);
          read(timer, &count, sizeof count);
          dprintf(1, "%ld", now() - before);
        }
    """
    around = int(succeed(compile_c("waits", source), env=preloaded("capture")))
    (timer,) = [row for row in Report("capture")["files"] if "timerfd" in row["path"]]
    assert around / 2 < timer["read_ns"] <= around * 1.01


def test_blas_gets_its_arguments_from_registers_and_the_stack():
    library = LIBRARIES[1] / "blas/libblas.so.3"
    program = build("./forms", "blas_forms.c", "-DINT=int", library, f"-Wl,-rpath,{library.parent}")
    assert operations(trace_unchanged(program)) == PLAIN_FORMS
