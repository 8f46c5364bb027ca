"""Collectives within a rank and across ranks, and the rules about them."""

import random
from pathlib import Path

import pytest

from support.chrome_trace import annotation, call, span, write
from support.cuda_double import REPLAY, TRACES, double_env, needs_double, needs_traces, truth
from support.toolkit import built
from support.tracing import PROGRAMS, Report, prose, text, trace

EPOCH = 1_700_000_000_000_000
RULES = {"straggler", "exposed_communication"}


def on_gpu(name, ts, dur, correlation, stream=7, device=0, **args):
    return span("kernel", name, ts, dur, device=device, stream=stream, correlation=correlation, **args)


def nccl(ts, dur, correlation, name="allreduce", elements=(1000, 1000), ranks=4, group="0", **place):
    args = {"Collective name": name, "dtype": "Float", "Group size": ranks, "Process Group Name": group}
    args |= {"In msg nelems": elements[0], "Out msg nelems": elements[1]}
    return on_gpu("ncclDevKernel_AllReduce_Sum_f32_RING_LL", ts, dur, correlation, **args | place)


def job(lateness=lambda rank, turn: 0, ranks=4, turns=12, transfer=50, busy=True, seed=0, **message):
    """Each rank's events. In each turn it computes for about 1 ms, is late or not, and joins an all-reduce."""
    events = [[] for _ in range(ranks)]
    lengths = random.Random(seed)
    now = EPOCH
    for turn in range(turns):
        length = lengths.randrange(900, 1100)
        end = now + length + max(lateness(rank, turn) for rank in range(ranks)) + transfer
        for rank, own in enumerate(events):
            arrival = now + length + lateness(rank, turn)
            own += [call(now - 20, 2 * turn + 1), call(now - 10, 2 * turn + 2)]
            own.append(on_gpu("gemm", now, arrival - now if busy else length, 2 * turn + 1))
            own.append(nccl(arrival, end - arrival, 2 * turn + 2, ranks=ranks, **message))
        now = end
    return events


def report_on(events, *options, clock=lambda rank, ts: ts):
    Path("job").mkdir(exist_ok=True)
    for rank, own in enumerate(events):
        moved = [event | {"pid": 100 + rank, "ts": clock(rank, event["ts"])} for event in own]
        write(moved, f"job/{rank}.json", distributedInfo={"rank": rank, "world_size": len(events)})
    return Report("job", *options)


def found(report):
    return {row["code"]: row for row in report["findings"] if row["code"] in RULES}


def rank_two_is_late(rank, turn):
    return 400 * (rank == 2)


# ---- One rank


@pytest.mark.parametrize(
    ("name", "elements", "kind", "size", "factor"),
    [
        ("allreduce", (1000, 1000), "all_reduce", 4000, 1.5),
        ("_allgather_base", (1000, 4000), "all_gather", 16000, 0.75),
        ("_reduce_scatter_base", (4000, 1000), "reduce_scatter", 16000, 0.75),
        ("all_to_allv", (1000, 3000), "all_to_all", 4000, 0.75),
        ("broadcast", (1000, 1000), "broadcast", 4000, 1),
        ("recv", (1000, 1000), "send_recv", 4000, 1),
    ],
)
def test_sizes_and_bandwidths_are_those_of_nccl_tests(name, elements, kind, size, factor):
    row = Report(write([call(0, 1), nccl(10, 8, 1, name, elements)])).row("collective_calls")
    assert (row["type"], row["size_bytes"], row["ranks"], row["data_type"]) == (kind, size, 4, "f32")
    assert row["algorithm_bytes_per_s"] == pytest.approx(size / 8e-6)
    assert row["bus_bytes_per_s"] == pytest.approx(factor * size / 8e-6)
    assert row["stall_ns"] is row["slack_ns"] is row["last_rank"] is None


def test_an_old_trace_has_sizes_in_its_ranges_and_does_not_say_how_many_ranks():
    events = [
        on_gpu("ncclKernel_SendRecv_RING_SIMPLE_Sum_int8_t", 100 * number + 20, 10, number) for number in (1, 2, 3)
    ]
    for number, name in ((2, "nccl:all_reduce"), (3, "nccl:_all_gather_base")):
        inputs = {"Input Dims": [[10, 20]], "Input type": ["c10::BFloat16"]}
        events += [annotation(name, 100 * number, 10, **inputs), call(100 * number + 1, number)]
    rows = Report(write(events, distributedInfo={"rank": 0, "world_size": 16}))["collective_calls"]
    assert [(row["type"], row["size_bytes"]) for row in rows] == [
        (None, None),
        ("all_reduce", 400),
        ("all_gather", None),
    ]
    assert {(row["ranks"], row["bus_bytes_per_s"]) for row in rows} == {(None, None)}


@pytest.mark.parametrize("elements", [(-5, -5), (1 << 62, 1 << 62), ("many", None)])
def test_a_size_that_cannot_be_is_null(elements):
    row = Report(write([nccl(10, 8, 1, elements=elements, ranks=-1)])).row("collective_calls")
    assert row["size_bytes"] is row["ranks"] is row["algorithm_bytes_per_s"] is None


def test_overlap_with_compute():
    events = [nccl(100, 100, 1, stream=1), nccl(150, 100, 2, stream=2, group="1")]
    events += [on_gpu("gemm", 90, 20, 3), on_gpu("gemm", 160, 10, 4), on_gpu("gemm", 165, 10, 5, stream=8)]
    report = Report(write([*events, on_gpu("gemm", 230, 70, 6)]))
    assert [row["exposed_ns"] for row in report["collective_calls"]] == [75_000, 65_000]
    rank = report.row("ranks")
    assert (rank["collective_ns"], rank["exposed_ns"], rank["overlap_share"]) == (150_000, 105_000, pytest.approx(0.3))


def test_only_the_longest_of_very_many_are_listed():
    report = Report(write([nccl(20 * number, 5 if number > 50 else 4, number) for number in range(1, 10_051)]))
    assert [row["total_ns"] for row in report["collective_calls"]] == [5000] * 10_000
    assert report.row("collective_types")["calls"] == 10_050 and "collectives_left_out" in report.codes("info")


def test_a_run_with_no_collectives_says_nothing_of_them():
    write([call(0, 1), on_gpu("vectorized_gather_kernel", 10, 5, 1)])
    assert "communicate" not in text("report", "trace.json")
    assert "No collective" in text("collectives", "trace.json")


# ---- Across ranks


def assert_rank_two_is_late(report, turns):
    rows = report.rows("collective_calls", ranks_seen=4)
    figures = [(row["transfer_ns"], row["stall_ns"], row["slack_ns"], row["last_rank"]) for row in rows]
    assert figures == [(50_000, 300_000, 400_000, 2)] * turns
    assert rows[0]["bus_bytes_per_s"] == pytest.approx(1.5 * 4000 / 50e-6)


def test_stall_and_slack():
    report = report_on(job(rank_two_is_late))
    assert_rank_two_is_late(report, 12)
    figures = [(row["stall_ns"], row["delay_ns"], row["arrived_last"]) for row in report["ranks"]]
    assert figures == [(4_800_000, 0, 0)] * 2 + [(0, 4_800_000, 12), (4_800_000, 0, 0)]
    assert "The latest was rank 2, last in 12 of 12" in prose("collectives", "job")
    assert Report("job", "--process", "102").row("ranks", rank=2)["stall_ns"] is None


def test_a_window_that_opens_or_closes_during_a_wait_blames_no_other_rank():
    events = job(rank_two_is_late)
    begin = min(event["ts"] for event in events[0])
    middles = [f"{event['ts'] + 200 - begin}us" for event in events[0] if "nccl" in event["name"]]
    report = report_on(events, "--from", middles[2], "--to", middles[7])
    assert_rank_two_is_late(report, 5)
    assert len(report["collective_calls"]) == 5


def test_clocks_that_differ_change_nothing():
    report = report_on(job(rank_two_is_late), clock=lambda rank, ts: ts + (0, 7000, -2900, 300_000)[rank])
    assert_rank_two_is_late(report, 12)
    assert [row["clock_offset_ns"] for row in report["ranks"]] == [0, 7_000_000, -2_900_000, 300_000_000]


def test_clocks_that_drift_through_a_long_pause():
    events = job(rank_two_is_late, turns=24)
    second_half = events[0][4 * 12]["ts"]

    def clock(rank, ts):
        return ts + (ts >= second_half + 10) * (60_000_000 + 1000 * rank)

    assert_rank_two_is_late(report_on(events, clock=clock), 24)


def test_recordings_that_begin_at_different_collectives_or_lack_one():
    events = job(rank_two_is_late, turns=100)
    events[1] = events[1][4 * 3 :]
    del events[3][4 * 80 + 3]
    report = report_on(events, clock=lambda rank, ts: ts + 5000 * rank)
    assert_rank_two_is_late(report, 96)
    assert len(report.rows("collective_calls", ranks_seen=3)) == 4


def test_two_groups_of_one_name_are_told_apart():
    first, second = job(ranks=2, seed=1), job(lambda rank, turn: 200 * rank, ranks=2, seed=2)
    report = report_on([first[0], second[0], first[1], second[1]])
    assert [row["stall_ns"] for row in report["ranks"]] == [0, 2_400_000, 0, 0]
    assert {row["ranks_seen"] for row in report["collective_calls"]} == {2}


def test_ranks_of_different_runs_are_not_compared():
    assert not report_on([job(seed=1)[0], job(seed=2)[1]]).rows("collective_calls", ranks_seen=2)
    assert not report_on(job()[:2], clock=lambda rank, ts: ts + rank * 60_000_000).rows(
        "collective_calls", ranks_seen=2
    )


def test_a_broadcast_has_no_stall_since_its_root_need_not_wait():
    events = job(rank_two_is_late)
    for rank, own in enumerate(events):
        own.append(nccl(EPOCH + 20_000 + 100 * rank, 10 + 20 * rank, 99, "broadcast"))
    row = report_on(events).row("collective_calls", type="broadcast")
    assert (row["ranks_seen"], row["transfer_ns"], row["stall_ns"]) == (4, 40_000, None)


# ---- Rules


@pytest.mark.parametrize(("busy", "cause"), [(True, "Its kernels took"), (False, "Its GPU was idle")])
def test_a_straggler(busy, cause):
    findings = found(report_on(job(rank_two_is_late, busy=busy)))
    assert findings.keys() == {"straggler"}
    assert (findings["straggler"]["subject"], findings["straggler"]["stake_ns"]) == ("rank 2", 4_800_000)
    assert cause in findings["straggler"]["message"]


@pytest.mark.parametrize(
    "lateness",
    [lambda rank, turn: 0, lambda rank, turn: 40 * (rank == 2), lambda rank, turn: 9000 * (rank == 2 and turn == 0)],
    ids=["on time", "a little late", "late to start"],
)
def test_a_healthy_job(lateness):
    assert not found(report_on(job(lateness)))


def test_ranks_that_take_turns_at_being_late_have_no_straggler():
    findings = found(report_on(job(lambda rank, turn: 800 * (rank == turn % 4))))
    assert findings.keys() == {"exposed_communication"} and "take turns" in findings["exposed_communication"]["advice"]


def test_exposed_communication_and_the_same_hidden():
    events = job(transfer=500)
    assert found(report_on(events))["exposed_communication"]["stake_ns"] == 12 * 500_000
    for own in events:
        own += [on_gpu("gemm", each["ts"], 480, 0, stream=8) for each in own if each["name"].startswith("nccl")]
    assert not found(report_on(events))


# ---- Under the shim


@needs_double
def test_kernels_get_the_sizes_of_the_calls_that_led_to_them():
    report = trace(built(PROGRAMS / "gpu_collectives"), env=double_env())
    rows = report["collective_calls"]
    assert [(row["type"], row["size_bytes"], row["ranks"]) for row in rows] == [
        ("all_gather", 80_000, 4),
        ("all_reduce", 240_000, 4),
        ("all_to_all", 48_000, 4),
        ("send_recv", 14_000, 4),
    ]
    assert [row["total_ns"] for row in rows] == [row["duration_ns"] for row in truth().rows("kernel")]
    assert report.row("ranks")["rank"] == 2


@needs_double
@pytest.mark.parametrize(("elements", "findings"), [(800_000, {"exposed_communication"}), (20_000, set())])
def test_collectives_in_a_graph(elements, findings):
    report = trace(built(PROGRAMS / "gpu_collectives"), str(elements), env=double_env())
    row = report.row("collective_types")
    assert (row["type"], row["calls"], row["size_bytes"]) == ("all_reduce", 8, 4 * elements)
    assert found(report).keys() == findings


@needs_double
@pytest.mark.parametrize(("late", "findings"), [(20_000, {"straggler"}), (10, set())])
def test_a_straggler_among_the_gpus_of_one_process(late, findings):
    events = []
    for device, own in enumerate(job(lambda rank, turn: late * rank, ranks=2)):
        for event in own:
            place = {"device": device, "stream": 7 + device, "correlation": 2 * event["args"]["correlation"] + device}
            events.append(
                event | {"args": event["args"] | place, "ts": event["ts"] + 3 * device * ("Launch" in event["name"])}
            )
    report = trace(REPLAY, write(events), env=double_env(devices=2))
    assert found(report).keys() == findings
    assert report.row("ranks", device=0)["stall_ns"] == 12 * late * 1000


# ---- Real traces


@needs_traces
def test_eight_ranks():
    report = Report(TRACES / "v100-dlrm-8rank")
    rows = report["collective_calls"]
    assert {(row["ranks"], row["ranks_seen"]) for row in rows} == {(8, 8)}
    # These were read from the kernels' starts, which the one host's clock makes comparable.
    assert [row["last_rank"] for row in rows] == [7, 7, 7, 7, 7, 5, 5, 4]
    slack = [7624, 1101, 168, 125, 223, 534, 584, 885]
    assert [row["slack_ns"] / 1000 for row in rows] == pytest.approx(slack, abs=5)
    assert "straggler" not in found(report)  # most of the waiting is for the last profiler to start


# Computed by HolisticTraceAnalysis 0.5.0, through tests/bench/against_hta.py.
# By rank: span, compute and idle time in microseconds, and the overlap in per cent.
BY_HTA = {
    "v100-dlrm-8rank": [
        (13009, 1034, 6419, 4.50),
        (18749, 1246, 6428, 2.47),
        (11350, 1068, 7046, 7.88),
        (18853, 1240, 8145, 3.31),
        (16589, 1126, 8887, 0.56),
        (16392, 1041, 9121, 0.64),
        (11410, 1051, 7051, 7.56),
        (10967, 1059, 8308, 9.51),
    ],
    "a100-resnet50-ddp-nccl.json.gz": [(660551.01, 115655.85, 503050.99, 15.61)],
}


@needs_traces
@pytest.mark.parametrize("name", BY_HTA)
def test_against_holistic_trace_analysis(name):
    report = Report(TRACES / name)
    for rank, expected in enumerate(BY_HTA[name]):
        times = [report.row("device_time", rank=rank)[f"{part}_ns"] / 1000 for part in ("span", "compute", "idle")]
        assert (*times, 100 * report.row("ranks", rank=rank)["overlap_share"]) == pytest.approx(expected, abs=0.01)
