"""Perfetto's protobuf and Chrome's JSON."""

import gzip
import json
from collections import Counter
from pathlib import Path

import pytest

from support.chrome_trace import annotation, call, kernel, launches, operator, span, write
from support.chunks import chunks_of
from support.cuda_double import TRACES, needs_traces
from support.exports import export, gpu_pid, job, sums
from support.perfetto_trace import PerfettoTrace
from support.tracing import PROGRAMS, Report, layertrace, trace

pytest_plugins = ["support.exports"]

RANGES = ("user_annotation", "cpu_op", "python_function", "inferred_layer")
CALLS = ("cuda_runtime", "cuda_driver")


def perfetto(*arguments):
    export(*arguments, "-o", "out.pftrace")
    return PerfettoTrace("out.pftrace")


def totals(slices):
    return sums(
        [{"name": one.name, "calls": 1, "total_ns": one.duration} for one in slices], "name", "calls", "total_ns"
    )


def assert_perfetto_matches(*arguments):
    report, found = Report(*arguments), perfetto(*arguments)
    timed = [row | {"calls": row["calls"] - row["untimed_calls"]} for row in report["kernels"]]
    assert totals(found.of("kernel")) == sums(timed, "name", "calls", "total_ns")
    assert totals(found.of(*CALLS)) == sums(report["api_calls"], "name", "calls", "total_ns")
    assert sum(one.duration for one in found.of("gpu_memcpy")) == sum(row["total_ns"] or 0 for row in report["copies"])
    assert Counter(one.start for one in found.of("step")) == Counter(row["start_ns"] for row in report["steps"])
    assert len(found.of("library")) <= sum(row["calls"] for row in report["library_calls"])
    for row in report["memory"]:
        levels = [value for _, value in found.counters[f"{row['space']} memory"]]
        assert max(levels, default=0) == (row["peak_bytes"] or 0)

    # An engine's containers are opened many times in one call.
    calls = Counter(one.arguments.get("layer") for one in found.of(*RANGES))
    for row in report["layers"]:
        if row["calls"] and row["domain"] != "module":
            assert calls[row["path"]] == row["calls"] - (row["replays"] or 0) - row["untimed_calls"], row["path"]
    return report, found


def test_perfetto_has_the_layers_files_and_memory_of_a_program(demo):
    report, found = assert_perfetto_matches(demo)
    for one in found.of(*RANGES):
        row = report.row("layers", path=one.arguments["layer"])
        assert row["parent"] == (one.parent and one.parent.arguments["layer"])
        assert one.track.thread.pid == report["processes"][0]["pid"]
    # A slice includes the recorder's pauses, which have slices of their own.
    requests = sum(one.duration for one in found.of(*RANGES) if one.arguments["layer"] == "request")
    paused = sum(one.duration for one in found.of("recorder"))
    assert 0 <= requests - report.row("layers", path="request")["total_ns"] <= paused
    weights = report.file(demo.parent / "weights")
    reads = [one for one in found.of("file") if one.name == "read" and one.arguments["path"] == weights["path"]]
    assert sum(one.arguments["bytes"] for one in reads) == weights["read_bytes"]
    assert found.counters["resident memory"]


def test_perfetto_has_every_process_with_its_gpu_work_and_arrows(kept):
    report, found = assert_perfetto_matches(kept)
    pids = [track.process.pid for track in found.tracks.values() if track.HasField("process")]
    assert len(set(pids)) == len(pids) == len(report["processes"])
    assert len(found.of("library")) == sum(row["calls"] for row in report["library_calls"])
    tails = {one.flows[0]: one for one in found.of(*CALLS) if one.flows}
    heads = [one for one in found.of("kernel") if one.flows]
    assert heads and len({one.flows[0] for one in heads}) == len(heads)
    assert all("Launch" in tails[one.flows[0]].name and tails[one.flows[0]].start <= one.start for one in heads)


def test_inferred_layers_are_on_the_thread_and_over_their_kernels_and_say_so():
    Path("names").write_text("stack.0 = encoder\n")
    report, found = assert_perfetto_matches(job(), "--names", "names")
    blocks = report.rows("layers", kind="block", source="inferred")
    assert len(blocks) == 4
    for block in blocks:
        on_host, on_gpu = (
            [one for one in found.of(category) if one.arguments["layer"] == block["path"]]
            for category in ("inferred_layer", "gpu_user_annotation")
        )
        assert sum(one.duration for one in on_host) == block["total_ns"]
        assert len(on_gpu) == block["calls"] and sum(one.duration for one in on_gpu) > block["kernel_ns"]
        assert {(one.arguments["source"], one.parent.name) for one in on_host + on_gpu} == {("inferred", "encoder")}
    assert all(one.flows for one in found.of("kernel"))
    names = {track.process.process_name for track in found.tracks.values() if track.HasField("process")}
    assert len(names) == 3 and any("rank 2" in name and name.endswith(" on b") for name in names)


def test_a_window_and_a_process_narrow_a_timeline(demo, kept):
    steps = Report(demo)["steps"]
    start, end = (step["start_ns"] + step["duration_ns"] // 2 for step in (steps[1], steps[4]))
    _, found = assert_perfetto_matches(demo, "--from", f"{start}ns", "--to", f"{end}ns")
    ranges = found.of(*RANGES)
    assert (min(one.start for one in ranges), max(one.start + one.duration for one in ranges)) == (start, end)
    pid = gpu_pid(kept)
    _, found = assert_perfetto_matches(kept, "--process", str(pid))
    assert found.of("kernel") and {track.thread.pid for track in found.tracks.values()} == {0, pid}


def slices_of(found, *categories):
    return [(one.start, one.duration, one.name, one.arguments.get("layer")) for one in found.of(*categories)]


def test_a_lead_in_gives_the_same_slices_and_says_what_it_skipped(demo):
    steps = Report(demo)["steps"]
    start, end = (step["start_ns"] + step["duration_ns"] // 2 for step in (steps[-5], steps[-2]))
    window = [demo, "--from", f"{start}ns", "--to", f"{end}ns"]
    lead_in = ["--lead-in", f"{start - steps[-7]['start_ns'] - steps[-7]['duration_ns'] // 2}ns"]
    whole, quick = perfetto(*window), perfetto(*window, *lead_in)
    assert slices_of(quick, *RANGES, "step") == slices_of(whole, *RANGES, "step") != []
    assert all("index" in step.arguments for step in whole.of("step"))
    assert not any("index" in step.arguments for step in quick.of("step"))
    assert "host memory" in whole.counters and "host memory" not in quick.counters
    assert any(name.startswith("host memory allocated since") for name in quick.counters)
    assert b"were not read" in layertrace("export", *window, *lead_in, "-o", "out.json").stderr
    assert b"were not read" not in layertrace("export", *window, "-o", "out.json").stderr
    assert b"only for perfetto" in layertrace("export", *window, *lead_in, "-o", "out.pprof", status=2).stderr


def test_a_lead_in_keeps_the_gpu_work_of_the_window(kept):
    process = ["--process", str(gpu_pid(kept))]
    steps = Report(kept, *process)["steps"]
    window = [kept, *process, "--from", f"{steps[-2]['start_ns']}ns", "--to", f"{steps[-1]['start_ns']}ns"]
    quick = perfetto(*window, "--lead-in", f"{steps[-2]['start_ns'] - steps[-3]['start_ns'] + 1}ns")
    assert slices_of(quick, "kernel", *CALLS) == slices_of(perfetto(*window), "kernel", *CALLS) != []
    assert not any("index" in step.arguments for step in quick.of("step"))


def test_a_long_capture_is_skipped_through_unasked_and_read_on_two_cores():
    report = trace(PROGRAMS / "calls", "batches", "27000000")
    requests = 9 * 2930
    assert report.row("memory", space="host")["live_bytes"] == 24 * requests
    assert report.row("layers", path="batch/request/layer.31")["calls"] == requests
    # Late in a batch, whose beginning is beyond the first lead-in that is tried.
    batch = report["steps"][-2]
    start = batch["start_ns"] + batch["duration_ns"] * 9 // 10
    window = ["capture", "--from", f"{start}ns", "--to", f"{start + batch['duration_ns'] // 100}ns"]
    quick, whole = perfetto(*window), perfetto(*window, "--lead-in", "all")
    assert slices_of(quick, *RANGES) == slices_of(whole, *RANGES) != []
    assert "host memory" in whole.counters and "host memory" not in quick.counters

    (stream,) = Path("capture").glob("*.ltstream")
    data = bytearray(stream.read_bytes())
    chunk = [chunk for chunk in chunks_of(data) if chunk.calls][100]
    data[(chunk.payload + chunk.end) // 2] ^= 0xFF
    stream.write_bytes(data)
    assert Report("capture", "--table", "summary").summary["dropped_events"] == chunk.calls


def test_slices_that_overlap_or_tie_keep_their_times():
    events = [annotation("outer", 100, 50), annotation("twin", 100, 50), annotation("outlives", 120, 60)]
    events += [annotation("empty", 200, 0), call(101, 1), call(104, 2), kernel(110, 1, 20), kernel(115, 2, 5, "within")]
    write(events)
    _, found = assert_perfetto_matches("trace.json")
    durations = {one.name: one.duration for one in found.of("user_annotation")}
    assert durations == {"outer": 50000, "twin": 50000, "outlives": 60000, "empty": 0}
    assert [one.parent for one in found.of("kernel")] == [None, None]
    assert_chrome_reads_back("trace.json")

    trace(PROGRAMS / "nvtx_forms")
    report, found = assert_perfetto_matches("capture")
    assert Counter(one.name for one in found.marks) == {row["name"]: row["count"] for row in report["marks"]}


def test_texts_are_sent_again_once_there_are_too_many_to_keep():
    names = [f"{'n' * 4000}{index % 4500}" for index in range(5000)]
    write([{"ph": "i", "name": name, "pid": 40, "tid": 1, "ts": index} for index, name in enumerate(names)])
    found = perfetto("trace.json")
    assert found.resets > 1 and [one.name for one in found.marks] == names


def assert_chrome_reads_back(*arguments, output="out.json", layers=True):
    export(*arguments, "--format", "chrome", "-o", output)
    first, again = Report(*arguments), Report(output)
    assert not again.codes("error")
    for table, keys, *columns in (
        ("kernels", "name grid block shared_bytes", "calls", "total_ns", "launch_ns", "graph_calls"),
        ("api_calls", "name", "calls", "total_ns"),
        ("copies", "direction", "total_bytes", "total_ns"),
        ("devices", "name", "busy_ns"),
        ("layers", "path", "calls", "total_ns", "kernel_ns") if layers else ("marks", "name", "count"),
    ):
        assert sums(again[table], keys, *columns) == sums(first[table], keys, *columns), table
    return first, again


def test_a_jobs_ranks_get_a_file_each_and_read_back_the_same():
    first, again = assert_chrome_reads_back(job(), output="ranks/")
    assert sorted(path.name for path in Path("ranks").iterdir()) == ["rank0.json", "rank1.json", "rank2.json"]
    assert json.loads(Path("ranks/rank2.json").read_text())["distributedInfo"] == {"rank": 2, "world_size": 3}
    assert again["operators"] == first["operators"] and again["steps"] == first["steps"]


def test_a_ranks_file_is_not_its_wrappers():
    write([annotation("wrapper", 0, 5000, pid=39)], f"{job()}/wrapper.json", distributedInfo={"rank": 0})
    export("job", "--format", "chrome", "-o", "ranks/")
    assert Report("ranks/rank0.json")["kernels"]
    assert "distributedInfo" not in json.loads(Path("ranks/others/process39.json").read_text())


def test_processes_in_one_file_share_no_id():
    assert "end -o with a slash" in export(job(), "-o", "all.json.gz")
    events = json.loads(gzip.decompress(Path("all.json.gz").read_bytes()))["traceEvents"]
    kernels = [event for event in events if event.get("cat") == "kernel"]
    assert len({event["args"]["correlation"] for event in kernels}) == len(kernels)
    assert len({event["pid"] for event in events}) == 6
    arrows = Counter((event["id"], event["ph"]) for event in events if event.get("cat") == "ac2g")
    assert arrows == {(event["args"]["correlation"], end): 1 for event in kernels for end in "sf"}
    assert "merged_trace" not in Report("all.json.gz").codes()


def test_a_capture_reads_back_from_chrome(demo, kept):
    first, again = assert_chrome_reads_back(demo, layers=False)
    assert sums(again["layers"], "path", "calls") == sums(first["layers"], "path", "calls")
    events = json.loads(Path("out.json").read_text())["traceEvents"]
    phases = Counter(event["ph"] for event in events if event.get("cat") == "file")
    assert phases["b"] == phases["e"] > 0
    pid = gpu_pid(kept)
    assert_chrome_reads_back(kept, "--process", str(pid), layers=False)


def test_odd_imported_events_make_valid_json():
    untimed = {key: value for key, value in kernel(300, 9).items() if key != "dur"}
    odd = operator("aten::odd", 400, 5, [["x\\", {"a": 1}], [1]], types=['say "hi"', "float"])
    write([*launches(2), untimed, odd, span("user_annotation", "no number", 500, 5, tid="main", pid="here")])
    assert_chrome_reads_back("trace.json")
    assert json.loads(layertrace("export", "trace.json", "--format", "chrome", "-o", "-").stdout)


@needs_traces
@pytest.mark.parametrize(
    "name", ["h100-vit-base.json.gz", "b300-sglang-qwen3-moe-graph.json.gz", "t4-cupy-power-iteration.sqlite.gz"]
)
def test_real_traces_keep_their_totals(name):
    assert_perfetto_matches(TRACES / name)
    assert_chrome_reads_back(TRACES / name)
