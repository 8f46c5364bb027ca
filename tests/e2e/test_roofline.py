"""Peaks, occupancy, tensor cores, the roofline of operators, the bottlenecks of layers, and the rules on those."""

import itertools
import subprocess

import pytest

from support.chrome_trace import annotation, call, kernel, operator, span, write
from support.cuda_double import REPLAY, double_env, needs_double, truth
from support.toolkit import built
from support.tracing import BUILD, PROGRAMS, Report, prose, text, trace

GEMM = "sm90_xmma_gemm_f16f16_f16f32_f32_tn_n"
ADD = "void at::native::vectorized_elementwise_kernel<4, at::native::CUDAFunctor_add<c10::Half> >(int)"
BIG = [[4096, 4096], [4096, 4096]]


def gpu(name="NVIDIA H100 80GB HBM3", major=9, minor=0, sms=132, gibibytes=79, index=0):
    sizes = {"numSms": sms, "totalGlobalMem": gibibytes << 30}
    return {"id": index, "name": name, "computeMajor": major, "computeMinor": minor} | sizes


def shape(blocks=4096, threads=256, registers=32, shared=0):
    return {
        "grid": [blocks, 1, 1],
        "block": [threads, 1, 1],
        "registers per thread": registers,
        "shared memory": shared,
    }


def report_on(events, *options, device=None):
    return Report(write(events, deviceProperties=[device or gpu()]), *options)


def one_call(name, shapes, kernel_name, duration, types=None, values=None, at=0, number=1):
    host = [operator(name, at, 10, shapes, types, values), call(at + 2, number)]
    return [*host, kernel(at + 5, number, duration, kernel_name, **shape())]


@pytest.mark.parametrize(
    ("device", "vendor", "teraflops", "gigabytes"),
    [
        (gpu(), "NVIDIA", 989, 3350),
        (gpu("NVIDIA A100-PG509-200", 8, 0, 108, 39), "NVIDIA", 312, 1555),
        (gpu("NVIDIA A100-SXM4-80GB", 8, 0, 108), "NVIDIA", 312, 2039),
        (gpu("AMD Instinct MI300X", 9, 4, 304, 191), "AMD", 1307.4, 5300),
        (gpu("NVIDIA A100-SXM4-80GB MIG 3g.40gb", 8, 0, 42, 39), "NVIDIA", None, None),
        (gpu("NVIDIA GH200 480GB"), "NVIDIA", None, None),
        (gpu("Some accelerator"), None, None, None),
    ],
)
def test_peaks_are_published_ones_or_none(device, vendor, teraflops, gigabytes):
    row = report_on([kernel(0, 1)], device=device).row("devices", vendor=vendor, clock_hz=None, memory_bytes_per_s=None)
    assert row["peak_flops_per_s"] == (teraflops and pytest.approx(teraflops * 1e12))
    assert row["peak_bytes_per_s"] == (gigabytes and pytest.approx(gigabytes * 1e9))
    assert row["peak_flops_source"] == row["peak_bytes_source"] == (teraflops and "published")


# Threads and KiB of shared memory in an SM, as libcu++'s arch_traits.h and NVIDIA's programming guide have them.
ARCHITECTURES = {
    (5, 0): (2048, 64),
    (5, 2): (2048, 96),
    (6, 0): (2048, 64),
    (6, 1): (2048, 96),
    (7, 0): (2048, 96),
    (7, 2): (2048, 96),
    (7, 5): (1024, 64),
    (8, 0): (2048, 164),
    (8, 6): (1536, 100),
    (8, 7): (1536, 164),
    (8, 9): (1536, 100),
    (9, 0): (2048, 228),
    (10, 0): (2048, 228),
    (10, 3): (2048, 228),
    (11, 0): (1536, 228),
    (12, 0): (1536, 100),
    (12, 1): (1536, 100),
}


def test_occupancy_is_what_nvidias_header_gives():
    threads, registers = (1, 33, 64, 96, 160, 256, 288, 416, 640, 1024), (0, 16, 33, 40, 65, 96, 168, 200, 255)
    shared = (0, 1, 3073, 7296, 7297, 32768, 49152, 64512, 101376, 166912, 232448)
    launches = [
        (*capability, most_threads, kibibytes << 10, *launch)
        for capability, (most_threads, kibibytes) in ARCHITECTURES.items()
        for launch in itertools.product(threads, registers, shared)
        if launch[2] <= (kibibytes << 10 if capability >= (7, 0) else 49152)
    ]
    lines = "".join(" ".join(map(str, launch)) + "\n" for launch in launches)
    answers = subprocess.run(BUILD / "tests/nvidia_occupancy", input=lines, text=True, capture_output=True, check=True)

    devices = [gpu("NVIDIA", *capability, index=index) for index, capability in enumerate(ARCHITECTURES)]
    events = [kernel(10 * number, 0, name="k", **shape(number + 1, *row[4:])) for number, row in enumerate(launches)]
    for event, launch in zip(events, launches, strict=True):
        event["args"]["device"] = list(ARCHITECTURES).index(launch[:2])
    rows = Report(write(events, deviceProperties=devices), "--table", "kernels", "--no-inference")["kernels"]
    by_grid = {row["grid"]: row for row in rows}

    for number, (launch, answer) in enumerate(zip(launches, answers.stdout.splitlines(), strict=True)):
        blocks, limits = map(int, answer.split())
        row = by_grid[f"{number + 1}x1x1"]
        assert row["resident_blocks"] == (blocks or None), launch
        if blocks:
            names = [
                name for bit, name in enumerate(("warps", "registers", "shared_memory", "blocks")) if limits >> bit & 1
            ]
            assert row["occupancy_limit"] == "+".join(names), launch
            assert row["occupancy"] == blocks * -(-launch[4] // 32) * 32 / launch[2], launch


@pytest.mark.parametrize("device", [gpu("AMD Instinct MI250X"), gpu(major=14), gpu("")])
def test_no_occupancy_on_an_unknown_architecture(device):
    assert report_on([kernel(0, 1)], device=device).row("kernels", occupancy=None, grid_occupancy=None)


def test_tensor_cores_by_name():
    expected = {
        GEMM: (True, True),
        "turing_fp16_s1688gemm_fp16_128x128_ldg8_f2f_tn": (True, True),
        "Cijk_Alik_Bljk_BBS_BH_MT256x224x64_MI16x16x1_SN": (True, True),
        "ampere_sgemm_128x64_nn": (False, True),
        "sm80_xmma_gemm_f32f32_f32f32_f32_tn_n_tilesize128x128x8_stage3_warpsize2x2x1_ffma_aligna4": (False, True),
        "my_batchedgemm": (None, True),
        ADD: (False, False),
        "summary_kernel": (None, None),
    }
    rows = report_on([kernel(10 * number, 0, name=name) for number, name in enumerate(expected)])["kernels"]
    assert {row["name"]: (row["uses_tensor_cores"], row["could_use_tensor_cores"]) for row in rows} == expected
    pascal = gpu("Tesla P100", 6, 0, 56)
    assert report_on([kernel(0, 0, name="sgemm_128")], device=pascal).row("kernels", could_use_tensor_cores=False)
    turing = report_on(
        [kernel(0, 0, name="sgemm_128"), kernel(9, 0, name="dgemm_64")], device=gpu("Tesla T4", 7, 5, 40)
    )
    assert [row["name"] for row in turing.rows("kernels", could_use_tensor_cores=True)] == ["sgemm_128"]


def test_operators_on_the_roofline():
    events = [
        operator("aten::linear", 0, 12, BIG),
        *one_call("aten::mm", BIG, GEMM, 200, at=1),
        *one_call("aten::add", [[8192, 4096], [4096], []], ADD, 50, at=300, number=2),
        *one_call("aten::add", [[64], [64], []], ADD, 2, at=400, number=3),
        operator("aten::mm", 500, 10, BIG),  # the trace ended before its kernel
    ]
    report, flops, size = report_on(events), 2 * 4096**3, 3 * 2 * 4096**2
    product = report.row("operators", name="aten::mm", rank=1, category="gemm", calls=2, gpu_calls=1, bound="compute")
    assert (product["flops"], product["touched_bytes"], product["mean_ns"]) == (2 * flops, 2 * size, 10_000)
    assert product["flops_per_s"] == pytest.approx(flops / 200e-6)
    assert product["flops_per_byte"] == pytest.approx(4096 / 3)
    assert product["roofline_share"] == product["peak_flops_share"] == pytest.approx(flops / 200e-6 / 989e12)
    outer = report.row("operators", name="aten::linear", gpu_ns=0, total_gpu_ns=200_000, share=0)
    assert outer["flops_per_s"] == product["flops_per_s"]

    add = report.row("operators", rank=2, touched_bytes=2 * 4096 * (2 * 8192 + 1), bound="memory", flops_per_s=None)
    assert add["peak_bytes_share"] == pytest.approx(add["touched_bytes"] / 50e-6 / 3350e9)
    assert (add["share"], add["cumulative_share"]) == pytest.approx((50 / 252, 250 / 252))
    assert report.row("operators", rank=3, bound="latency")
    assert report.row("kernels", name=GEMM, operator="aten::mm")
    screen = prose("operators", "trace.json")
    assert "Bound by: compute 79%, memory 20%." in screen and "989 TFLOP/s in 16 bits" in screen

    given = Report("trace.json", "--peak-flops", "1000TFLOP/s", "--peak-bandwidth", "550GB/s")
    assert given.row("devices", peak_flops_per_s=1e15, peak_flops_source="given", peak_bytes_source="given")
    assert given.row("operators", name="aten::mm", peak_flops_per_s=1e15, bound="memory")


@pytest.mark.parametrize(("name", "peak"), [("ampere_sgemm_128x64_nn", 67e12), (GEMM, 494.5e12), ("my_gemm", None)])
def test_the_peak_of_f32_depends_on_the_kernel(name, peak):
    assert report_on(one_call("aten::mm", BIG, name, 9000, ["float"] * 2)).row("operators", peak_flops_per_s=peak)


def test_no_peak_for_an_operator_that_works_in_another_type():
    events = [operator("aten::linear", 0, 12, BIG, ["float"] * 2), *one_call("aten::mm", BIG, GEMM, 200, at=1)]
    assert report_on(events).row("operators", name="aten::linear", peak_flops_share=None, bound=None)


def test_a_call_whose_first_kernel_is_before_the_window_has_no_rate():
    events = [*one_call("aten::mm", BIG, GEMM, 200), call(6, 2), kernel(210, 2, 3, "splitKreduce_kernel")]
    assert report_on(events, "--from", "100us").row("operators", kernel_ns=3000, flops_per_s=None)


@pytest.mark.parametrize(
    ("name", "shapes", "values", "multiply_adds", "elements"),
    [
        ("addmm", [[32], [8, 16], [16, 32], [], []], None, 8 * 16 * 32, 32 + 128 + 512 + 256),
        ("cudnn_convolution", [[2, 3, 8, 8], [4, 3, 2, 2]], ["", "", "[0]", "[2]", "[1]"], 2 * 16 * 48, 384 + 48 + 128),
        ("_flash_attention_forward", [[1, 5, 2, 8]] + [[1, 7, 2, 8]] * 2, [""] * 8 + ["False"], 70 * 16, 160 + 224),
        ("_flash_attention_forward", [[1, 5, 2, 8]] * 3, [""] * 8 + ["True"], None, 320),
        ("mul_", [[4, 1], [1, 6]], None, None, 4 + 6 + 24),
        ("clamp_min", [[4, 6], [], [4, 6]], None, None, 48),
        ("index_select", [[30000, 64], [], [2]], None, None, None),
    ],
)
def test_work_from_shapes(name, shapes, values, multiply_adds, elements):
    row = Report(write([operator(f"aten::{name}", 0, 9, shapes, values=values)])).row("operators")
    assert (row["flops"], row["touched_bytes"]) == (multiply_adds and 2 * multiply_adds, elements and 2 * elements)


def test_on_a_cpu_the_verdict_needs_given_peaks():
    write([operator("aten::mm", 0, 1000, [[256, 256]] * 2, ["float"] * 2)])
    assert Report("trace.json").row("operators", bound=None, share=1)["flops_per_s"] == pytest.approx(2e3 * 256**3)
    assert Report("trace.json").row("layers", bottleneck=None)
    given = Report("trace.json", "--cpu-peak-flops", "50GFLOP/s", "--cpu-peak-bandwidth", "20GB/s")
    assert given.row("operators", bound="compute")["roofline_share"] == pytest.approx(2e3 * 256**3 / 50e9)
    assert given.row("layers", bottleneck="compute")


@needs_double
@pytest.mark.parametrize("way", ["eager", "graph"])
def test_library_calls_are_operators(way):
    report = trace(built(PROGRAMS / "gpu_gemms"), way, env=double_env())
    assert report.row("devices", peak_flops_per_s=64 * 1.5e9 * 2048, peak_flops_source="properties", vendor="NVIDIA")
    seconds = sum(row["duration_ns"] for row in truth().rows("kernel", block=[128, 1, 1])) / 1e9
    row = report.row(
        "operators", name="cublasSgemm", origin="library", shape="m=16 n=32 k=128", kernels=10, gpu_calls=5
    )
    assert row["flops_per_s"] == pytest.approx(5 * 2 * 16 * 32 * 128 / seconds)
    assert row["peak_bytes_share"] == pytest.approx(5 * 4 * (48 * 128 + 16 * 32) / seconds / 1e12)
    assert any(frame.startswith("launch_layers") for frame in row["stack"])
    assert report.row("kernels", name="sgemm", block="128x1x1", operator="cublasSgemm", could_use_tensor_cores=True)
    assert report.row("kernels", name="activate()", operator=None)["occupancy"] == 0.5
    assert "has no operator" in prose("operators", "capture")


def test_the_bottleneck_of_each_layer():
    copy = span("gpu_memcpy", "Memcpy HtoD (Pinned -> Device)", 3005, 500, tid=7, pid=0, correlation=4, stream=7)
    parts = {
        "compute": one_call("aten::mm", BIG, GEMM, 200, at=1),
        "memory_bandwidth": one_call("aten::add", [[8192, 4096]] * 2, ADD, 100, at=1001, number=2),
        None: one_call("my::operator", [], "mystery", 300, at=2001, number=3),
        "copy": [call(3001, 4, name="cudaMemcpyAsync"), copy],
        "launch": [call(4001, 5, dur=15), kernel(4017, 5, 2, ADD)],
        "host": [call(5001, 6), kernel(5005, 6, 2, ADD)],
        "synchronization": [call(6001, 7, dur=18, name="cudaStreamSynchronize")],
    }
    events = [annotation(str(name), 1000 * place, 20) for place, name in enumerate(parts)]
    report = report_on(events + [event for part in parts.values() for event in part])
    assert [report.row("layers", path=str(name))["bottleneck"] for name in parts] == list(parts)
    assert "bottleneck" in text("layers", "trace.json")


@pytest.mark.parametrize(("backlog", "expected"), [(5, "host"), (500, "memory_bandwidth")])
def test_a_host_that_runs_ahead_is_no_bottleneck(backlog, expected):
    events = [call(0, 1), kernel(3, 1, backlog), annotation("norm", 10, 100), call(20, 2)]
    events.append(kernel(max(backlog + 3, 25), 2, 20, ADD, **shape()))
    assert report_on(events).row("layers", path="norm")["bottleneck"] == expected


def steps_of(name, duration=400, streams=1, **launch):
    events = []
    for step in range(6):
        at = step * (duration + 20)
        events.append(annotation(f"ProfilerStep#{step}", at, duration + 15))
        for stream in range(streams):
            number = step * streams + stream + 1
            events += [call(at + 1 + 3 * stream, number), kernel(at + 10, number, duration, name, **shape(**launch))]
            events[-1]["args"]["stream"] = events[-1]["tid"] = 7 + stream
    return events


@pytest.mark.parametrize(
    ("events", "device", "code"),
    [
        (steps_of("ampere_sgemm_128x64_nn"), None, "tensor_cores_unused"),
        (steps_of("ampere_s1688gemm_128x64_nn"), None, None),
        (steps_of("ampere_sgemm_128x64_nn", duration=10), None, None),
        (steps_of("ampere_dgemm_128x64_nn"), None, None),
        (steps_of("void gemv2T_kernel_val<int, int, float>()"), None, None),
        (steps_of("maxwell_sgemm_128x64_nn"), gpu("Tesla P100", 6, 0, 56), None),
        (steps_of("histogram", blocks=4), None, "low_occupancy"),
        (steps_of("histogram", blocks=400), None, None),
        (steps_of("histogram", blocks=4, duration=20), None, None),
        (steps_of("histogram", blocks=4, streams=3), None, None),
        (steps_of("ncclDevKernel_AllReduce", blocks=4), None, None),
        (steps_of("histogram", threads=64, shared=100_000), None, "low_occupancy"),
        (steps_of("histogram", threads=1024, shared=100_000), None, None),
        (steps_of("histogram", threads=288, registers=120), None, "low_occupancy"),
        (steps_of(GEMM, threads=64, shared=100_000), None, None),
        (steps_of("_fwd_kernel", threads=128, registers=240, shared=100_000), None, None),
    ],
)
def test_rules(events, device, code):
    codes = {row["code"] for row in report_on(events, device=device)["findings"]}
    assert codes & {"tensor_cores_unused", "low_occupancy"} == ({code} if code else set())


@needs_double
def test_the_rules_on_a_capture():
    events = steps_of("ampere_sgemm_128x64_nn")
    events += [call(3000 + 300 * step, 10 + step) for step in range(6)]
    events += [kernel(3005 + 300 * step, 10 + step, 290, "histogram", **shape(blocks=33)) for step in range(6)]
    report = trace(REPLAY, write(events, deviceProperties=[gpu()]), env=double_env())
    unused = report.row("findings", code="tensor_cores_unused", subject="ampere_sgemm_128x64_nn")
    assert unused["stake_ns"] == pytest.approx(2400e3 * (1 - 67 / 989), abs=1)
    assert report.row("findings", code="low_occupancy", subject="histogram", stake_ns=6 * 290_000 * 3 // 4)
