"""What a capture holds when its process stops without warning, or has not stopped yet."""

import signal

import pytest

from support.hazards import compile_c
from support.sudden_end import STATUSES, end_suddenly, no_core
from support.tracing import PROGRAMS, Report, layertrace, once_ready, preloaded, prose, trace

# The threads that were cancelled in a call, or jumped out of one, are in none.
BLOCKED = {
    "opener": ("open", "unopened", None),
    "writer": ("write", "full", 1 << 20),
    "stdio": ("read", "empty", 500),
    "interrupted": ("read", "empty", 1234),
}


def calls(report):
    return {
        row["thread"]: (row["call"], row["path"] and row["path"].split("/")[-1], row["request_bytes"])
        for row in report["unfinished_calls"]
    }


@pytest.mark.parametrize(("way", "status"), [("kill", -signal.SIGKILL), ("_exit", 0), ("exec", 0)])
def test_each_threads_call_in_progress_is_shown(way, status):
    report = trace(PROGRAMS / "blocked", way, status=status)
    assert calls(report) == BLOCKED
    starts = [row["start_ns"] for row in report["unfinished_calls"]]
    assert starts == sorted(starts) and 0 < starts[0] < starts[-1] < report.summary["wall_ns"]
    assert ("call_in_progress" in report.codes("warning")) == (way == "kill")
    assert list(calls(Report("capture", "--to", f"{starts[0] + 1000}ns"))) == ["opener"]

    layertrace("pack", "capture", "-o", "packed.ltcap")
    assert calls(Report("packed.ltcap")) == BLOCKED


def test_a_crash_inside_the_allocator_is_shown():
    report = trace(PROGRAMS / "blocked", "bad_free", status=-signal.SIGABRT, preexec_fn=no_core)
    assert calls(report) == BLOCKED | {"blocked": ("free", None, None)}
    assert "was last in a call to free" in prose("report", "capture")


@pytest.mark.parametrize("function", ["cudaDeviceSynchronize", "ncclAllReduce"])
def test_a_librarys_call_is_shown_rather_than_those_inside_it(function):
    body = f"#include <signal.h>\n#include <unistd.h>\nint {function}() {{ fsync(0); return raise(SIGKILL); }}"
    library = compile_c("library.so", body, "-shared", "-fPIC")
    program = compile_c("caller", f"int {function}(); int main() {{ {function}(0L, 0L, 0L, 0, 0, 0L, 0L); }}", library)
    assert calls(trace(program, status=-signal.SIGKILL)) == {"caller": (function, None, None)}


def test_a_hang_is_shown_while_it_lasts():
    with once_ready(PROGRAMS / "blocked", "wait", env=preloaded("capture")):
        assert calls(Report("capture")) == BLOCKED


@pytest.mark.parametrize("microseconds", [300, 4000, 20000])
@pytest.mark.parametrize("way", STATUSES)
def test_an_end_at_any_moment_loses_no_call_that_returned(way, microseconds):
    end_suddenly(way, microseconds)
