"""CUPTI's side of the shim and of the report, on the double, against what its simulator says happened."""

import shutil
from collections import Counter
from pathlib import Path

import pytest

from support.cuda_double import DOUBLE, PERSONALITIES, double_env, needs_double, truth
from support.toolkit import built
from support.tracing import PROGRAMS, Report, layertrace, preloaded, prose, succeed, text, trace

pytestmark = needs_double
GETTERS = {"cudaGetDevice", "cudaGetLastError", "cudaPeekAtLastError"}
MEGABYTE = 1 << 20


def on_double(program, *arguments, status=0, **settings):
    return trace(built(PROGRAMS / program), *arguments, env=double_env(**settings), status=status)


def total(rows, column="duration_ns"):
    return sum(row[column] or 0 for row in rows)


def union(rows):
    length = covered = 0
    for row in sorted(rows, key=lambda row: row["start_ns"]):
        length += max(row["end_ns"] - max(row["start_ns"], covered), 0)
        covered = max(covered, row["end_ns"])
    return length


def assert_kernels_are(report, kernels):
    assert kernels
    assert (total(report["kernels"], "calls"), total(report["kernels"], "total_ns")) == (len(kernels), total(kernels))


def assert_layers_hold_their_kernels(report):
    for layer in range(6):
        kernels = truth().rows("kernel", block=[32 * (layer + 1), 1, 1])
        block = report.row("layers", kind="block", name=f"layer.{layer}")
        assert (block["path"], block["kernels"]) == (f"request/layer.{layer}", 40)
        assert (block["kernel_ns"], block["gpu_ns"]) == (total(kernels), union(kernels))
        assert block["mean_kernel_ns"] == pytest.approx(total(kernels) / 20, abs=0.5)
        mlp = report.row("layers", path=f"request/layer.{layer}/mlp")
        assert mlp["kernel_ns"] == total(row for row in kernels if "mix" in row["name"])
    (slow,) = [row for row in report.rows("findings", code="slow_layer") if "on the GPU" in row["message"]]
    assert slow["subject"] == "request/layer.4" and "3.0x" in slow["message"] and "in mlp" in slow["message"]


def assert_calls_are_counted_once(report):
    calls = [row | {"name": row["name"].lstrip("_")} for row in truth().rows("call") if row["name"] not in GETTERS]
    reported = {row["name"]: row["calls"] for row in report["api_calls"]}
    expected = Counter(row["name"] for row in calls)
    # CUPTI starts during the first call, whose own driver calls are all that a static runtime shows of it.
    first = {"cudaMalloc", "cuMemAlloc", "cuDevicePrimaryCtxRetain"}
    assert {name: count for name, count in reported.items() if name not in first and name.startswith("cuda")} == {
        name: count for name, count in expected.items() if name not in first and name.startswith("cuda")
    }
    assert reported["cudaMalloc"] + reported.get("cuMemAlloc", 0) == 21 and "cuLaunchKernel" not in reported
    launches = [row for row in calls if row["name"] == "cudaLaunchKernel"]
    assert report.row("api_calls", name="cudaLaunchKernel")["total_ns"] == total(launches)
    assert total(report["kernels"], "launch_ns") == total(launches)


@pytest.mark.parametrize("program", ["gpu_model", "gpu_model_static"])
@pytest.mark.parametrize("version", PERSONALITIES)
def test_a_model_is_reported_to_the_nanosecond_however_it_is_linked(program, version):
    report = on_double(program, "eager", version=version)
    assert report.summary["complete"] and report.summary["dropped_events"] == 0
    assert report.codes("warning") == set()
    assert_kernels_are(report, truth().rows("kernel"))
    assert_layers_hold_their_kernels(report)
    assert_calls_are_counted_once(report)

    work = truth().work()
    (device,) = report["devices"]
    span = max(row["end_ns"] for row in work) - min(row["start_ns"] for row in work)
    assert (device["busy_ns"], device["span_ns"], device["set_bytes"]) == (union(work), span, 1000)
    assert device["name"] and device["multiprocessors"] and device["uuid"].startswith("GPU-")

    attend = report.row("kernels", name="attend(float*)", block="64x1x1")
    assert (attend["grid"], attend["dynamic_shared_bytes"], attend["graph_calls"]) == ("50x1x1", 128, 0)
    assert attend["registers"] == truth().rows("kernel", block=[64, 1, 1])[0]["registers"]
    assert any(frame.startswith("launch_parts") for frame in attend["stack"][:2])

    up, down = (report.row("copies", direction=way) for way in ("host_to_device", "device_to_host"))
    assert (up["pageable_bytes"], up["pinned_bytes"]) == (4 * MEGABYTE, 0)
    assert (down["pageable_bytes"], down["pinned_bytes"]) == (0, 20 * MEGABYTE)
    assert down["bytes_per_s"] == pytest.approx(20 * MEGABYTE * 1e9 / total(truth().rows("copy", pinned=True)))
    assert report.row("layers", path="load")["copy_ns"] == up["total_ns"]
    assert report.row("synchronizations", type="stream")["calls"] >= 1

    leak = report.row("leaks", kind="growing", space="device")
    assert (leak["total_bytes"], leak["bytes_per_step"]) == (20 * 4096, 4096)
    assert leak["stack"][0].startswith("keep_cache_entry") and leak["stack_complete"]
    assert not [row for row in report["leaks"] if "libcupti" in str(row["stack"])]


@pytest.mark.parametrize("way", ["graph", "piecewise", "updated"])
@pytest.mark.parametrize("version", ["11.8", "13.0"])
def test_layers_survive_the_replay_of_graphs(way, version):
    report = on_double("gpu_model_static", way, version=version)
    assert report.summary["complete"] and report.codes("warning") == set()
    assert_kernels_are(report, truth().rows("kernel"))
    assert_layers_hold_their_kernels(report)
    assert report.row("layers", path="request/layer.2/mlp")["replays"] == 20
    assert len(report["steps"]) == 20
    mix = report.row("kernels", name="mix(float*)", grid="400x1x1")
    assert (mix["graph_calls"], mix["launch_ns"]) == (20, None)
    assert any(frame.startswith("launch_parts") for frame in mix["stack"][:2])


@pytest.mark.parametrize("fault", ["nested_driver", "id_wrap"])
def test_nested_records_and_wrapping_ids_change_nothing(fault):
    report = on_double("gpu_model", "eager", faults=fault)
    assert report.summary["complete"] and report.codes("warning") == set()
    assert_layers_hold_their_kernels(report)
    assert_calls_are_counted_once(report)
    assert report.summary["events"] == total(report["threads"], "events") + len(truth().work())


@pytest.mark.parametrize("way", ["eager", "graph"])
def test_a_gemms_kernels_and_flops_go_to_its_shape_and_its_layer(way):
    report = on_double("gpu_gemms", way)
    for layer, k in enumerate((64, 128)):
        kernels = truth().rows("kernel", block=[k, 1, 1])
        flops = 5 * 2 * 16 * 32 * k
        (gemm,) = [row for row in report["library_calls"] if f"k={k}" in row["shape"]]
        assert (gemm["runs"], gemm["replays"]) == (5, 5 if way == "graph" else 0)
        assert (gemm["flops"], gemm["kernel_ns"]) == (flops, total(kernels)) and len(kernels) == 10
        block = report.row("layers", path=f"request/layer.{layer}")
        assert block["flops"] == flops
        assert block["flops_coverage"] == pytest.approx(total(kernels) / block["kernel_ns"]) != 1
    assert report.row("layers", path="request")["flops"] == 5 * 2 * 16 * 32 * (64 + 128)
    assert "cublasSgemm m=16 n=32 k=128" in text("kernels", "capture")


def test_the_first_screen_names_the_slow_layer_the_leak_and_the_kernels():
    on_double("gpu_model_static", "graph")
    screen = prose("report", "capture")
    assert "request/layer.4 takes 3.0x as long as its peers on the GPU" in screen
    assert "device memory in 20 blocks, from keep_cache_entry" in screen
    assert "What did the GPU do?" in screen and "4.00 MiB of it pageable" in screen
    assert "cudaGraphLaunch" in text("kernels", "capture")
    layertrace("pack", "capture", "-o", "packed.ltcap")
    assert Report("packed.ltcap")["kernels"] == Report("capture")["kernels"]


def test_a_window_takes_the_work_that_starts_in_it():
    whole = on_double("gpu_model", "eager")
    middle = f"{whole['steps'][0]['start_ns'] + whole['devices'][0]['span_ns'] // 2}ns"
    halves = [Report("capture", option, middle) for option in ("--to", "--from")]
    times = [half.row("layers", path="request")["kernel_ns"] for half in halves]
    assert min(times) > 0 and sum(times) == whole.row("layers", path="request")["kernel_ns"]
    assert all(half.summary["complete"] and half.summary["events"] == whole.summary["events"] for half in halves)


def test_every_form_of_device_memory_is_paired_with_its_release():
    report = on_double("double_workout_static", devices=2)
    spaces = {row["space"]: row for row in report["memory"] if row["space"] in ("device", "pinned", "managed")}
    assert {space: (row["allocations"], row["frees"]) for space, row in spaces.items()} == {
        "device": (7, 7),
        "pinned": (2, 2),
        "managed": (1, 1),
    }
    assert spaces["device"]["peak_bytes"] == 4 * MEGABYTE
    assert spaces["device"]["unmatched_frees"] == 1  # it frees one block twice
    assert report.row("memory_pools", pool="cuda", peak_reserved_bytes=None)["peak_used_bytes"] == 3 * MEGABYTE
    assert_kernels_are(report, truth().rows("kernel"))
    assert report.row("kernels", block="2048x1x1")["errors"] == 1
    assert report.row("api_calls", name="cudaEventQuery")["errors"] == 0
    assert report.row("synchronizations", type="event")["calls"] == 1  # the query is none
    assert report.row("copies", direction="peer_to_peer")["total_bytes"] == 5000


@pytest.mark.parametrize("cupti", ["", "off"])
def test_a_free_that_fails_frees_nothing(cupti):
    report = on_double("gpu_lives", "wrong_free", LAYERTRACE_CUPTI=cupti)
    assert report.row("leaks", space="device")["total_bytes"] == 777


@pytest.mark.parametrize("cupti", ["", "off"])
def test_registered_memory_is_pinned(cupti):
    pinned = on_double("gpu_lives", "registered", LAYERTRACE_CUPTI=cupti).row("memory", space="pinned")
    assert [pinned[column] for column in ("allocations", "frees", "peak_bytes", "live_bytes")] == [2, 1, 12288, 4096]


def test_several_devices_threads_and_streams():
    report = on_double("gpu_lives", "devices", devices=4)
    assert_kernels_are(report, truth().rows("kernel"))
    for index in range(3):
        device, work = report.row("devices", index=index), truth().work(device=index)
        assert device["busy_ns"] == union(work) and device["kernel_ns"] == total(work)
    idle = report.row("devices", index=3)
    assert (idle["busy_ns"], idle["span_ns"], idle["processes"]) == (0, None, 0)


def test_workers_forked_before_cuda_starts_share_one_row_for_their_gpu():
    report = on_double("gpu_lives", "workers")
    assert_kernels_are(report, truth().rows("kernel"))
    (device,) = report["devices"]
    assert device["processes"] == 2
    assert device["busy_ns"] == pytest.approx(union(truth().work()), rel=0.01)  # each has its own clock readings


def test_a_child_forked_after_cuda_starts_leaves_cupti_alone():
    report = on_double("gpu_lives", "fork")
    assert report.summary["complete"] and report.summary["processes"] == 3
    assert total(report["kernels"], "calls") == 20


def test_buffers_fill_and_are_reused():
    report = on_double("gpu_lives", "many")
    assert_kernels_are(report, truth().rows("kernel"))
    assert report.summary["complete"] and "gpu_work_without_launch" not in report.codes()


@pytest.mark.parametrize("version", ["11.8", "13.0"])
def test_what_cupti_drops_is_counted(version):
    report = on_double("gpu_lives", "devices", devices=3, faults="drops", version=version)
    assert report.summary["dropped_events"] == truth().dropped > 0
    assert report.codes("error") == {"gpu_records_dropped"}
    assert_kernels_are(report, truth().rows("kernel", fate="delivered"))


@pytest.mark.parametrize(("way", "faults"), [("unfinished", ""), ("devices", "zero_times")])
def test_work_with_no_time_is_counted_and_adds_none(way, faults):
    report = on_double("gpu_lives", way, devices=3, faults=faults)
    assert total(report["kernels"], "untimed_calls") == len(truth().rows("kernel", fate="untimed")) > 0
    assert total(report["kernels"], "calls") == len(truth().rows("kernel"))
    assert total(report["kernels"], "total_ns") == total(truth().rows("kernel", fate="delivered"))
    assert "untimed_gpu_work" in report.codes("warning")


@pytest.mark.parametrize("fault", ["clock_step", "clock_step_forward"])
def test_a_step_of_the_wall_clock_moves_nothing(fault):
    report = on_double("gpu_model", "eager", faults=fault)
    assert total(report["kernels"], "total_ns") == total(truth().rows("kernel", straddles_step=False))
    assert report["devices"][0]["span_ns"] < report.summary["wall_ns"]
    assert report.row("api_calls", name="cudaLaunchKernel")["calls"] == 260
    assert "clock_step" in report.codes("warning")


@pytest.mark.parametrize("way", ["return", "_exit", "exec"])
def test_the_last_records_are_collected_at_any_orderly_end(way):
    report = on_double("gpu_lives", way)
    assert report.summary["complete"] and total(report["kernels"], "calls") == 10
    assert report.row("memory", space="device")["live_bytes"] == (0 if way == "return" else 1000)


def test_a_kill_says_that_the_last_records_are_missing():
    report = on_double("gpu_lives", "kill", status=-9)
    assert "gpu_records_missing" in report.codes("error") and report.summary["dropped_events"] is None


def test_nvml_is_sampled_unless_it_is_absent_or_unwanted():
    report = on_double("gpu_lives", "long", devices=2)
    assert {row["device"] for row in report["gpu_samples"]} == {0}
    device = report.row("devices", index=0)
    assert device["sampled_utilization"] > 0.2 and device["sampled_peak_watts"] > 50
    assert device["sampled_peak_bytes"] == max(row["used_bytes"] for row in report["gpu_samples"]) >= 1000
    assert not report.rows("threads", name="layertrace")
    for settings in ({"faults": "no_nvml"}, {"LAYERTRACE_NO_NVML": 1}):
        shutil.rmtree("capture")
        report = on_double("gpu_lives", "long", **settings)
        assert report["gpu_samples"] == [] and report["devices"][0]["sampled_utilization"] is None


def test_nvml_is_sampled_without_cupti():
    report = on_double("gpu_lives", "long", faults="subscribe_fails")
    (device,) = report["devices"]
    assert device["name"] and device["busy_ns"] is None and device["sampled_utilization"] > 0.2


@pytest.mark.parametrize(
    ("settings", "reason"),
    [
        ({"faults": "subscribe_fails"}, "cuptiSubscribe gave CUPTI_ERROR_NOT_INITIALIZED"),
        ({"LAYERTRACE_CUPTI": "/nowhere/libcupti.so"}, "/nowhere/libcupti.so: cannot open"),
        ({"LAYERTRACE_CUPTI": DOUBLE / "libcuda.so.1"}, "libcuda.so.1 has no cupti"),
        ({"LAYERTRACE_CUPTI": "off"}, "turned off"),
        ({"CUDA_INJECTION64_PATH": "/opt/other/tool.so"}, "another tool, /opt/other/tool.so"),
    ],
)
def test_without_cupti_the_program_runs_on_and_the_report_says_why(settings, reason):
    report = on_double("gpu_model", "eager", **settings)
    assert reason in report.row("diagnostics", code="no_gpu_times")["message"]
    assert {row["total_ns"] for row in report["kernels"]} == {None} and total(report["kernels"], "calls") == 260
    assert report.row("layers", path="request")["kernel_ns"] is None
    assert report.row("leaks", kind="growing", space="device")["count"] == 20


def test_cupti_shutting_itself_down_is_reported():
    report = on_double("gpu_model_static", "eager", faults="fatal_error")
    assert "shut itself down" in report.row("diagnostics", code="gpu_tracing_stopped")["message"]
    assert not report.summary["complete"] and report.row("memory", space="device")["live_bytes"] is None


def with_second_client(way):
    seen = int(succeed(built(PROGRAMS / "second_client"), way, env=preloaded("capture", double_env())))
    return seen, Report("capture")


@pytest.mark.parametrize("way", ["registering", "subscribing", "enabling"])
def test_the_programs_own_profiler_gets_cupti_and_we_keep_what_came_before(way):
    seen, report = with_second_client(way)
    assert seen == 11
    assert [(row["name"], row["calls"]) for row in report["kernels"]] == [("before()", 7)]
    assert report.codes("warning", "error") == {"gpu_tracing_stopped"}
    assert not report.rows("leaks", space="device")  # it was freed out of our sight


def test_a_profiler_that_came_first_is_left_alone():
    seen, report = with_second_client("first")
    assert seen == 18 and report["kernels"] == []
    assert "cuptiActivityRegisterCallbacks" in report.row("diagnostics", code="no_gpu_times")["message"]


def test_a_takeover_that_passes_no_hook_is_noticed():
    seen, report = with_second_client("unseen")
    assert seen >= 11
    assert "taken it over" in report.row("diagnostics", code="gpu_records_missing")["message"]
    assert report.summary["dropped_events"] is None


def test_the_launcher_passes_its_options_on_and_the_dump_has_every_record():
    options = ["--cupti", DOUBLE, "--cupti-dump", "--no-nvml"]
    layertrace("record", "-o", "capture", *options, "--", built(PROGRAMS / "gpu_model"), "graph", env=double_env())
    lines = next(Path("capture").glob("*.cupti.txt")).read_text().splitlines()
    assert {line.split()[0] for line in lines} == {"version", "enter", "exit", "node", "record"}
    assert sum(line.startswith("record 10 ") for line in lines) == len(truth().rows("kernel"))
    assert_layers_hold_their_kernels(Report("capture"))
