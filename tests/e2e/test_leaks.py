"""Suppression files and the gate. tests/unit/growth_test.cpp has the rules of growth."""

import codecs
from pathlib import Path

import pytest

from support.hazards import compile_c
from support.tracing import PROGRAMS, Report, functions, layertrace, preloaded, prose, succeed, text

KNOWN = "# Known leaks\nleak:^leak_now_*_then$\nleak:libnothing.so\n"


@pytest.fixture(scope="module")
def capture(tmp_path_factory):
    capture = tmp_path_factory.mktemp("growth") / "capture"
    succeed(PROGRAMS / "growth", env=preloaded(capture))
    return capture


def suppressing(capture, saved):
    Path("known.supp").write_bytes(saved if isinstance(saved, bytes) else saved.encode())
    return Report(capture, "--suppressions", "known.supp")


def growing(report):
    return [functions(row)[0] for row in report.rows("leaks", kind="growing")]


@pytest.mark.parametrize(
    "saved",
    [
        KNOWN,
        codecs.BOM_UTF8 + KNOWN.replace("\n", "\r\n").encode(),
        KNOWN.encode("utf-16"),
        "\n  leak: ^leak_now_*_then$  # d\xe9j\xe0 vu\n\tleak:libnothing.so".encode("cp1252"),
    ],
)
def test_what_is_suppressed_is_counted_and_unused_patterns_are_told(capture, saved):
    report = suppressing(capture, saved)
    assert growing(report) == ["leak"] and len(report.rows("findings", code="memory_growth")) == 1
    assert [list(row.values()) for row in report["suppressions"]] == [
        ["^leak_now_*_then$", "known.supp:2", 1, 10, 50_000],
        ["libnothing.so", "known.supp:3", 0, 0, 0],
    ]
    assert "known.supp:3" in report.row("diagnostics", code="unused_suppression")["message"]
    assert "Unused: libnothing.so" in text("leaks", capture, "--suppressions", "known.supp")


@pytest.mark.parametrize("pattern", ["^main$", "programs/growth.c$", f"^{PROGRAMS.resolve()}/growth$"])
def test_a_pattern_fits_any_frames_function_source_or_module(capture, pattern):
    report = suppressing(capture, f"leak:{pattern}")
    assert growing(report) == [] and report["suppressions"][0]["total_bytes"] == 80_000


@pytest.mark.parametrize(
    ("saved", "advice"),
    [
        ("leak:a\nrace:b", "line 2: 'race:b'"),
        ("leak:", "no pattern"),
        ("{\n name\n}", "valgrind"),
        ("\0\1", "not text"),
    ],
)
def test_a_bad_suppression_file_is_explained(capture, saved, advice):
    Path("bad").write_text(saved)
    assert advice in layertrace("leaks", capture, "--suppressions", "bad", status=2).stderr.decode()


@pytest.mark.parametrize(
    ("arguments", "status", "said"),
    [
        ("--fail-on growing", 1, "growing holds: 78.1 KiB from 2 stacks"),
        ("--fail-on growing --format csv --top 1", 1, "from 2 stacks"),
        ("--fail-on bytes_per_step>799", 1, "800 B"),
        ("--fail-on bytes_per_step>799 --suppressions known.supp", 0, ""),
        ("--fail-on any>1MiB", 0, "No scan looked"),
        ("--fail-on any>1MiB --fail-on unreliable", 1, "No scan looked"),
        ("--fail-on unreachable", 2, "LAYERTRACE_LEAK_CHECK=1"),
    ],
)
def test_the_gate_follows_the_report(capture, arguments, status, said):
    Path("known.supp").write_text(KNOWN)
    done = layertrace("leaks", capture, *arguments.split(), status=status)
    assert b"growth.c" in done.stdout
    assert said in done.stderr.decode() and bool(done.stderr) == bool(said)


def test_retained_memory_is_folded_away_unless_it_is_asked_for(capture):
    assert "load_once" not in text("leaks", capture) + text("report", capture)
    assert "load_once" in text("leaks", capture, "--retained")


FORKING = """
#include <stdlib.h>
#include <sys/wait.h>
#include <unistd.h>
void* volatile kept;
int main() {
  kept = malloc(100);
  for (int request = 0; request < 5; ++request) {
    if (fork() == 0) { kept = malloc(100); _exit(0); }
    wait(0);
  }
}
"""


def test_a_server_that_forks_for_each_request_is_not_told_to_run_longer():
    succeed(compile_c("server", FORKING), env=preloaded("capture"))
    assert "5 forked processes" in Report("capture").row("diagnostics", code="too_short_for_growth")["message"]
    assert "600 B live at the end in all together" in prose("report", "capture")


def test_a_wrapper_script_leaves_no_gap_and_its_helpers_are_named():
    gate = ["--fail-on", "growing>1GiB,unreliable"]
    succeed("sh", "-c", f"exec {PROGRAMS / 'growth'}", env=preloaded("wrapped"))
    assert layertrace("leaks", "wrapped", *gate).stderr == b""

    succeed("sh", "-c", f"{compile_c('helper', FORKING)}; exec {PROGRAMS / 'growth'}", env=preloaded("helped"))
    assert b"That concerns helper; --process" in layertrace("leaks", "helped", *gate, status=1).stderr
    assert layertrace("leaks", "helped", "--process", "growth", *gate).stderr == b""


def test_a_process_that_holds_much_at_its_exec_is_no_wrapper():
    source = "#include <stdlib.h>\n#include <unistd.h>\nvoid* volatile kept;\n"
    source += "int main(int n, char** words) { kept = malloc(2 << 20); execv(words[1], words + 1); }"
    succeed(compile_c("holder", source), PROGRAMS / "growth", env=preloaded("capture"))
    assert b"concerns holder" in layertrace("leaks", "capture", "--fail-on", "growing>1GiB,unreliable", status=1).stderr
