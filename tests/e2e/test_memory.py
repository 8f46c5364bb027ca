import shutil
from collections import Counter

import pytest

from support.hazards import compile_c
from support.tracing import PROGRAMS, functions, trace, trace_unchanged


def test_every_c_allocator_function_is_recorded_once():
    report = trace_unchanged(PROGRAMS / "heap_family")
    assert report.left_by("leave_blocks") == [1001, 1002, 1003, 1004, 1005, 1007, 1008, 1009, 1010, 1024]
    assert report.left_by("leave_nothing") == []
    host = report.row("memory", space="host")
    assert (host["frees"], host["failed_allocations"], host["unmatched_frees"]) == (5, 4, 0)


def test_sized_frees_are_recorded_where_the_allocator_has_them():
    source = "void free(void*); void free_sized(void* block, unsigned long size) { free(block); }"
    compile_c("sized.so", source, "-shared", "-fPIC")
    report = trace_unchanged(PROGRAMS / "heap_family", env={"LD_PRELOAD": "./sized.so"})
    host = report.row("memory", space="host")
    assert (host["frees"], host["unmatched_frees"]) == (5, 0)


@pytest.mark.parametrize("allocator", ["", "libjemalloc.so", "libtcmalloc_minimal.so", "libmimalloc.so"])
def test_new_and_delete_count_once_under_any_allocator(allocator):
    def host_after(rounds):
        shutil.rmtree("capture", ignore_errors=True)
        fail = [] if "mimalloc" in allocator else ["fail"]  # Debian's aborts rather than throw
        report = trace(PROGRAMS / "new_delete", str(rounds), *fail, env={"LD_PRELOAD": allocator})
        assert report.left_by("leave_blocks") == [2001, 2003, 2048]
        assert any(allocator[:-3] in row["path"] for row in report["modules"])
        assert "mimalloc" not in allocator or report.row("memory", space="mapped")["allocations"] == 0
        return report.row("memory", space="host")

    few, many = host_after(1), host_after(1001)
    assert many["allocations"] - few["allocations"] == many["frees"] - few["frees"] == 6000
    assert many["unmatched_frees"] == 0


def test_a_built_in_allocator_is_named_and_its_heap_is_null():
    report = trace_unchanged(PROGRAMS / "own_allocator")
    assert "own_allocator" in report.row("diagnostics", code="built_in_allocator")["message"]
    assert report.row("memory", space="host")["allocations"] is None


def test_blocks_that_change_threads_are_all_matched():
    report = trace(PROGRAMS / "handoff", env={"MALLOC_ARENA_MAX": 1})
    assert report.row("memory", space="host")["allocations"] >= 400000
    assert "unmatched_blocks" not in report.codes()
    assert report.left_by("exchange_blocks") == []


def test_mappings_are_followed_through_partial_unmaps_and_moves():
    report = trace_unchanged(PROGRAMS / "mappings")
    assert report.left_by("leave_seven_of_ten_pages") == [7 * 4096]
    assert report.left_by("leave_forty_remapped_pages") == [40 * 4096]
    mapped = report.row("memory", space="mapped")
    assert (mapped["allocations"], mapped["failed_allocations"], mapped["live_bytes"]) == (4, 1, 47 * 4096)


def test_only_steady_growth_is_called_a_leak():
    report = trace(PROGRAMS / "growth")
    growing = {functions(row)[0]: row["bytes_per_step"] for row in report.rows("leaks", kind="growing")}
    assert growing == {"leak": 300, "leak_now_and_then": 500}
    for function in ("fill_cache", "replace_oldest", "refresh_pool", "load_once"):
        assert [row["kind"] for row in report.leaks_from(function)] == ["retained"]


def test_growth_is_found_by_time_where_there_are_no_steps():
    (leak,) = trace(PROGRAMS / "growth", "unannotated").leaks_from("leak ")
    assert (leak["kind"], leak["total_bytes"], leak["bytes_per_step"]) == ("growing", 30000, None)
    assert leak["bytes_per_s"] > 0


def test_stacks_that_look_alike_stay_apart():
    report = trace_unchanged(PROGRAMS / "like_stacks")
    blocks = Counter()
    for row in report.leaks_from("leave_block"):
        size = row["total_bytes"] / row["count"]
        assert row["stack"][2].startswith(f"path_{size:g} ")
        blocks[size] += row["count"]
    assert blocks == dict.fromkeys([11, 12, 13, 14], 5 * 3000)
