"""Where steps' time goes, the verdicts and findings on that, and requests. Traces' times are in microseconds."""

import statistics

import pytest

from support import forge
from support.chrome_trace import annotation, call, kernel, operator, span, write
from support.cuda_double import TRACES, double_env, needs_double, needs_traces
from support.toolkit import built
from support.tracing import PROGRAMS, Report, prose, text, trace

PARTS = "input host_to_device device_compute device_to_device collectives output host_compute launch compile other"
STAGES = "queue preprocess upload device download postprocess idle"
RULES = {"launch_bound", "input_bound", "needless_sync", "pageable_copies"}


def micros(row, names):
    """Those that are known, and not zero."""
    return {name: row[f"{name}_ns"] / 1000 for name in names.split() if row[f"{name}_ns"]}


def checked(report):
    assert report["step_times"]
    for table, names, whole in [("step_times", PARTS, "total_ns"), ("requests", STAGES, "latency_ns")]:
        for row in report[table]:
            times = [row[f"{name}_ns"] or 0 for name in names.split()]
            assert min(times) >= 0
            assert sum(times) == row[whole] or (table == "requests" and row["device_ns"] is None)
    for row in report["step_times"]:
        assert row["total_ns"] >= row["end_ns"] - row["start_ns"] and (row["between_ns"] or 0) >= 0
    return report


def report_on(events, *options):
    return checked(Report(write(events), *options))


def found(report):
    return {row["code"] for row in report["findings"]} & RULES


def launch(ts, start, dur, **details):
    return [call(ts, ts + 1), kernel(start, ts + 1, dur, **details)]


def copy(ts, start, dur, kind, size=4):
    work = span("gpu_memcpy", f"Memcpy {kind}", start, dur, 7, 0, device=0, stream=7, correlation=ts + 1, bytes=size)
    return [call(ts, ts + 1, name="cudaMemcpyAsync"), work]


def step_with_every_part(at, number, computing):
    return [
        annotation(f"ProfilerStep#{number}", at, 400 + computing),
        annotation("enumerate(DataLoader)#_Iter.__next__", at, 50),
        *copy(at + 60, at + 62, 20, "HtoD (Pinned -> Device)"),
        span("overhead", "Lazy Function Loading", at + 90, 7),
        *launch(at + 100, at + 102, computing),
        *launch(at + 104, at + 92 + computing, 40, name="ncclDevKernel_AllReduce"),  # 10 are overlapped
        *copy(at + 108, at + 135 + computing, 6, "DtoD (Device -> Device)"),  # queued for 3
        *copy(at + 112, at + 141 + computing, 9, "DtoH (Device -> Pinned)"),
        call(at + 120, at + 121, 32 + computing, "cudaStreamSynchronize"),  # returns 2 late
        annotation("postprocess", at + 200 + computing, 11),
    ]


def test_each_part_of_a_step_and_its_spread():
    computing = [100, 200, 600]
    report = report_on([e for n, time in enumerate(computing) for e in step_with_every_part(2000 * n, n, time)])
    for row, time in zip(report["step_times"], computing, strict=True):
        assert micros(row, PARTS) == {
            "input": 50,
            "host_to_device": 20,
            "device_compute": time,
            "device_to_device": 6,
            "collectives": 30,
            "output": 20,
            "host_compute": 258,
            "launch": 4,
            "compile": 7,
            "other": 5,
        }
        assert row["input_read_ns"] is row["input_preprocess_ns"] is None  # a trace has no reads
    part = report.row("step_parts", part="device_compute")
    assert micros(part, "total mean min max") == {"total": 900, "mean": 300, "min": 100, "max": 600}
    assert (part["stddev_ns"], part["share"]) == (round(statistics.stdev(computing) * 1000), 900 / 2100)
    assert [row["between_ns"] for row in report["step_times"]] == [None, 1_500_000, 1_400_000]
    listed = text("steps", "trace.json", "--sort", "device_compute_ns").split("Steps by")[1].splitlines()
    assert listed[2].split()[:4] == ["ProfilerStep#*", "2", "600", "us"]


def test_a_host_that_runs_ahead_is_not_charged_twice():
    events = [e for n in range(4) for e in [annotation("request", 10 * n, 8), *launch(10 * n, 2 + 500 * n, 500)]]
    report = report_on(events)
    assert [row["total_ns"] for row in report["step_times"]] == [502_000] + [500_000] * 3
    assert report.row("step_verdicts")["verdict"] == "device-bound"
    assert [row["idle_ns"] for row in report["requests"]] == [2000 + 490_000 * n for n in range(4)]


def test_work_that_seems_to_start_before_its_step_is_in_it():
    events = [e for at in (100, 1100) for e in [annotation("request", at, 80), *launch(at, at - 30, 100)]]
    for row in report_on(events)["step_times"]:
        assert micros(row, PARTS) == {"device_compute": 100, "host_compute": 10}


@pytest.mark.parametrize(("waits", "verdict"), [([0, 90, 90, 90, 90], "input-bound"), ([0, 0, 900, 0, 0], "mixed")])
def test_input_between_steps_counts_but_one_slow_load_is_no_verdict(waits, verdict):
    events, at = [], 0
    for wait in waits:
        events += [annotation("load_batch", at, wait), annotation("request", at + wait, 104)]
        events += launch(at + wait, at + wait + 2, 100)
        at += wait + 104
    report = report_on(events)
    assert [row["input_ns"] for row in report["step_times"]][1:] == [wait * 1000 for wait in waits[1:]]
    assert report.row("step_verdicts")["verdict"] == verdict
    assert found(report) == ({"input_bound"} if verdict == "input-bound" else set())


@pytest.mark.parametrize(
    ("gaps", "name", "verdict"),
    [
        ([30] * 12, "gemm", "launch-bound"),
        ([0] * 6 + [360] + [0] * 5, "gemm", "host-bound"),
        ([0] * 12, "gemm", "device-bound"),
        ([0] * 12, "ncclKernel_AllGather", "collective-bound"),
    ],
)
def test_a_run_without_steps_gets_a_verdict(gaps, name, verdict):
    events, host, gpu = [], 0, 0
    for number, gap in enumerate(gaps):
        host = gpu + gap if gap else host + 3
        gpu = max(gpu, host + 2) + 10
        events += launch(host, gpu - 10, 10, name=f"{name}{number}")
    report = report_on(events, "--no-inference")
    assert report.row("step_verdicts", name="whole run", steps=None)["verdict"] == verdict
    assert found(report) == ({"launch_bound"} if verdict == "launch-bound" else set())


def test_idle_time_is_no_verdict_where_work_may_be_missing():
    events = [e for n in range(40) for e in launch(40 * n, 40 * n + 2, 5)]
    assert found(report_on(events, "--no-inference")) == {"launch_bound"}
    for event in events[1::8]:
        del event["dur"]
    report = report_on(events, "--no-inference")
    assert report.row("step_verdicts")["verdict"] is None and not found(report)


@pytest.mark.parametrize("lacking", ["kernel", "cuda_runtime"])
def test_a_trace_with_only_launches_or_only_kernels_has_no_verdict(lacking):
    events = [e for n in range(5) for e in [annotation("request", 900 * n, 800), *launch(900 * n + 1, 900 * n + 3, 5)]]
    assert report_on(events).row("step_verdicts")["verdict"] == "host-bound"
    report = report_on([event for event in events if event["cat"] != lacking])
    verdict = report.row("step_verdicts")
    assert verdict["verdict"] is verdict["late_launches"] is report.row("summary")["score"] is None
    for row in report["step_times"]:
        assert row["other_queued_ns"] is row["compile_ns"] is row["other_recorder_ns"] is None


@pytest.mark.parametrize(("lead", "first"), [(120, 120_000), (900, None), (0, None)])
def test_input_and_output_outside_the_first_and_last_steps_are_never_zero(lead, first):
    events = [annotation("load_batch", 999 - lead, lead)] * (lead > 0)
    for at in (1000, 2000, 3000):
        events += [
            annotation("request", at, 500),
            *launch(at + 1, at + 3, 400),
            annotation("save_result", at + 510, 30),
        ]
    events += [annotation("load_batch", at, 100) for at in (1800, 2800)]
    rows = report_on(events)["step_times"]
    assert [row["input_ns"] for row in rows] == [first, 100_000, 100_000]
    assert [row["output_ns"] for row in rows] == [30_000, 30_000, None]


@pytest.mark.parametrize("marked", [True, False])
def test_a_window_charges_no_step_with_the_work_of_one_before_it(marked):
    events = [annotation("request", 200 * n, 190) for n in range(6) if marked]
    for n in range(6):
        events += launch(200 * n + 1, 300 * n + 3, 100, name="first") + launch(200 * n + 9, 300 * n + 103, 200)
    options = [] if marked else ["--step-at", "first"]
    whole, later = report_on(events, *options), report_on(events, *options, "--from", "500us")
    for table, column in [("step_times", "device_compute_ns"), ("step_times", "total_ns"), ("steps", "duration_ns")]:
        assert [row[column] for row in later[table]] == [row[column] for row in whole[table][3:]]
    # The third request has ended on the host, and its kernel still runs.
    assert report_on(events, *options, "--to", "750us")["requests"][2]["partial"]


@needs_traces
def test_a_lone_inferred_step_that_the_window_cuts_has_no_latency():
    path = TRACES / "h100-bert-small.json.gz"
    assert Report(path).row("request_groups", batch_size=None)["count"] == 1
    report = Report(path, "--to", "2ms")
    assert report.row("steps")["partial"] and not report["request_groups"]
    assert "1 cut-off step" in text("steps", path, "--to", "2ms")


def test_an_operator_before_an_inferred_step_does_not_size_it():
    events = [operator("aten::embedding", 10 * n, 5, [[100, 8], [1, 77]]) for n in range(3)]
    for at in (100, 200, 300):
        events += [
            operator("aten::conv2d", at, 9, [[2, 3, 8, 8], [4, 3, 1, 1]]),
            *launch(at + 1, at + 4, 5, name="conv"),
        ]
        events += launch(at + 20, at + 23, 5)
    assert [row["batch_size"] for row in report_on(events, "--step-at", "conv")["requests"]] == [2, 2, 2]


def test_more_launches_than_are_kept_at_once():
    events = [annotation("request", 350_000 * n, 350_000) for n in range(2)]
    events += [e for n in range(70_000) for e in launch(10 * n, 10 * n + 2, 3)]
    for row in report_on(events, "--no-inference", "--table", "step_times", "--table", "requests")["step_times"]:
        assert micros(row, PARTS) == {"device_compute": 105_000, "launch": 70_000, "host_compute": 175_000}


@pytest.mark.parametrize(("name", "count"), [("req 7", 1), ("handle_request", 1), ("## Request wait() ##", 0)])
def test_what_is_named_as_a_request(name, count):
    assert len(report_on([annotation(name, 0, 20), *launch(1, 3, 5)]).rows("requests", kind="request")) == count


def test_a_window_has_only_its_steps():
    events = [e for n in range(5) for e in step_with_every_part(1000 * n, n, 100)]
    report = report_on(events, "--from", "900us", "--to", "3200us")
    assert [(row["start_ns"], row["partial"]) for row in report["step_times"]] == [
        (1_000_000, False),
        (2_000_000, False),
        (3_000_000, True),
    ]
    assert report.row("step_verdicts")["steps"] == 2


def served(at, name, queued=0, upload=10, computing=100):
    run = at + queued + 20
    return [
        annotation(name, at, queued + upload + computing + 57),
        annotation("queue", at, queued),
        *copy(run, run + 2, upload, "HtoD (Pinned -> Device)"),
        *launch(run + 3, run + 2 + upload, computing),
        *copy(run + 6, run + 2 + upload + computing, 5, "DtoH (Device -> Pinned)"),
    ]


def test_stages_percentiles_and_what_the_p99_waited_for():
    queued = {50: 700, 120: 500, 130: 900}
    report = report_on([e for n in range(200) for e in served(2000 * n, f"request {n}", queued.get(n, 1))])
    assert micros(report.row("requests", index=50), STAGES) == {
        "queue": 700,
        "preprocess": 20,
        "upload": 10,
        "device": 100,
        "download": 5,
        "postprocess": 30,
        "idle": 2,
    }
    group = report.row("request_groups", kind="request", count=200)
    assert micros(group, "p50 p95 p99 max") == {"p50": 168, "p95": 168, "p99": 667, "max": 1067}
    assert (group["p99_index"], group["p99_stage"], group["p99_stage_extra_ns"]) == (120, "queue", 499_000)
    assert group["per_s"] == pytest.approx(200 / 398_168e-6)
    assert group["busy_per_s"] == pytest.approx(200 / (200 * 167 + 197 + 2100) * 1e6)
    assert "It spent 499 us more than usual in the queue." in prose("steps", "trace.json")


@pytest.mark.parametrize("name", ["request", "step"])
@pytest.mark.parametrize("paused", [0, 4000])
def test_the_recorders_pause_in_the_p99_is_not_blamed_on_the_program(name, paused):
    calls = []
    for index in range(20):
        start, is_slow = 100_000 * index, index == 12
        calls.append(forge.Record(forge.PUSH, start, (0, 1)))
        if is_slow and paused:
            calls.append(forge.Record(forge.STALL, start + 500, (paused,)))
        calls.append(forge.Record(forge.POP, start + 10_000 + 4000 * is_slow, (0,)))
    capture = forge.write([forge.string(1, name)], calls)
    assert Report(capture).row("request_groups", p99_index=12)["p99_stall_extra_ns"] == (paused or None)
    said = prose("steps", capture)
    assert ("the recorder's own pauses, which took 4.00 us more" in said) == bool(paused)
    assert ("It spent 4.00 us more than usual computing or blocked" in said) == (not paused)


def test_each_batch_size_and_its_padding():
    sizes = [3, 8, 3, 8]
    events = [e for n, size in enumerate(sizes) for e in served(1000 * n, f"infer bs={size}", computing=10 * size)]
    events += [operator("aten::conv2d", 1000 * n + 5, 5, [[8, 3, 9, 9], [4, 3, 3, 3]]) for n in range(4)]
    report = report_on(events)
    assert [(row["batch_size"], row["padded_size"]) for row in report["requests"]] == [(size, 8) for size in sizes]
    groups = {
        row["batch_size"]: (row["count"], row["device_ns"], row["padding_share"]) for row in report["request_groups"]
    }
    assert groups == {None: (4, 55_000, 10 / 32), 3: (2, 30_000, 5 / 8), 8: (2, 80_000, 0)}
    assert report.row("request_groups", batch_size=8)["items_per_s"] == pytest.approx(8 / 147e-6)


def test_requests_in_flight_have_their_queues_but_no_work_of_their_own():
    events = []
    for n in range(3):
        events += [
            annotation(f"request {n}", 10 * n, 400 + 200 * n),
            annotation(f"queue {n}", 10 * n + 1, 50 + n, tid=5 + n),
        ]
        events += [annotation("batch", 200 * n + 100, 150, tid=2), call(200 * n + 100, n + 1, tid=2)]
        events += [kernel(200 * n + 102, n + 1, 140)]
    report = report_on(events)
    assert [
        (row["latency_ns"], row["queue_ns"], row["device_ns"]) for row in report.rows("requests", kind="request")
    ] == [(400_000 + 200_000 * n, 50_000 + 1000 * n, None) for n in range(3)]


def test_tokens_from_ranges_wait_for_the_gpu():
    events = []
    for at in (0, 5000):
        events += [annotation("request", at, 1000), annotation("prefill", at + 10, 20), *launch(at + 10, at + 12, 300)]
        for token in range(3):
            start = at + 400 + 100 * token
            events += [annotation("decode", start, 10), *launch(start, start + 2, 50)]
    report = report_on(events)
    assert micros(report.row("request_groups"), "first_token_p50 between_tokens_p50 between_tokens_p99") == {
        "first_token_p50": 312,
        "between_tokens_p50": 100,
        "between_tokens_p99": 140,
    }


@pytest.mark.parametrize(
    ("prefill", "decode"),
    [
        ("step[EXTEND bs=2 toks=90]", "step[DECODE bs={}]"),
        ("execute_context_2(90)_generation_0(0)", "execute_context_0(0)_generation_{0}({0})"),
    ],
)
def test_a_servers_batches(prefill, decode):
    names = [prefill, decode.format(2), decode.format(2), decode.format(1)]
    events = [
        e for n, name in enumerate(names) for e in [annotation(name, 200 * n, 20), *launch(200 * n, 200 * n + 2, 150)]
    ]
    rows = report_on(events)["requests"]
    assert [(row["phase"], row["batch_size"], row["first_token_ns"], row["between_tokens_ns"]) for row in rows] == [
        ("prefill", 2, 152_000, None),
        *[("decode", size, None, 200_000) for size in (2, 2, 1)],
    ]
    assert rows[0]["tokens"] == 90


def on_double(fault):
    return checked(trace(built(PROGRAMS / "gpu_steps"), fault, env=double_env(truth=None)))


@needs_double
@pytest.mark.parametrize(
    ("fault", "code"),
    [
        ("none", None),
        ("tiny", "launch_bound"),
        ("sync", "needless_sync"),
        ("pageable", "pageable_copies"),
        ("loader", "input_bound"),
        ("prefetch", None),
    ],
)
def test_a_program_with_one_fault_gets_that_finding(fault, code):
    assert found(on_double(fault)) == {code} - {None}


@needs_double
def test_a_wait_for_a_result_is_not_needless():
    assert on_double("fetch").row("step_verdicts")["needless_syncs"] == 0


@needs_double
def test_with_no_gpu_only_the_steps_own_reads_are_input():
    report = on_double("cpu_reads")
    assert found(report) == {"input_bound"}
    for row in report["step_times"]:
        assert row["input_ns"] == row["input_read_ns"] > 0 and row["device_compute_ns"] is None
    assert "Input-bound: " in text("report", "capture")


@needs_double
def test_a_plain_cpu_run_has_nothing_to_tell():
    report = on_double("cpu_prefetches")
    assert report.row("step_verdicts")["verdict"] == "host-bound" and not found(report)
    assert "-bound" not in text("report", "capture")


@needs_traces
@pytest.mark.parametrize(
    ("name", "verdict", "codes"),
    [
        ("h100-bert-small", "launch-bound", {"launch_bound"}),
        ("h100-qwen1.5-0.5b-prefill", "device-bound", set()),
        ("b300-sglang-qwen3-moe-graph", "device-bound", set()),
        ("mi300-sglang-qwen3-8b-prefill", "stalled", set()),  # it waits for a batch from before the trace
        ("v100-resnet50-train-2021", "input-bound", {"input_bound"}),
    ],
)
def test_real_traces(name, verdict, codes):
    report = checked(Report(TRACES / f"{name}.json.gz"))
    assert (report["step_verdicts"][0]["verdict"], found(report)) == (verdict, codes)
    if name.startswith("v100"):  # one stream, so these are the kernel times that Kineto's own plugin states
        times = [row["device_compute_ns"] / 1000 for row in report["step_times"]]
        assert times == pytest.approx([98598, 98570, 98596, 98623, 98504, 98641], rel=0.001)
