"""Ranking, the score, and the rules on allocation and loading. Each has a run that provokes it, and a clean twin."""

import re
import time

import pytest

from support.chrome_trace import annotation, call, kernel, write
from support.cuda_double import double_env, needs_double
from support.storage import MIB, evict, has_cold_files, warm, write_file
from support.toolkit import built
from support.tracing import INFERENCE, PROGRAMS, Report, preloaded, prose, succeed, text, trace


def requests_that_allocate(allocating_steps, while_busy=False):
    """Ten requests of 1,000 us. The GPU works for the last 900 of each, or with `while_busy` for all of it."""
    events = []
    for step in range(10):
        start = 1000 * step
        events += [annotation("request", start, 1000), call(start + 1, step + 1)]
        events.append(kernel(start + (3 if while_busy else 100), step + 1, dur=997 if while_busy else 900))
        if step in allocating_steps:
            events.append(call(start + 10, 100 + step, dur=80, name="cudaMalloc"))
            events.append(call(start + 200, 200 + step, dur=790, name="cudaFree"))
    return Report(write(events))


def test_allocation_costs_only_the_time_in_which_the_gpu_stands_idle():
    report = requests_that_allocate(range(10))
    row = report.row("steady_allocations")
    steps = row["steady_steps"]
    assert steps >= 8 and (row["steps"], row["allocations"], row["frees"]) == (steps, steps, steps)
    assert (row["allocating_ns"], row["freeing_ns"]) == (steps * 80_000, steps * 790_000)
    assert (row["gpu_idle_ns"], row["allocated_bytes"], row["stack"]) == (steps * 80_000, None, None)
    assert report.row("findings", code="steady_allocation")["stake_ns"] == steps * 80_000


@pytest.mark.parametrize(("steps", "while_busy"), [([0], False), ([0, 1, 4, 7], False), (range(10), True)])
def test_allocation_that_is_rare_or_hidden_is_no_finding(steps, while_busy):
    assert not requests_that_allocate(steps, while_busy).rows("findings", code="steady_allocation")


@needs_double
@pytest.mark.parametrize("source", ["fresh", "pool", "kept"])
def test_device_memory_from_outside_a_pool_is_traced_to_its_caller(source):
    report = trace(built(PROGRAMS / "gpu_scratch"), source, env=double_env())
    found = report.rows("findings", code="steady_allocation")
    assert len(found) == len(report["steady_allocations"]) == (source == "fresh")
    if found:
        row = report.row("steady_allocations")
        assert (row["allocations"], row["allocated_bytes"]) == (100 * row["steps"], 100 * row["steps"] * 4096)
        assert "run_with_scratch" in found[0]["subject"]


@needs_double
@pytest.mark.parametrize("source", ["refused", "fresh"])
def test_calls_that_fail(source):
    found = trace(built(PROGRAMS / "gpu_scratch"), source, env=double_env()).rows("findings", code="cuda_errors")
    expected = ["cudaMalloc failed in 1,000 of 1,000 calls, first with error 2 (out of memory)."]
    assert [row["message"] for row in found] == (expected if source == "refused" else [])


@pytest.mark.parametrize("buffer", ["fresh", "kept"])
def test_a_buffer_that_is_faulted_in_at_every_step(buffer):
    report = trace(PROGRAMS / "steady_memory", buffer, env={"LAYERTRACE_SYSTEM_INTERVAL": "5ms"})
    assert [row["code"] for row in report["findings"]] == (["steady_page_faults"] if buffer == "fresh" else [])
    assert (report.summary["score"] == 100) == (buffer == "kept")


def test_the_advice_on_page_faults_works():
    advice = {"MALLOC_MMAP_MAX_": 0, "MALLOC_TRIM_THRESHOLD_": -1}
    assert not trace(PROGRAMS / "steady_memory", "fresh", env={"LAYERTRACE_SYSTEM_INTERVAL": "5ms"} | advice)[
        "findings"
    ]


@pytest.mark.parametrize("prepare", [evict, warm])
def test_a_load_is_a_finding_only_if_it_is_cold(prepare):
    if not has_cold_files("."):
        pytest.skip("files cannot be made cold here")
    report = trace("dd", f"if={prepare(write_file('weights', 32 * MIB))}", "of=/dev/null", "bs=1M")
    assert [row["code"] for row in report["findings"]] == (["cold_load"] if prepare is evict else [])
    for row in report["findings"]:
        assert row["stake_ns"] == report.file("weights")["read_ns"]
        assert "read calls still copy it" in row["advice"] and "mmap" not in row["advice"]
    assert report.summary["score"] is None


def test_the_time_between_two_captures_is_no_part_of_the_run():
    if not has_cold_files("."):
        pytest.skip("files cannot be made cold here")
    succeed("dd", f"if={evict(write_file('weights', 32 * MIB))}", "of=/dev/null", "bs=1M", env=preloaded("first"))
    time.sleep(0.2)
    succeed("true", env=preloaded("second"))
    report = Report("first", "second")
    load, recorded = report.row("findings", code="cold_load"), sum(row["duration_ns"] for row in report["processes"])
    assert load["stake_share"] == pytest.approx(load["stake_ns"] / recorded, rel=1e-3)


@pytest.mark.parametrize(
    ("prepare", "buffer", "codes"), [(warm, "96M", ["copied_load"]), (warm, "1M", []), (evict, "96M", ["cold_load"])]
)
def test_a_large_file_that_is_read_and_kept_could_be_mapped(prepare, buffer, codes):
    if not has_cold_files("."):
        pytest.skip("the page cache cannot be told from storage here")
    report = trace("dd", f"if={prepare(write_file('weights', 96 * MIB))}", "of=/dev/null", f"bs={buffer}")
    assert [row["code"] for row in report["findings"]] == codes
    for row in report["findings"]:
        assert row["stake_ns"] == report.file("weights")["read_ns"] and "mmap" in row["advice"]


@pytest.mark.parametrize(("delay", "score"), [(5, 100), (900, None)])
def test_a_gpu_that_idles_with_work_queued_is_not_called_healthy(delay, score):
    events = []
    for step in range(5):
        start = 1000 * step
        events += [annotation("request", start, 1000), call(start + 1, step + 1)]
        events.append(kernel(start + delay, step + 1, dur=1000 - delay))
    report = Report(write(events))
    assert (report["findings"], report.summary["score"]) == ([], score)
    assert ("The run is stalled" in text("findings", "trace.json")) == (score is None)


def test_findings_are_ranked_scored_and_lead_the_first_screen():
    succeed(INFERENCE, "--make-weights", "weights.bin")
    report = trace(INFERENCE, "weights.bin", "25")
    findings = report["findings"]
    assert [row["rank"] for row in findings] == list(range(1, len(findings) + 1))
    assert [row["stake_share"] for row in findings] == sorted((row["stake_share"] for row in findings), reverse=True)
    assert findings[0]["subject"] == "request/layer.5"
    assert report.row("findings", code="memory_growth")["stake_bytes"] == 25 * 1024

    slow = sum(row["stake_ns"] for row in report.rows("findings", code="slow_layer"))
    in_steps = sum(step["duration_ns"] for step in report["steps"])
    assert report.summary["score"] == pytest.approx(100 * (1 - slow / in_steps), abs=0.51)

    assert re.search(
        r"\n\nWhat should be mended first\? \(score \d+ of 100, memory aside\)\n  1\. request/layer\.5",
        text("report", "capture"),
    )
    everything = prose("findings", "capture")
    assert all(row["message"] in everything and row["advice"] in everything for row in findings)
