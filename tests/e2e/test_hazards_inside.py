"""Hazards within one process: start-up, the loader, stacks, the heap and files. See test_hazard_table.py."""

import re
import shutil
from collections import defaultdict
from pathlib import Path

import pytest

from support.hazards import assert_whole, compile_c, trace_unharmed
from support.tracing import PROGRAMS, SHIM, Report, functions, preloaded, run, succeed

LEAVES_A_BLOCK = """
#include <stdlib.h>
void* volatile block;
__attribute__((noinline)) void leave_block(void) { block = malloc(222); }
int main(void) { leave_block(); }
"""


@pytest.mark.parametrize(
    "command",
    [
        "children",
        "daemon",
        "descriptors",
        "handoff",
        "heap_family",
        "mappings",
        "new_delete 3 fail",
        "plugin_host libplugin_a.so libplugin_b.so",
        "threads",
    ],
)
def test_errno_signals_descriptors_and_files_are_as_they_are_untraced(command):
    program, *arguments = command.split()
    assert trace_unharmed(PROGRAMS / program, *arguments).summary["complete"]


def test_the_comparison_notices_a_difference():
    script = 'test -z "$LAYERTRACE_OUTPUT" || exec 7</dev/null; exec true'
    with pytest.raises(AssertionError, match="open"):
        trace_unharmed("sh", "-c", script)


@pytest.mark.parametrize("allocator", ["", "libjemalloc.so", "libtcmalloc_minimal.so", "libmimalloc.so"])
def test_calls_before_the_shims_constructor(allocator):
    report = trace_unharmed(PROGRAMS / "early_calls", env={"LD_PRELOAD": allocator})
    assert report.left_by("leave_in_constructor") == [502, 4096]
    assert report.file("early")["write_bytes"] == 5
    # A block from before libc itself had started is sound, but is not recorded.
    assert report.row("memory", space="host")["unmatched_frees"] == 1


@pytest.mark.parametrize("allocator", ["jemalloc", "tcmalloc_minimal"])
def test_an_allocator_that_is_linked_or_built_in(allocator):
    assert trace_unharmed(compile_c("linked", LEAVES_A_BLOCK, f"-l{allocator}")).left_by("leave_block") == [222]
    shutil.rmtree("capture")
    report = trace_unharmed(compile_c("built_in", LEAVES_A_BLOCK, f"-l:lib{allocator}.a", "-lstdc++", "-lm"))
    assert "built_in" in report.row("diagnostics", code="built_in_allocator")["message"]
    assert report.row("memory", space="host")["allocations"] is None


def test_an_aligned_sized_free_reaches_the_allocator_and_is_recorded_once():
    allocator = """
        #include <stdio.h>
        #include <stdlib.h>
        void free_aligned_sized(void* block, size_t alignment, size_t size) {
          dprintf(1, "%zu %zu\\n", alignment, size);
          free(block);
        }
    """
    source = """
        #include <stdlib.h>
        void free_aligned_sized(void* block, size_t alignment, size_t size);
        int main(void) { free_aligned_sized(aligned_alloc(64, 128), 64, 128); }
    """
    report = trace_unharmed(compile_c("sized", source, compile_c("allocator.so", allocator, "-shared", "-fPIC")))
    assert_whole(report)
    assert report.row("memory", space="host")["live_bytes"] == 0


def test_memory_that_goes_round_malloc_shows_in_the_resident_set():
    source = """
        #include <errno.h>
        #include <mimalloc.h>
        #include <string.h>
        void* block;
        int main(void) { memset(block = mi_malloc(64 << 20), 1, 64 << 20); return errno = 0; }
    """
    report = trace_unharmed(compile_c("direct", source, "-lmimalloc"))
    assert report.row("memory", space="host")["peak_bytes"] < 1 << 20
    assert max(row["rss_bytes"] or 0 for row in report["system_samples"]) > 64 << 20


def test_thread_locals_of_modules_that_come_and_go():
    copies = [shutil.copy(PROGRAMS / "libplain_plugin.so", f"./copy{index}.so") for index in range(40)]
    report = trace_unharmed(PROGRAMS / "thread_storage", *copies)
    assert_whole(report)
    assert report.left_by("leave_in_teardown") == [4 * 303]


def test_the_smallest_stacks_are_enough():
    (storage,) = re.findall(r"TLS +(?:\S+ +){4}(\S+)", succeed("readelf", "--program-headers", "--wide", SHIM))
    assert int(storage, 16) <= 128
    report = trace_unharmed(PROGRAMS / "small_stacks")
    assert_whole(report)
    assert report.blocks_from("make_every_call") == 10000
    assert report.file("by_thread")["read_bytes"] == report.file("by_handler")["read_bytes"] == 1


def test_lookups_probes_and_other_wrappers_work_as_before():
    report = trace_unharmed(PROGRAMS / "next_symbol")
    assert report.left_by("leave_block") == [606] and report.file("wrapped")["write_bytes"] == 3


def test_only_known_hooks_have_versions_that_differ_in_libc():
    def definitions(library):
        found = defaultdict(set)
        for line in succeed("nm", "--dynamic", "--defined-only", library).splitlines():
            address, _, name = line.split()
            found[name.split("@")[0]].add(address)
        return found

    libc = definitions(succeed("cc", "-print-file-name=libc.so.6").strip())
    # Any other needs a VERSIONED_HOOK too.
    assert {name for name in definitions(SHIM) if len(libc[name]) > 1} == {"posix_spawn", "posix_spawnp"}


@pytest.mark.parametrize("sanitizer", ["address", "leak", "thread"])
def test_a_program_built_with_a_sanitizer_runs_and_is_still_checked(sanitizer):
    source = LEAVES_A_BLOCK.replace("leave_block(); }", 'leave_block(); free(block); if (getenv("BAD")) BUG; }')
    bug = "for (int n = 0; n < 9; ++n) leave_block()" if sanitizer == "leak" else "*(volatile char*)block = 1"
    program = compile_c("checked", source, f"-fsanitize={sanitizer}", f"-DBUG={bug}")
    if run(program).returncode != 0:
        pytest.skip("this sanitizer does not run on this kernel")
    done = run(program, env=preloaded("capture"))
    assert (done.returncode, done.stderr) == (0, b"")
    assert Report("capture").row("memory", space="host")["frees"] >= 1
    done = run(program, env=preloaded("other", {"BAD": 1}))
    assert done.returncode == run(program, env={"BAD": 1}).returncode != 0 and b"Sanitizer" in done.stderr


def test_blocks_may_cross_to_a_deep_bound_plugin_and_the_report_doubts_itself():
    report = trace_unharmed(PROGRAMS / "deep_bind")
    assert report.row("memory", space="host")["unmatched_frees"] >= 100
    assert "unmatched_blocks" in report.codes("warning")
    assert report.blocks_from("allocate_for_plugin") <= 1


def test_exceptions_pass_and_return_addresses_are_untouched():
    report = trace_unharmed(PROGRAMS / "exceptions")
    assert_whole(report)
    assert not [row for row in report["leaks"] if "throw_number" in str(row["stack"])]


def test_a_stack_stops_at_generated_code_and_says_so():
    (leak,) = trace_unharmed(PROGRAMS / "generated_code").leaks_from("leave_under_generated_code")
    assert (leak["count"], leak["stack_complete"]) == (10, False)


def test_walks_keep_off_guard_pages_and_descriptors():
    report = trace_unharmed(PROGRAMS / "fibers")
    assert report.blocks_from("leave_on_fiber") == 5000
    assert {functions(row)[1] for row in report.leaks_from("leave_on_fiber")} == {"run_fiber"}
    (leak,) = report.leaks_from("leave_under_bad_frame")
    assert (leak["count"], leak["stack_complete"]) == (50, False)


def test_frames_at_the_edges_of_functions_have_their_own_names():
    (leak,) = trace_unharmed(PROGRAMS / "last_calls").leaks_from("leave_in_handler")
    assert functions(leak)[2:5] == ["faults_at_once", "ends_with_a_call", "main"]


def test_descriptors_and_mappings_that_change_threads_are_all_matched():
    report = trace_unharmed(PROGRAMS / "descriptor_races")
    assert_whole(report)
    assert [report.file(str(size))["write_bytes"] for size in (1, 2, 3, 4)] == [2000, 4000, 6000, 8000]
    assert report.left_by("churn") == []


def test_fortified_calls_still_abort_on_an_overrun():
    assert trace_unharmed(PROGRAMS / "aborted_checks").summary["processes"] == 8


def test_optional_arguments_arrive_and_descriptors_are_followed():
    report = trace_unharmed(PROGRAMS / "optional_arguments")
    assert Path("with_mode").stat().st_mode & 0o777 == 0o654
    written = {Path(row["path"]).name: row["write_bytes"] for row in report["files"] if row["type"] == "regular"}
    wanted = {"streamed": 7, "after_fclose": 3, "after_close_range": 3, "after_closefrom": 3}
    assert {name: size for name, size in written.items() if size} == wanted


def test_errno_short_transfers_and_interruptions_pass_through():
    report = trace_unharmed(PROGRAMS / "errno_kept")
    assert_whole(report)
    assert (report.file("file")["write_bytes"], report.file("file")["read_bytes"]) == (10, 16)
