"""CPU sampling. The program counts its own CPU time, so the figures do not depend on how busy the machine is."""

import os
import shutil

import pytest

from support.hazards import compile_c
from support.tracing import (
    PROGRAMS,
    Report,
    functions,
    layertrace,
    run,
    succeed,
    text,
    trace,
    trace_unchanged,
    under_shim,
)

PROGRAM = PROGRAMS / "hot_layers"
ON = {"LAYERTRACE_CPU_RATE": 499}


def sampled(report):
    """Skips the test where the machine forbids sampling."""
    for row in report.rows("diagnostics", code="cpu_not_sampled"):
        if "perf_event_open" in row["message"]:
            pytest.skip(row["message"])
    return report


def about(share):
    return pytest.approx(share, abs=0.08)


@pytest.fixture(scope="module")
def capture(tmp_path_factory):
    path = tmp_path_factory.mktemp("cpu") / "capture"
    layertrace("record", "-q", "-o", path, "--cpu-rate", "499", "--", PROGRAM)
    return path


@pytest.fixture(scope="module")
def report(capture):
    return sampled(Report(capture))


def test_functions_have_their_shares(report):
    for function, share in {"multiply": 3 / 8, "attend": 2 / 8, "help": 2 / 8, "prepare": 1 / 8}.items():
        assert report.row("cpu_functions", function=function)["total_share"] == about(share)
    caller = report.row("cpu_functions", function="feed_forward")
    assert (caller["self_share"], caller["total_share"]) == (about(0), about(3 / 8))
    (process,) = report["cpu_sampling"]
    assert process["used_ns"] == pytest.approx(0.8e9, rel=0.25)
    assert sum(row["samples"] for row in report["cpu_functions"]) == process["samples"]
    assert sum(row["samples"] for row in report["cpu_paths"]) == process["samples"]


def test_each_layer_has_its_functions_and_its_path(report):
    layer = report.row("cpu_layers", path="request/layer.1")
    assert (layer["share"], layer["hot_function"], layer["inferred_ns"]) == (about(4 / 8), "multiply", 0)
    stack = functions(layer, "hot_path")
    assert stack[:2] == ["multiply", "feed_forward"] and "main" in stack and stack[-1] == "_start"
    assert report.row("cpu_layer_functions", path="request/layer.1", function="attend")["layer_share"] == about(1 / 4)
    assert report.row("cpu_layers", path="request")["share"] == about(7 / 8)
    assert {row["path"] for row in report["cpu_paths"] if "prepare" in functions(row)} == {None}
    assert {row["path"] for row in report["cpu_paths"] if "multiply" in functions(row)} == {layer["path"]}


def test_a_workers_layer_is_inferred(report):
    rows = [row for row in report["cpu_paths"] if "help" in functions(row)]
    assert {row["path"] for row in rows} == {"request/layer.2"}
    assert all(row["inferred_ns"] == row["cpu_ns"] and row["stack_complete"] for row in rows)


def test_the_text_and_a_window(report, capture):
    page = text("cpu", capture)
    assert page.index("request/layer.1:") < page.index("request/layer.2:") < page.index("request/layer.0:")
    assert "multiply < feed_forward" in page and "on workers" in page and "inferred" in page
    assert "Where does the CPU time go?" in text("report", capture)

    later = Report(capture, "--from", f"{report['steps'][0]['start_ns']}ns")
    assert later.rows("cpu_functions", function="multiply") and not later.rows("cpu_functions", function="prepare")
    assert later["cpu_sampling"][0]["used_ns"] is None


def test_the_program_notices_nothing_and_its_child_is_sampled():
    report = sampled(trace_unchanged(PROGRAM, "various", env=ON | {"LAYERTRACE_LEAK_CHECK": 1}))
    assert report.summary["complete"] and len(report["cpu_sampling"]) == 2
    for function in ("multiply", "help"):  # in the child; after unshare, a failed exec and the end of main
        assert report.row("cpu_functions", function=function)["total_ns"] == pytest.approx(1e8, rel=0.5)


@pytest.mark.skipif(os.getuid() != 0 or not shutil.which("setpriv"), reason="there are no privileges to drop")
def test_it_needs_no_privilege():
    if run("setpriv", "--bounding-set=-all", "true").returncode != 0:
        pytest.skip("this container may not change its capabilities")
    succeed("setpriv", "--bounding-set=-all", *under_shim("capture", ON), PROGRAM, "3")
    report = sampled(Report("capture"))
    assert report["cpu_functions"][0]["function"] == "multiply"
    with_kernel = report["cpu_sampling"][0]["with_kernel"]
    assert (
        with_kernel == ("cpu_user_only" not in report.codes()) == (report["cpu_functions"][0]["kernel_ns"] is not None)
    )


def test_lost_samples_are_counted():
    """Nothing is collected during a dlclose."""
    source = (
        "#include <time.h>\n__attribute__((destructor)) void end() { for (long t = clock(); clock() < t + 700000;); }"
    )
    compile_c("slow.so", source, "-shared", "-fPIC")
    one_cpu = {min(os.sched_getaffinity(0))}
    options = {"env": {"LAYERTRACE_CPU_RATE": 10000}, "preexec_fn": lambda: os.sched_setaffinity(0, one_cpu)}
    report = sampled(trace(PROGRAM, "unload", "./slow.so", **options))
    (process,) = report["cpu_sampling"]
    if process["with_kernel"]:  # or most of that loop is not sampled
        assert process["lost_samples"] > 0 and "cpu_samples_lost" in report.codes("warning")
    assert report.rows("cpu_functions", function="attend")


def test_a_refusal_comes_with_its_remedy():
    succeed(PROGRAM, "refuse", *under_shim("capture", {"LAYERTRACE_CPU": 1}), PROGRAM, "0")
    report = Report("capture")
    assert "perf_event_paranoid" in report.row("diagnostics", code="cpu_not_sampled")["message"]
    assert report["cpu_sampling"][0]["samples"] is None and "Not recorded" in text("cpu", "capture")


def test_it_is_off_unless_asked_for_properly():
    assert not trace(PROGRAM, "0")["cpu_sampling"] and "record with --cpu" in text("cpu", "capture")
    report = trace("true", env={"LAYERTRACE_CPU_RATE": "1kHz"})
    assert "LAYERTRACE_CPU_RATE" in report.row("diagnostics", code="cpu_not_sampled")["message"]
    assert b"--cpu-rate" in layertrace("record", "--cpu-rate", "0", "--", "true", status=2).stderr
