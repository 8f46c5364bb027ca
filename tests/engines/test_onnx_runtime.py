"""Stock ONNX Runtime: conda-forge's library from C, and PyPI's package from Python."""

import json
import os
import signal
import struct
from pathlib import Path

import pytest

from support.chunks import chunks_of
from support.onnx_runtime import HEADERS, HERE, PYTHON, compile_driver, make_models_and_driver
from support.tracing import ROOT, Report, layertrace, preloaded, run, succeed, text, trace, trace_unchanged

ROWS, WIDTH, SLOW_BLOCK, PROFILED = 32, 64, 4, 32
HIDDEN = [4096 if index == SLOW_BLOCK else 256 for index in range(6)]
PARAMETERS = [2 * WIDTH * hidden + hidden + 2 * WIDTH for hidden in HIDDEN]
MACS = [2 * ROWS * WIDTH * hidden for hidden in HIDDEN]


@pytest.fixture(scope="module")
def made(tmp_path_factory):
    return make_models_and_driver(tmp_path_factory.mktemp("onnx"))


def command_for(made, program):
    return lambda scenario, runs, *models: [
        *program,
        scenario,
        str(runs),
        *(made / f"{model}.onnx" for model in models or ["stack"]),
    ]


@pytest.fixture
def in_c(made):
    return command_for(made, [made / "driver"])


@pytest.fixture(params=["c", "python"])
def driver(request, made):
    return command_for(made, [made / "driver"] if request.param == "c" else [PYTHON, HERE / "driver.py"])


def blocks_of(report, model="stack.onnx"):
    return [row for row in report.rows("layers", kind="block") if row["path"].startswith(f"{model}/")]


def check_stack(report, profiled, model="stack.onnx"):
    blocks = blocks_of(report, model)
    assert [block["path"] for block in blocks] == [f"{model}/encoder/layer.{index}" for index in range(6)]
    assert [block["calls"] for block in blocks] == [profiled] * 6
    assert [block["parameters"] for block in blocks] == PARAMETERS
    assert [block["macs"] for block in blocks] == [macs * profiled for macs in MACS]
    assert report.row("layers", path=model)["calls"] == profiled
    assert not report.codes("warning", "error")


def check_no_stray_files():
    assert os.listdir() == ["capture"]
    assert not [name for name in os.listdir("capture") if "json" in name or "onnx" in name]


def growing(report):
    return report.rows("leaks", kind="growing")


def test_the_declarations_agree_with_the_header():
    succeed("c++", "-std=c++20", "-fsyntax-only", "-w", f"-I{ROOT}", f"-I{HEADERS}", HERE / "abi.cpp")


def test_layers_of_the_first_runs_and_the_planted_slow_block(driver):
    report = trace_unchanged(*driver("plain", 100))
    check_stack(report, PROFILED)
    check_no_stray_files()
    assert len(report["steps"]) == 100
    assert f"layer.{SLOW_BLOCK} " in report.row("findings", code="slow_layer")["message"]
    assert "first 32 of 100 runs" in report.row("diagnostics", code="onnx_profiled_runs")["message"]
    assert not growing(report)
    # The profile is written for the shim.
    assert report.row("io_counters", counter="write")["unattributed_bytes"] < 4096

    model, rest = report.row("layers", path="stack.onnx"), report.row("layers", path="stack.onnx (unprofiled)")
    assert model["parameters"] == rest["parameters"] == sum(PARAMETERS)
    assert (rest["calls"], rest["flops"], rest["self_ns"], rest["share"]) == (100 - PROFILED, None, None, None)
    inside = sum(row["total_ns"] for row in report.rows("layers", parent="stack.onnx"))
    assert model["self_ns"] == model["total_ns"] - inside > 0
    for block in blocks_of(report):
        assert block["share"] == pytest.approx(block["total_ns"] / model["total_ns"], abs=1e-4)
        assert block["stands_for"] == pytest.approx(1 + rest["total_ns"] / model["total_ns"], rel=1e-3)
    _, _, usual, _, _, slow = sorted(blocks_of(report), key=lambda block: block["p50_ns"])
    stake = report.row("findings", code="slow_layer")["stake_ns"] / (model["total_ns"] + rest["total_ns"])
    assert stake == pytest.approx(slow["share"] * (1 - usual["p50_ns"] / slow["p50_ns"]), rel=1e-2)

    (up,) = report.rows("layers", parent="stack.onnx/encoder/layer.4/up")
    assert (up["input_shapes"], up["output_shapes"], up["macs"]) == (
        "f32[32,64]",
        "f32[32,4096]",
        MACS[4] // 2 * PROFILED,
    )

    layertrace("pack", "capture", "-o", "packed.ltcap")
    assert Report("packed.ltcap")["layers"] == report["layers"]


@pytest.mark.parametrize("scenario", ["binding", "asking", "exit", "memory"])
def test_other_ways_to_make_run_and_leave_a_session(driver, scenario):
    report = trace_unchanged(*driver(scenario, 20))
    check_stack(report, 20, "model" if scenario == "memory" else "stack.onnx")
    check_no_stray_files()
    # The profiler has kept a record of each node in each run, about a megabyte in all.
    assert not growing(report)


@pytest.mark.parametrize("content", [None, b"no model"])
def test_a_model_that_fails_to_load_gets_no_complaint_about_our_profile(driver, content):
    if content:
        Path("bad.onnx").write_bytes(content)
    command = [*driver("plain", 1)[:-1], "bad.onnx"]
    plain, traced = run(*command), run(*command, env=preloaded("capture"))
    assert plain.returncode == traced.returncode == 1
    assert traced.stderr.splitlines()[-1] == plain.stderr.splitlines()[-1] and b"profile" not in traced.stderr


def test_the_programs_own_profile_still_gets_that_complaint(driver):
    done = run(*driver("own_profile", 1)[:-1], "absent.onnx", env=preloaded("capture"))
    assert b"Could not write a profile" in done.stderr


def test_a_diff_does_not_judge_unprofiled_runs_as_a_layer(in_c):
    succeed(*in_c("plain", 100), env=preloaded("capture"))
    diff = json.loads(text("diff", "capture", "capture", "--format", "json"))
    judged = {row["path"]: row["noise"] is not None for row in diff["diff_layers"]}
    assert judged["stack.onnx/encoder/layer.4"] and not judged["stack.onnx (unprofiled)"]
    assert not [row for row in diff["diagnostics"] if row["severity"] != "info"]


def test_threads_that_share_a_session(driver):
    report = trace_unchanged(*driver("threads", 40))
    profiled = report.row("layers", path="stack.onnx")["calls"]
    assert PROFILED <= profiled < PROFILED + 3
    check_stack(report, profiled)
    assert len(report["steps"]) == 120


def test_asynchronous_runs_have_nodes_until_they_overlap(driver):
    report = trace_unchanged(*driver("async", 20))
    profiled = report.row("layers", path="stack.onnx")["calls"]
    assert 11 <= profiled <= 20
    check_stack(report, profiled)
    assert len(report["steps"]) == 20


def test_a_forked_child_has_its_own_nodes(driver):
    check_stack(trace_unchanged(*driver("fork", 5)), 10)
    check_no_stray_files()


def test_a_kill_keeps_the_steps_and_any_finished_profile(in_c):
    early = trace(*in_c("kill", 5), status=-signal.SIGKILL)
    check_no_stray_files()
    assert (len(early["steps"]), blocks_of(early)) == (5, [])
    assert "killed" in early.row("diagnostics", code="onnx_nodes_missing")["message"]
    assert early.row("layers", path="stack.onnx (unprofiled)")["parameters"] == sum(PARAMETERS)
    os.rename("capture", "early")
    assert [row["calls"] for row in blocks_of(trace(*in_c("kill", 40), status=-signal.SIGKILL))] == [PROFILED] * 6


@pytest.mark.parametrize("scenario", ["own_profile", "own_profile_unended"])
def test_the_programs_own_profile_is_left_to_it(driver, scenario):
    def take_profile():
        # It is named after the second in which it began, so the next run's may replace it.
        (path,) = Path().glob("mine*.json")
        events = json.loads(path.read_text())
        path.unlink()
        return events

    untraced = run(*driver(scenario, 40))
    plain = take_profile()
    done = run(*driver(scenario, 40), env=preloaded("capture"))
    assert (done.returncode, done.stdout, done.stderr) == (0, untraced.stdout, untraced.stderr)
    report, traced = Report("capture"), take_profile()
    assert [event["name"] for event in traced] == [event["name"] for event in plain]
    assert sum(event["name"] == "model_run" for event in traced) == len(report["steps"]) == 40
    assert "for itself" in report.row("diagnostics", code="onnx_nodes_missing")["message"]


def test_parallel_mode_has_steps_only(in_c):
    report = trace_unchanged(*in_c("parallel", 3))
    assert (len(report["steps"]), blocks_of(report)) == (3, [])
    assert "parallel" in report.row("diagnostics", code="onnx_nodes_missing")["message"]


def test_the_setting(in_c):
    check_stack(trace(*in_c("plain", 100), env={"LAYERTRACE_ENGINES": "operators"}), 100)
    assert not growing(Report("capture"))
    os.rename("capture", "first")
    assert trace(*in_c("plain", 3), env={"LAYERTRACE_ENGINES": "off"})["layers"] == []


def test_the_programs_own_leak_is_still_found(in_c):
    assert any("run_all" in " ".join(row["stack"]) for row in growing(trace(*in_c("leak", 200))))


def test_memory_levels_off_in_a_long_run(driver):
    """Left alone, the runtime's threads would add 8 bytes for each of the 40 nodes in each run."""
    done = run(*driver("seconds", 4, "chain"), env=preloaded("capture"))
    assert done.returncode == 0, done.stderr
    report = Report("capture")
    assert not growing(report)
    later_runs = len(report["steps"]) - 50
    if later_runs < 4000:
        pytest.skip("this machine made too few runs for the list to have been emptied")
    assert int(done.stderr) < 8 * 40 * later_runs


def test_exporters_that_name_nodes_in_other_ways(in_c):
    report = trace_unchanged(*in_c("plain", 3, "scopes", "number", "none"))
    for model in "scopes.onnx", "number.onnx", "none.onnx":
        check_stack(report, 3, model)
        guesses = [row for row in report["layers"] if row["path"].startswith(model) and "guessed" in row["name"]]
        assert bool(guesses) == (model != "scopes.onnx")


def test_no_values_or_source_lines_are_recorded(in_c, made):
    trace(*in_c("plain", 3, "scopes"))
    recorded = b""
    for path in Path("capture").iterdir():
        data = path.read_bytes()
        frames = b"".join(data[chunk.payload : chunk.end] for chunk in chunks_of(data))
        recorded += run("zstd", "-dc", input=frames, stdin=None).stdout
    assert b"encoder.layer.0.up.bias" in recorded
    for secret in struct.pack("f", 1234.5678), b"source line":
        assert secret in (made / "scopes.onnx").read_bytes()
        assert secret not in recorded


def test_convolutions_loops_and_unknown_work(driver):
    report = trace_unchanged(*driver("plain", 2, "assorted"))

    def layer(path):
        return report.row("layers", path=f"assorted.onnx/{path}")

    assert [layer(f"conv{index}")["macs"] for index in range(3)] == [2 * ROWS * 64 * 9 * n for n in (20, 400, 20)]
    assert [layer(f"conv{index}")["parameters"] for index in range(3)] == [180, 3600, 180]
    assert layer('a "quoted\\ name')["calls"] == 2
    assert (layer("refine/Loop")["calls"], layer("refine")["macs"]) == (2, 2 * 3 * ROWS * WIDTH * WIDTH)
    assert layer("mix")["macs"] is report.row("layers", path="assorted.onnx")["flops"] is None


def test_a_library_that_is_loaded_locally(made):
    compile_driver(made / "driver.so", "-shared", "-fPIC")
    load = "import sys; from ctypes import *; CDLL(sys.argv[1]).main(4, (c_char_p * 4)(*map(str.encode, sys.argv[1:])))"
    check_stack(trace_unchanged(*command_for(made, [PYTHON, "-c", load, made / "driver.so"])("plain", 3)), 3)


def test_a_program_that_makes_many_sessions(in_c):
    report = trace(*in_c("plain", 1, *["chain"] * 70))
    assert (report.row("layers", path="chain.onnx")["calls"], len(report["steps"])) == (64, 70)
    assert "first 64 sessions" in report.row("diagnostics", code="onnx_nodes_missing")["message"]


def test_the_pretrained_minilm():
    facts = json.loads(succeed(PYTHON, HERE / "minilm.py", "reference"))
    report = trace_unchanged(PYTHON, HERE / "minilm.py", "run", facts["path"])
    model = report.row("layers", path="model.onnx")
    assert model["parameters"] == facts["parameters"]
    assert model["flops"] / model["calls"] == pytest.approx(facts["flops"], rel=0.01)
    assert [block["parameters"] for block in blocks_of(report, "model.onnx")] == [facts["block_parameters"]] * 6
    fused = report.rows("layers", type="BiasGelu")
    assert [row["parent"] for row in fused] == [f"model.onnx/encoder/layer.{index}/intermediate" for index in range(6)]
    assert "attention" in text("layers", "capture")
