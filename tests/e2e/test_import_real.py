"""Traces from real GPUs, against figures that other tools got from them."""

import csv
import gzip
import json
import re
from collections import Counter
from functools import cache

import pytest

from support.chrome_trace import kernel_totals
from support.cuda_double import TRACES, needs_traces, trace_cases
from support.tracing import Report

pytestmark = needs_traces


@cache
def report_on(name):
    return Report(TRACES / name)


def references(kind):
    return sorted(path.name.removesuffix(f".{kind}.csv") for path in TRACES.glob(f"expected/*.{kind}.csv"))


def reference(name, kind):
    with open(TRACES / f"expected/{name}.{kind}.csv") as file:
        return list(csv.DictReader(file))


def gpu_time_by_operator(report):
    times = Counter()
    for row in report["operators"]:
        times[row["name"]] += row["kernel_ns"] + row["copy_ns"] + row["set_ns"]
    return dict(+times)


@pytest.mark.parametrize("case", trace_cases() or [None], ids=lambda case: case and case["file"])
def test_kernels_and_the_times_of_blocks(case):
    report = report_on(case["file"])
    assert kernel_totals(report) == (case["kernels"], case["kernel_ns"])
    assert (report.summary["complete"], report.summary["dropped_events"]) == (True, 0)
    for stack in case.get("stacks", []):
        if "kernel_ns" in stack:
            times = [
                row["kernel_ns"] for row in report["layers"] if re.fullmatch(stack["module"] + r"_\d+", row["name"])
            ]
            assert any(times[at : at + stack["blocks"]] == stack["kernel_ns"] for at in range(len(times)))


@pytest.mark.parametrize("name", references("gpu_timeline"))
def test_busy_time(name):
    expected = {row["type"]: float(row["time ms"]) * 1e6 for row in reference(name, "gpu_timeline")}
    report = report_on(f"{name}.json.gz")
    if "gpu_work_without_launch" in report.codes():
        # The reference leaves that work out, and all the rest lies in the profiler's step.
        (step,) = [row for row in report["layers"] if row["name"].startswith("ProfilerStep")]
        assert step["gpu_ns"] == pytest.approx(expected["busy_time"], abs=2000)
    else:
        assert report.row("devices")["busy_ns"] == pytest.approx(expected["busy_time"], abs=2000)
        assert report.row("devices")["span_ns"] == pytest.approx(expected["total_time"], abs=2000)


# The references for AMD's GPUs hold only a seventh of their traces' GPU time.
@pytest.mark.parametrize("name", [name for name in references("ops_summary") if not name.startswith("mi300")])
def test_the_gpu_time_of_each_operator(name):
    expected = {row["name"]: float(row["total_direct_kernel_time_sum"]) * 1e3 for row in reference(name, "ops_summary")}
    assert gpu_time_by_operator(report_on(f"{name}.json.gz")) == pytest.approx(expected, abs=2000)


@pytest.mark.parametrize("name", ["mi300-sglang-qwen3-8b-prefill.json.gz", "a100-resnet50-ddp-nccl.json.gz"])
def test_operators_own_the_work_that_pytorch_itself_gives_them(name):
    events = json.loads(gzip.decompress((TRACES / name).read_bytes()))["traceEvents"]
    owners = {event["args"]["External id"]: event["name"] for event in events if event.get("cat") == "cpu_op"}
    expected = Counter()
    for event in events:
        if event.get("cat") in ("kernel", "gpu_memcpy", "gpu_memset") and event["args"].get("External id") in owners:
            expected[owners[event["args"]["External id"]]] += round(event["dur"] * 1000)
    assert gpu_time_by_operator(report_on(name)) == expected


def test_the_nsight_export():
    report = report_on("t4-cupy-power-iteration.sqlite.gz")
    assert kernel_totals(report) == (3689, 1_131_742_684)
    assert len(report["steps"]) == 44
    assert not report.rows("layers", kind="block")  # its loop lies across ranges
    assert report.row("devices", name="Tesla T4", multiprocessors=40) and report.summary["complete"]


def test_a_directory_of_eight_ranks():
    report = report_on("v100-dlrm-8rank")
    assert sorted(row["rank"] for row in report["processes"]) == list(range(8))
    assert report.summary["wall_ns"] < 2 * max(row["duration_ns"] for row in report["processes"])
    for rank in (0, 7):
        assert report.row("devices", index=rank) == report_on(f"v100-dlrm-8rank/rank{rank}.json.gz").row("devices")


@pytest.mark.parametrize("name", [name for name in references("ops_summary") if not name.startswith("mi300")])
def test_the_calls_and_shares_of_operators(name):
    report = report_on(f"{name}.json.gz")
    for expected in reference(name, "ops_summary"):
        rows = report.rows("operators", name=expected["name"])
        assert sum(row["gpu_calls"] for row in rows) == int(expected["Count"])
        assert 100 * sum(row["share"] for row in rows) == pytest.approx(float(expected["Percentage (%)"]), abs=0.01)
        assert all(row["category"] == "gemm" for row in rows) == (expected["Categories"] == "['GEMM']")
    assert report["operators"][-1]["cumulative_share"] == pytest.approx(1)


@pytest.mark.parametrize("name", references("kernel_summary"))
def test_each_kernel_and_its_operator(name):
    report, groups = report_on(f"{name}.json.gz"), {}
    for row in reference(name, "kernel_summary"):
        if not row["Kernel name"].startswith(("Memcpy", "Memset")):
            groups.setdefault(row["Kernel name"], []).append(row)
    assert groups.keys() == {row["name"] for row in report["kernels"]}
    for kernel, group in groups.items():
        rows = report.rows("kernels", name=kernel)
        assert sum(row["calls"] for row in rows) == sum(int(row["Kernel duration (µs)_count"]) for row in group)
        for combine, ours, theirs in ((sum, "total_ns", "sum"), (min, "min_ns", "min"), (max, "max_ns", "max")):
            expected = 1e3 * combine(float(row[f"Kernel duration (µs)_{theirs}"]) for row in group)
            assert combine(row[ours] for row in rows) == pytest.approx(expected, abs=1)
        assert {row["operator"] or "" for row in rows} <= {row["Parent cpu_op"] for row in group}


@pytest.mark.parametrize("name", ["a100-alexnet-cold", "h100-vit-base", "b300-sglang-qwen3-moe-graph"])
def test_occupancy_is_kinetos_estimate(name):
    events = json.loads(gzip.decompress((TRACES / f"{name}.json.gz").read_bytes()))["traceEvents"]
    columns = ("name", "grid", "block", "shared_bytes")
    ours = {tuple(map(row.get, columns)): row["grid_occupancy"] for row in report_on(f"{name}.json.gz")["kernels"]}
    # Kineto gives 0 for a kernel that opts in to more than 48 KiB of shared memory.
    kernels = [event for event in events if event.get("cat") == "kernel" and event["args"]["shared memory"] <= 49152]
    assert kernels
    for event in kernels:
        args = event["args"]
        key = (event["name"], *("x".join(map(str, args[size])) for size in ("grid", "block")), args["shared memory"])
        assert 100 * ours[key] == pytest.approx(args["est. achieved occupancy %"], abs=0.501)


@pytest.mark.parametrize("case", trace_cases() or [None], ids=lambda case: case and case["file"])
def test_no_operator_beats_its_peak_and_only_f32_training_leaves_tensor_cores_idle(case):
    report = report_on(case["file"])
    assert all((row["peak_flops_share"] or 0) < 1 for row in report["operators"])
    is_f32 = case["file"].startswith(("v100-resnet50", "rtx2080ti"))
    assert bool(report.rows("findings", code="tensor_cores_unused")) == is_f32
    assert not report.rows("findings", code="low_occupancy")


def test_unfused_attention_is_bound_by_memory_and_has_its_line_of_python():
    softmax = report_on("h100-owlv2-5x.json.gz").row("operators", rank=1, name="aten::_softmax", bound="memory")
    assert softmax["source_location"].endswith("modeling_owlv2.py(410): forward")
