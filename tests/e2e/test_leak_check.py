"""The scan at exit, against valgrind and against programs whose losses are known."""

import re
import shutil
import signal
from collections import Counter
from pathlib import Path

import pytest

from support.cuda_double import double_env, needs_double
from support.hazards import compile_c
from support.toolkit import built
from support.tracing import (
    BUILD,
    PROGRAMS,
    PYTHON,
    SHIM,
    Report,
    functions,
    layertrace,
    run,
    succeed,
    trace,
    trace_unchanged,
)

CHECK = {"LAYERTRACE_LEAK_CHECK": 1, "LC_ALL": "C"}
ALLOCATORS = ["libjemalloc.so", "libtcmalloc_minimal.so", "libmimalloc.so"]
LOST_BLOCKS = {
    "lose_list": 1000,
    "lose_cycle": 600,
    "lose_child_of_freed_parent": 300,
    "lose_under_reused_block": 500,
    "lose_large": (3 << 20) + 600,
    "lose_after_moving": 70700,
    "lose_before_free_memory": 10000,
    "lose_odd_sizes": 8193,
}
LOST_WITH_THREADS = {"lose_by_ending": 2003, "lose_deep_in_stack": 1003}


def checked(*command, status=3, allocator="", **variables):
    shutil.rmtree("capture", ignore_errors=True)
    return trace_unchanged(*command, env=CHECK | {"LD_PRELOAD": allocator} | variables, status=status)


def lost_by_function(report):
    lost = Counter()
    for row in report.rows("leaks", kind="unreachable"):
        lost[next(frame for frame in row["stack"] if "inlined" not in frame).split()[0]] += row["total_bytes"]
    return lost


def reason(report):
    assert not report.rows("leaks", kind="unreachable")
    assert "no_leak_scan" in report.codes("warning")
    return report["leak_scans"][0]["reason"]


@pytest.mark.parametrize(
    ("command", "status", "leaks"),
    [
        ([PROGRAMS / "lost_blocks"], 3, True),
        ([PROGRAMS / "lost_objects"], 3, True),
        ([PROGRAMS / "lost_with_threads"], 3, True),
        (["perl", "-e", "print 1"], 0, True),
        (["as", "/dev/null", "-o", "empty.o"], 0, None),
        (["tar", "--numeric-owner", "-cf", "/dev/null", "words"], 0, None),
        (["sed", "s/a/b/", "words"], 0, None),
        ([PYTHON, "-S", "-c", "pass"], 0, None),
    ],
    ids=lambda value: Path(value[0]).name if isinstance(value, list) else "",
)
def test_lost_bytes_equal_valgrinds(command, status, leaks):
    Path("words").write_text("a\n")
    report = checked(*command, status=status)
    # valgrind's heap lies so low that a count of cycles can pass for a pointer, and hide a block from it.
    for _ in range(3):
        log = run("valgrind", *command, env={"LC_ALL": "C"}).stderr.decode()
        assert "HEAP SUMMARY" in log
        theirs = [int(n.replace(",", "")) for n in re.findall(r"(?:definitely|indirectly) lost: ([\d,]+)", log)] or [
            0,
            0,
        ]
        if sum(theirs) >= lost_by_function(report).total():
            break
    assert not leaks or sum(theirs) > 0
    assert report.row("leak_scans", scanned=True)["lost_bytes"] == sum(theirs)
    assert lost_by_function(report).total() == sum(theirs)
    rows = report.rows("leaks", kind="unreachable")
    assert [sum(row[column] for row in rows) for column in ("direct_bytes", "indirect_bytes")] == theirs


@pytest.mark.parametrize("ending", ["obscure", "register", "fiber", "handler"])
def test_blocks_that_only_seem_lost_are_not_listed(ending):
    assert lost_by_function(checked(PROGRAMS / "lost_blocks", ending)) == LOST_BLOCKS


@pytest.mark.parametrize("allocator", ALLOCATORS)
def test_other_allocators_give_the_same_losses_growth_and_peak(allocator):
    assert lost_by_function(checked(PROGRAMS / "lost_blocks", "obscure", allocator=allocator)) == LOST_BLOCKS
    theirs, ours = (lost_by_function(checked(PROGRAMS / "lost_objects", allocator=name)) for name in (allocator, ""))
    assert theirs.total() == ours.total() > 100000

    def growth_and_peak(preload):
        report = checked(PROGRAMS / "growth", status=0, allocator=preload)
        growing = {functions(row)[0]: row["bytes_per_step"] for row in report.rows("leaks", kind="growing")}
        assert growing == {"leak": 300, "leak_now_and_then": 500}
        return report.row("memory", space="host")["peak_bytes"]

    # Two of them bring C++'s library, which allocates as it starts.
    plain = growth_and_peak("" if "mimalloc" in allocator else "libstdc++.so.6")
    assert growth_and_peak(allocator) == pytest.approx(plain, abs=64)


@pytest.mark.parametrize("allocator", ["", *ALLOCATORS])
def test_threads_that_still_run_keep_their_blocks_and_notice_nothing(allocator):
    report = checked(PROGRAMS / "lost_with_threads", "busy", allocator=allocator)
    assert report["leak_scans"][0]["threads"] >= 8
    assert lost_by_function(report) == LOST_WITH_THREADS


def test_the_first_thread_may_have_ended():
    assert lost_by_function(checked(PROGRAMS / "lost_with_threads", "main ends")) == LOST_WITH_THREADS


def test_a_forked_child_answers_only_for_its_own_blocks():
    report = checked(PROGRAMS / "lost_blocks", "fork")
    assert lost_by_function(report) == LOST_BLOCKS | {"lose_in_child": 900}
    assert "inherited_blocks_not_judged" in report.codes("info")


def test_a_thread_that_cannot_be_stopped_means_no_verdict():
    assert "ptrace was refused" in reason(checked(PROGRAMS / "lost_with_threads", "traced"))


def test_an_abrupt_end_means_no_verdict():
    assert "_exit" in reason(checked(PROGRAMS / "lost_blocks", "_exit"))
    assert "killed" in reason(checked(PROGRAMS / "lost_blocks", "kill", status=-signal.SIGKILL))


def test_blocks_that_the_shim_cannot_see_mean_no_verdict():
    source = "#include <stdlib.h>\nvoid* kept; void allocate(void) { kept = malloc(1); }"
    compile_c("deep.so", source, "-shared", "-fPIC")
    assert "deep.so calls the allocator's malloc" in reason(checked(PROGRAMS / "lost_blocks", "deepbind", "./deep.so"))
    compile_c("direct", "void* mallocx(long, int); int main() { return mallocx(8, 0) ? 3 : 0; }", "-ljemalloc")
    assert "mallocx" in reason(checked("./direct"))
    assert "malloc of its own" in reason(checked(PROGRAMS / "own_allocator", status=0))


def test_lost_events_and_a_window_mean_no_verdict():
    checked(PYTHON, "-S", "-c", "import json", status=0, PYTHONMALLOC="malloc")
    assert "--to" in reason(Report("capture", "--to", "1us"))
    (stream,) = Path("capture").glob("*.ltstream")
    data = bytearray(stream.read_bytes())
    data[[found.start() for found in re.finditer(b"LTRC", data)][1] + 200] ^= 0xFF
    stream.write_bytes(data)
    assert "events are missing" in reason(Report("capture"))


def test_it_runs_only_when_asked():
    report = trace(PROGRAMS / "lost_blocks", status=3)
    assert not report["leak_scans"] and not report.rows("leaks", kind="unreachable")
    layertrace("record", "--leak-check", "-q", "-o", "asked", "--", PROGRAMS / "lost_blocks", status=3)
    assert lost_by_function(Report("asked")) == LOST_BLOCKS


@pytest.mark.parametrize("name", ["jemalloc", "tcmalloc", "mimalloc"])
def test_an_allocator_that_comes_before_the_shim_is_named(name):
    main = "#include <stdlib.h>\nint main() { return !malloc(1); }"
    libraries = {
        "jemalloc": ["-l:libjemalloc_pic.a", "-lm"],
        "tcmalloc": ["-l:libtcmalloc_minimal.a", "-lstdc++", "-lm"],
    }
    compile_c("program", main, "-s", *libraries.get(name, []))
    # Debian has no archive of mimalloc.
    preload = f"{'' if name in libraries else 'libmimalloc.so'} {SHIM}"
    succeed("./program", env={"LD_PRELOAD": preload, "LAYERTRACE_OUTPUT": "capture"})
    assert f"{name}'s" in Report("capture").row("diagnostics", code="built_in_allocator")["message"]


def test_an_allocators_own_strdup_is_recorded():
    source = """
#include <string.h>
void *__libc_malloc(size_t);
void *malloc(size_t size) { return __libc_malloc(size); }
char *strdup(const char *text) { return strcpy(__libc_malloc(strlen(text) + 1), text); }"""
    compile_c("libmimalloc-like.so", source, "-shared", "-fPIC", "-fno-builtin")
    main = """
#include <string.h>
void lose_copy(void) { strdup("eleven long"); }
int main() { lose_copy(); return 3; }"""
    compile_c("program", main, "-fno-builtin")
    assert lost_by_function(checked("./program", allocator="./libmimalloc-like.so")) == {"lose_copy": 12}


def test_a_tensor_on_the_cpu_is_lost_in_its_own_space():
    allocate = "void* _ZN3c109alloc_cpuEm(long size)"  # c10::alloc_cpu
    source = f"#include <stdlib.h>\n{allocate} {{ void* block; posix_memalign(&block, 64, size); return block; }}"
    compile_c("libc10.so", source, "-shared", "-fPIC")
    main = (
        f"{allocate}; void* kept; int main() {{ kept = _ZN3c109alloc_cpuEm(64); _ZN3c109alloc_cpuEm(4096); return 3; }}"
    )
    compile_c("program", main, "./libc10.so")
    lost = checked("./program").row("leaks", kind="unreachable")
    assert (lost["space"], lost["total_bytes"]) == ("tensor", 4096)


@needs_double
@pytest.mark.parametrize(("program", "cupti"), [("gpu_leaks", ""), ("gpu_leaks", "off"), ("gpu_leaks_static", "")])
def test_cuda_blocks_are_lost_though_the_driver_knows_them(program, cupti):
    report = trace(built(PROGRAMS / program), env=CHECK | double_env(truth=None) | {"LAYERTRACE_CUPTI": cupti})
    lost = sorted((row["total_bytes"], row["space"]) for row in report.rows("leaks", kind="unreachable"))
    assert lost == [(8, "host"), (1001, "device"), (1002, "pinned"), (1003, "managed"), (1004, "device")]
    assert "gpu_memory_not_searched" in report.codes()


def test_gpu_tensors_are_lost_though_their_pool_knows_them():
    (scan,) = trace(BUILD / "tests/libraries/tensors", env=CHECK)["leak_scans"]
    assert (scan["lost_blocks"], scan["lost_bytes"]) == (49 + 50, 49 * 512 + 50 * 100)
