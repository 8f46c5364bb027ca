"""Recording a part of a long run: by the clock, on request, and by subject."""

import resource
import time
from pathlib import Path

import pytest

from support.cuda_double import double_env, needs_double, truth
from support.server import CALLS_IN_REQUEST, SERVER, Server, variables_of
from support.toolkit import built
from support.tracing import PROGRAMS, Report, functions, layertrace, preloaded, refusal, run, text, trace

LAYERS = ["request", *(f"request/layer.{index}" for index in range(4))]


def calls_by_layer(report):
    return {row["path"]: row["calls"] for row in report["layers"]}


def test_only_what_lies_between_start_and_stop_is_recorded():
    with Server("requests", 50, paused=1) as server:
        assert "paused" in server.switch("status")
        assert "recording" in server.switch("start")
        server.do(requests=20)
        server.switch("stop")
        # It has made no call since, so only its spool knows.
        while_idle = server.report()
        server.do(requests=30)
        while_paused = server.report()
    for report in (while_idle, while_paused, server.report()):
        assert report.summary["events"] == 20 * CALLS_IN_REQUEST
        assert report.summary["complete"] and report.summary["in_part"] and report.summary["dropped_events"] == 0
        assert calls_by_layer(report) == dict.fromkeys(LAYERS, 20)
        assert report.file(SERVER)["read_bytes"] == 20 * 100
        assert not report.codes("warning", "error")
        assert report.row("processes", began_by="request", paused_by="request")
        assert not report["startup"] and not report.rows("phases", phase="load")
    assert not server.warnings


def test_blocks_that_cross_a_pause_are_neither_errors_nor_leaks():
    with Server("hold", 300) as server:
        server.switch("stop")
        server.do(release=300)
        server.do(hold=200)
        server.switch("start")
        server.do(release=200, hold=7)
    report = server.report()
    heap = report.row("memory", space="host")
    assert heap["unmatched_frees"] == 200 and not report.codes("warning", "error")
    assert report.left_by("hold") == [7000] and heap["live_bytes"] == 7000
    assert heap["peak_bytes"] >= 300_000
    assert report.summary["processes"] == 1


def test_a_step_that_an_edge_cuts_is_no_figure():
    with Server("push", 0, "requests", 3, "begin", 0, paused=1) as server:
        server.switch("start")
        server.do(finish=0, requests=10, begin=0)
        server.switch("stop")
        server.do(sleep=300, finish=0, begin=0)
        server.switch("start")
        server.do(finish=0, requests=5, pop=0)
    report = server.report()
    # The layers of a request that began unseen do not stand beside the requests, and those inside `serve` stay.
    assert calls_by_layer(report) == dict(zip(LAYERS, (16, 16, 16, 15, 15), strict=True))
    assert [row["partial"] for row in report["steps"]] == [False] * 10 + [True] + [False] * 5
    assert not report.codes("warning", "error")

    first, second = report["processes"]
    assert report.summary["paused_ns"] == second["start_ns"] - first["start_ns"] - first["duration_ns"] >= 300e6
    assert report.summary["wall_ns"] == first["duration_ns"] + second["duration_ns"]
    assert "Only a part of the run was recorded, with pauses of" in text("report", "capture")


@pytest.mark.parametrize(("leak", "growing"), [(0, []), (500, ["leak"])])
def test_a_cache_from_before_the_recording_is_no_leak(leak, growing):
    with Server("leak", leak, "cache", 0 if leak else 1000, "hold", 500, paused=1) as server:
        server.switch("start")
        server.do(release=500, requests=200)
    report = server.report()
    leaks = report.rows("leaks", kind="growing")
    assert [functions(row)[0].split(".")[0] for row in leaks] == growing
    assert all(row["bytes_per_step"] == leak for row in leaks)
    assert ("growth_undecided" in report.codes()) == (not leak) == bool(report.rows("rises", reason="replacing"))


def test_the_recordings_of_one_process_are_one_process_with_one_rate():
    with Server("leak", 500, paused=1) as server:
        for _ in range(3):
            server.switch("start")
            server.do(requests=200)
            server.switch("stop")
            server.do(requests=1)
    report = server.report()
    (leak,) = report.rows("leaks", kind="growing")
    checks = report.rows("leak_checks", basis="steps")
    seconds = sum(row["end_ns"] - row["start_ns"] for row in checks) / 1e9
    assert len(checks) == 3 and leak["bytes_per_step"] == 500
    assert leak["bytes_per_s"] == pytest.approx(sum(row["growth_bytes"] for row in checks) / seconds, rel=1e-3)
    assert {row["processes"] for row in report["step_verdicts"] + report["request_groups"]} == {1}

    pause = report["processes"][1]["start_ns"] - 2
    assert "recording was paused" in refusal("report", "capture", "--from", f"{pause}ns", "--to", f"{pause + 1}ns")


def test_the_scan_judges_what_was_recorded():
    with Server("leak", 111, "requests", 10, paused=1, leak_check=1) as server:
        server.switch("start")
        server.do(requests=3)
    assert server.report().row("leaks", kind="unreachable")["total_bytes"] == 2 * 111


def test_delay_and_duration():
    with Server(delay="1s", duration="0.4s") as server:
        server.do(serve=1600)
        assert "paused" in server.switch("status")
    report = server.report()
    (process,) = report["processes"]
    assert (process["began_by"], process["paused_by"]) == ("schedule", "schedule")
    # The schedule counts from a moment before the stream begins.
    assert process["start_ns"] > 0.7e9 and 1.1e9 < process["start_ns"] + process["duration_ns"] < 1.41e9
    assert set(calls_by_layer(report)) == set(LAYERS) and report.summary["complete"]
    assert not report.codes("warning", "error")


def test_a_start_can_end_by_itself():
    with Server(paused=1, duration="1h") as server:
        assert "for another" in server.switch("start", "--duration", "0.2s")
        time.sleep(0.2)
        server.do(requests=5)
        server.switch("start")
        server.do(requests=7)
        assert "for another" in server.switch("status")
    assert len(server.report()["steps"]) == 7


@pytest.mark.parametrize("how", ["fork", "exec", "spawn"])
def test_a_child_does_as_its_parent(how):
    with Server(paused=1) as server:
        server.do(**{how: 3})
        server.switch("start")
        server.do(**{how: 5})
        server.switch("stop")
        server.do(**{how: 7})
    report = server.report()
    assert len(report["steps"]) == 5 and server.pid not in {row["pid"] for row in report["steps"]}
    assert not report.codes("warning", "error")


def test_a_child_keeps_its_parents_schedule():
    report = trace(SERVER, "sleep", "250", "exec", "4", env=variables_of(delay="200ms"))
    assert len(report["steps"]) == 4


def test_one_process_can_be_asked():
    with Server(paused=1) as first, Server(paused=1) as second:
        first.switch("start", "--process", second.pid)
        first.do(requests=3)
        second.do(requests=4)
    assert [row["pid"] for row in first.report()["steps"]] == [second.pid] * 4


@pytest.mark.parametrize("in_container", [False, True])
def test_a_stop_does_not_hide_an_earlier_kill(in_container):
    container = ("unshare", "--uts", "sh", "-c", 'hostname box && exec "$@"', "sh") if in_container else ()
    if run(*container, "true").returncode != 0:
        pytest.skip("cannot make namespaces here")
    with Server(before=container) as killed, Server(before=container) as alive:
        killed.kill()
        states = dict(line.split()[1:3] for line in alive.switch("stop").splitlines()[1:])
        assert states == {str(killed.pid): "not", str(alive.pid): "paused"}
        assert f"pid {killed.pid}" in alive.report().row("diagnostics", code="unfinished")["message"]


def test_a_process_with_no_mapped_spool_is_asked_all_the_same():
    limits = resource.getrlimit(resource.RLIMIT_FSIZE)
    with Server(paused=1, preexec_fn=lambda: resource.setrlimit(resource.RLIMIT_FSIZE, (4000, limits[1]))) as server:
        resource.prlimit(server.pid, resource.RLIMIT_FSIZE, limits)  # only the spool was to have no room
        assert "quarter of a second" in server.switch("start")
        time.sleep(0.3)
        server.do(hold=1)
        server.do(requests=6)
        server.switch("stop")
        time.sleep(0.3)
        server.do(churn=100)
        report = server.report()
    assert len(report["steps"]) == 6 and report.summary["complete"]


def test_switching_under_load_loses_and_invents_nothing():
    with Server() as server:
        server.process.stdin.write(b"threads 150000\n")
        for command in ("stop", "start") * 4:
            server.switch(command)
    report = server.report()
    heap = report.row("memory", space="host")
    assert report.summary["complete"] and not report.codes("warning", "error")
    # Each thread may hold one block at each edge.
    assert heap["unmatched_frees"] <= 4 * 4 + 8 and heap["allocations"] - heap["frees"] <= 4 * 4 + 16


def test_nothing_recorded_is_said():
    report = trace(SERVER, "requests", "5", env=variables_of(paused=1))
    assert report.codes("warning") == {"nothing_recorded"} and report.summary["events"] == 0
    assert report.row("memory", space="host")["allocations"] is None
    assert "Nothing was recorded" in text("report", "capture")
    assert b"has ended" in layertrace("start", "capture", status=2).stderr
    assert b"not a directory" in layertrace("stop", "elsewhere", status=2).stderr


@pytest.mark.parametrize("subject", ["heap", "mappings", "files", "layers"])
@pytest.mark.parametrize("option", ["only", "skip"])
def test_what_is_left_out_is_not_recorded_and_not_zero(option, subject):
    layertrace("record", "-qo", "capture", f"--{option}", subject, SERVER, "map", "8192", "requests", "5")
    report = Report("capture")
    files = report.rows("files", path=str(SERVER.resolve()))
    figures = {
        "heap": report.row("memory", space="host")["frees"],
        "mappings": report.row("memory", space="mapped")["allocated_bytes"],
        "files": (files[0]["read_bytes"], files[0]["mapped_bytes"]) if files else None,
        "layers": calls_by_layer(report).get("request"),
    }
    expected = {"heap": 20, "mappings": 8192, "files": (500, 8192), "layers": 5}
    kept = {subject} if option == "only" else expected.keys() - {subject}
    assert figures == {name: value if name in kept else None for name, value in expected.items()}
    assert set(report.summary["left_out"].split(",")) - {"cuda"} == expected.keys() - kept
    assert not report.codes("warning", "error")
    assert all((row["active_wait_ns"] is None) == ("files" not in kept) for row in report["layers"])
    assert ("read?\n  Not recorded." in text("report", "capture")) == ("files" not in kept)


@pytest.mark.parametrize(
    ("name", "value"),
    [("delay", "5"), ("duration", "-1s"), ("max_size", "100"), ("keep_last", "10kB"), ("only", "heap,disk")],
)
def test_a_bad_limit_is_refused_and_never_ignored(name, value):
    refusal = layertrace("record", f"--{name.replace('_', '-')}={value}", "true", status=2).stderr.decode()
    assert "it needs" in refusal and value in refusal
    done = run(SERVER, "spawn", "1", env=preloaded("capture", variables_of(**{name: value})))
    (warning,) = done.stderr.decode().splitlines()
    assert done.returncode == 0 and name.upper() in warning and "untraced" in warning and not Path("capture").exists()


@needs_double
def test_gpu_work_goes_with_the_stretch_that_launched_it():
    with Server(program=built(PROGRAMS / "gpu_server"), env=double_env(), paused=1) as server:
        for launches, command in ((3, "start"), (5, "stop"), (7, "start"), (11, "stop")):
            server.do(requests=launches)
            if command == "start":
                time.sleep(0.05)  # so that the GPU has done what was queued, which the next stretch would show
            server.switch(command)
        server.do(requests=13)
    report = server.report()
    kernels = truth().rows("kernel")
    assert [row["kernel_ns"] for row in report["steps"]] == [
        row["duration_ns"] for row in kernels[3:8] + kernels[15:26]
    ]
    assert report.row("kernels")["calls"] == report.row("api_calls", name="cudaLaunchKernel")["calls"] == 16
    assert report.summary["complete"] and not report.codes("warning", "error")


@needs_double
def test_leaving_out_cuda_leaves_cupti_alone():
    with Server(program=built(PROGRAMS / "gpu_server"), env=double_env(), skip="cuda") as server:
        server.do(requests=3)
        assert "libcupti" not in Path(f"/proc/{server.pid}/maps").read_text()
    report = server.report()
    assert [row["kernel_ns"] for row in report["steps"]] == [None] * 3 and not report["api_calls"]
