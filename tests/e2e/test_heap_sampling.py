"""A sampled heap. Its choices are random, so each bound is at least six standard deviations wide."""

import subprocess

import pytest

from support.tracing import (
    LAYERTRACE,
    PROGRAMS,
    Report,
    environment,
    layertrace,
    preloaded,
    run,
    succeed,
    text,
    trace,
    trace_unchanged,
)

PROGRAM = PROGRAMS / "sampled_heap"
INTERVAL = 4000
SAMPLED = {"LAYERTRACE_HEAP_SAMPLE": "4KB"}
BLOCKS = 100_000


def about(total, block_bytes):
    """For a count or a sum of bytes, over BLOCKS of one size."""
    return pytest.approx(total, rel=6 / (BLOCKS * block_bytes / INTERVAL) ** 0.5)


def test_estimates_are_unbiased_for_each_size_and_exact_for_large_blocks():
    report = trace_unchanged(PROGRAM, "sizes", env=SAMPLED)
    for function, size in (("keep_small", 24), ("keep_middling", 1000)):
        (row,) = report.leaks_from(function)
        assert row["count"] == about(BLOCKS, size)
        assert row["total_bytes"] == row["count"] * size
    assert report.left_by("keep_large") == [100 * 100_000]
    assert report.summary["events"] < BLOCKS / 3
    assert report.summary["complete"]
    assert {24, 1000, 100_000} <= {row["size_bytes"] for row in report["largest_allocations"]}

    sql = "SELECT bytes, min(weight), sum(weight) FROM allocation_events WHERE bytes = 24"
    rows = text("query", "capture", sql, "--format", "csv").splitlines()
    assert rows[1] == f"24,167,{report.blocks_from('keep_small')}"


def test_every_figure_of_a_sampled_heap_is_called_an_estimate():
    report = trace(PROGRAM, "leak", env=SAMPLED)
    assert {row["space"]: row["sample_bytes"] for row in report["memory"]} == {"host": INTERVAL, "mapped": None}
    assert "heap_sampled" in report.codes("info")
    assert report["startup"][0]["libraries_ns"] is None
    assert "estimates" in report.row("findings", code="memory_growth")["message"]
    for command in ("report", "memory", "leaks"):
        assert "estimate" in text(command, "capture")
    assert b"estimates" in layertrace("export", "capture", "-o", "heap.folded").stderr
    assert report.row("layers", path="request")["heap_peak_bytes"] is None


def test_a_gate_does_not_take_an_estimate_for_a_count():
    for capture in ("one", "other"):
        succeed(PROGRAM, "cache", env=preloaded(capture, SAMPLED))
    layertrace("leaks", "one", "--fail-on", "growing")
    assert b"was sampled" in layertrace("leaks", "one", "--fail-on", "growing,unreliable", status=1).stderr
    done = run(LAYERTRACE, "diff", "one", "other", "--fail-on", "host_peak_bytes>0")
    assert b"cannot be decided" in done.stderr and b"was sampled" in done.stdout


def test_a_sampled_block_is_followed_through_realloc_and_across_threads():
    report = trace(PROGRAM, "resizes", env=SAMPLED)
    heap = report.row("memory", space="host")
    assert heap["allocations"] == about(2 * BLOCKS, 40)
    assert heap["peak_bytes"] == about(BLOCKS * 1000, 1000)
    assert (heap["failed_allocations"], heap["unmatched_frees"]) == (BLOCKS / 100, 0)
    assert not report.leaks_from("resizes")
    assert not report.leaks_from("main")
    assert "unmatched_blocks" not in report.codes()


def test_a_leak_is_found_and_a_full_cache_beside_it_is_not():
    report = trace(PROGRAM, "leak", env=SAMPLED)
    (growing,) = report.rows("leaks", kind="growing")
    assert growing["stack"][0].startswith("leak")
    assert growing["bytes_per_step"] == pytest.approx(500 * 300, rel=0.2)
    assert report.row("memory", space="host")["allocations_per_step"] == about(750, 200)


def test_a_leak_is_found_in_a_stack_that_holds_far_more():
    assert trace(PROGRAM, "load", env=SAMPLED).row("leaks", kind="growing")["stack"][0].startswith("leak")


def test_a_cache_that_was_filled_during_a_pause_is_not_a_leak():
    variables = environment(**preloaded("capture", SAMPLED | {"LAYERTRACE_PAUSED": 1}))
    with subprocess.Popen([PROGRAM, "cache"], env=variables, stdin=subprocess.PIPE, stdout=subprocess.PIPE) as server:
        assert server.stdout.readline() == b"full\n"
        layertrace("start", "capture")
        server.communicate(b"\n")
    report = Report("capture")
    assert not report.rows("leaks", kind="growing")
    assert [row["reason"] for row in report["rises"]] == ["replacing"]


@pytest.mark.parametrize(
    ("command", "allocator"),
    [("heap_family", ""), *(("new_delete 3", name) for name in ("", "libjemalloc.so.2", "libtcmalloc.so.4"))],
)
def test_an_interval_of_one_byte_misses_nothing(command, allocator):
    program, *arguments = command.split()

    def heap_of(capture, interval):
        done = run(
            PROGRAMS / program,
            *arguments,
            env=preloaded(capture, {"LD_PRELOAD": allocator, "LAYERTRACE_HEAP_SAMPLE": interval}),
        )
        assert (done.returncode, done.stderr) == (0, b"")
        heap = Report(capture).row("memory", space="host")
        return [heap[column] for column in ("allocations", "frees", "failed_allocations", "peak_bytes", "live_bytes")]

    assert heap_of("some", "0.001KB") == heap_of("each", "0")


def test_the_leak_scan_turns_sampling_off():
    report = trace(PROGRAM, "sizes", env=SAMPLED | {"LAYERTRACE_LEAK_CHECK": 1})
    assert report.row("memory", space="host")["sample_bytes"] is None
    assert report.blocks_from("keep_small") == BLOCKS


def test_record_takes_the_interval_and_refuses_a_bad_one():
    layertrace("record", "-q", "-o", "capture", "--heap-sample", "64KiB", "--", PROGRAM, "sizes")
    assert Report("capture").row("memory", space="host")["sample_bytes"] == 65536
    for bad in ("64", "1GB"):
        assert b"such as 64KB" in layertrace("record", "--heap-sample", bad, "--", "true", status=2).stderr
