"""PyTorch and transformers from PyPI, unmodified. tests/e2e/test_python_start.py tests how the adapter gets in."""

import json
import subprocess
from types import SimpleNamespace

import pytest

from support.hazards import compile_c
from support.native import SOURCES
from support.tracing import BUILD, ENGINES_PYTHON, PYTHON, SHIM, Report, environment, preloaded, run, trace_unchanged

TABLES = ("--table", "summary,layers,steps,diagnostics,findings,requests,memory,leaks,startup")


def start(program, *arguments, **variables):
    command = [ENGINES_PYTHON, SOURCES / program, *arguments]
    return subprocess.Popen(command, env=environment(**variables), stdout=subprocess.PIPE, stderr=subprocess.PIPE)


def finish(process):
    output, errors = process.communicate(timeout=900)
    assert process.returncode == 0, errors.decode()
    return json.loads(output), errors


@pytest.fixture(scope="module")
def cases(tmp_path_factory):
    capture = tmp_path_factory.mktemp("cases") / "capture"
    plain, traced = map(finish, [start("pytorch_cases.py"), start("pytorch_cases.py", **preloaded(capture))])
    return SimpleNamespace(plain=plain, traced=traced, seen=plain[0], report=Report(capture, *TABLES))


def layer(report, model, *names):
    return report.row("layers", path=f"{model}/{'.'.join(names)}" if names else model)


def test_the_program_sees_no_difference(cases):
    """In outputs, tracebacks, warnings, compiled and exported graphs, what modes are shown, and what is freed."""
    for name, seen in cases.seen.items():
        assert cases.traced[0][name] == seen, name
    assert cases.traced[1] == cases.plain[1]
    assert cases.report.codes("warning", "error") <= {"untraced_program", "no_gpu_times"}


def test_the_planted_block_is_found(cases):
    blocks = [row for row in cases.report.rows("layers", kind="block") if row["path"].startswith("Planted/")]
    assert [(row["type"], row["calls"], row["source"]) for row in blocks] == [("Block", 30, "engine")] * 6
    assert max(blocks, key=lambda row: row["p50_ns"]) is blocks[3]
    assert any(blocks[3]["path"] in row["message"] for row in cases.report["findings"])
    container = layer(cases.report, "Planted", "layers")
    assert (container["type"], container["total_ns"]) == ("ModuleList", sum(row["total_ns"] for row in blocks))


def test_shapes_parameters_and_work(cases):
    model, up = layer(cases.report, "Planted"), layer(cases.report, "Planted", "layers", "3", "up")
    assert model["parameters"] == cases.seen["planted"]["parameters"]  # one head is tied, and one is never called
    assert (model["input_shapes"], model["output_shapes"]) == ("i64[2,32]", "f32[2,32,100]")
    assert (up["type"], up["parameters"], up["output_shapes"]) == ("Linear", 129 * 4096, "f32[2,32,4096]")
    assert up["macs"] == 30 * 64 * 128 * 4096


@pytest.mark.parametrize(("model", "source"), [("Planted", "tokens"), ("Sharing", "shape")])
def test_batch_sizes_come_from_token_ids_or_else_from_a_first_dimension(cases, model, source):
    batches = cases.report.rows("requests", model=model)
    assert {(row["batch_size"], row["batch_source"]) for row in batches} == {(2, source)}
    assert [step["tokens"] for step in cases.report.rows("steps", name="Planted")] == [64] * 30


def test_products_of_every_form_are_counted_once(cases):
    assert layer(cases.report, "Products")["flops"] == 2 * cases.seen["products"]["flops"]
    projections, attention, feed_forward = 4 * 10 * 16 * 16, 2 * 10 * 5 * 16, 2 * 10 * 16 * 32
    assert layer(cases.report, "Fused")["macs"] == 2 * (projections + attention + feed_forward)


def test_work_that_cannot_be_seen_is_null(cases):
    assert [layer(cases.report, "Unseen", name)["macs"] for name in "01"] == [16, None]
    assert layer(cases.report, "Unseen")["macs"] is None
    assert layer(cases.report, "TransformerEncoder", "layers", "0")["input_shapes"] is None  # a nested tensor
    assert layer(cases.report, "Sparse")["input_shapes"] is None


def test_shared_lazy_and_temporary_modules(cases):
    model = layer(cases.report, "Sharing")
    assert model["parameters"] == cases.seen["shared_lazy_and_temporary"]["parameters"]
    assert (model["input_shapes"], model["output_shapes"]) == ("f32[2,4] i64[]", "f32[2,3] i64[]")
    for names, parameters in {("first", "0"): 20, ("second", "1"): 20, ("lazy",): 15, ("Softmax",): 0}.items():
        row = layer(cases.report, "Sharing", *names)
        assert (row["calls"], row["parameters"]) == (3, parameters)


def test_a_pass_need_not_repeat_the_order_or_the_shapes_of_the_last(cases):
    rows = [layer(cases.report, "Changing", name) for name in "abc"]
    assert [(row["calls"], row["input_shapes"], row["output_shapes"], row["shapes_vary"]) for row in rows] == [
        (5, "i32[3,2]", "i32[3,2]", True),
        (4, "f32[1,2]", "f32[1,2]", False),
        (6, "f32[1,2]", "f32[1,2]", False),
    ]


@pytest.mark.parametrize(
    ("model", "passes"),
    [("Failing", 3), ("Threaded", 100), ("Trained", 4), ("MSELoss", 0), ("Block", 3), ("Forked", 3)],
)
def test_each_call_of_a_whole_model_is_one_pass(cases, model, passes):
    assert [step["partial"] for step in cases.report.rows("steps", name=model)] == [False] * passes


def test_a_forked_child_names_its_layers(cases):
    assert len({step["pid"] for step in cases.report.rows("steps", name="Forked")}) == 2
    assert layer(cases.report, "Forked", "1")["calls"] == 3


def test_a_forward_that_is_called_directly_has_layers_but_no_passes(cases):
    assert layer(cases.report, "Direct.layers.2.down")["calls"] == 2
    assert not cases.report.rows("steps", name="Direct")
    assert "pytorch_forward_called" in cases.report.codes("info")


def test_compiled_and_scripted_models_are_whole(cases):
    assert [len(cases.traced[0]["compiled"][name]["graphs"]) for name in ("whole", "hooked", "in place")] == [2] * 3
    for path in ("Whole", "InPlace", "Regional/1"):
        row = layer(cases.report, path)
        assert (row["calls"], row["macs"], cases.report.rows("layers", parent=path)) == (4, None, [])
    assert layer(cases.report, "Regional", "0", "up")["calls"] == 4
    scripted = layer(cases.report, "Exported")  # tracing it is no pass
    assert (scripted["calls"], scripted["parameters"]) == (1, cases.seen["tracers"]["parameters"])


def test_a_leaked_tensor_is_reported_once(cases):
    leaks = [row for row in cases.report["leaks"] if row["total_bytes"] == row["count"] * 12_345]
    assert {(row["space"], row["stack_complete"]) for row in leaks} == {("tensor", True)}
    assert sum(row["count"] for row in leaks) == 30
    assert cases.report.row("memory", space="tensor")["peak_bytes"] > 4 * cases.seen["planted"]["parameters"]


def test_operators_are_opt_in(cases):
    seen, _ = finish(
        start(
            "pytorch_cases.py",
            "products",
            "errors_and_warnings",
            **preloaded("capture"),
            LAYERTRACE_ENGINES="operators",
        )
    )
    report = Report("capture", *TABLES)
    assert layer(report, "Products")["flops"] == 2 * seen["products"]["flops"]
    attention = layer(report, "Products", "attention")
    assert (attention["kind"], attention["input_shapes"]) == ("op", "f32[2,6,12,12] f32[2,6,7,12] f32[2,6,7,12]")
    assert layer(report, "Failing/2/addmm")["calls"] == 3
    assert not cases.report.rows("layers", type="addmm")


def test_pretrained_models_agree_with_pytorchs_own_counts():
    counted, _ = finish(start("pytorch_pretrained.py", "--count"))  # first, as it may download them
    traced, _ = finish(start("pytorch_pretrained.py", **preloaded("capture")))
    report = Report("capture", *TABLES)
    for name, expected in counted.items():
        assert traced[name]["outputs"] == expected["outputs"]
        assert layer(report, name)["parameters"] == expected["parameters"]
        assert layer(report, name)["flops"] == pytest.approx(expected["flops"], rel=0.01)
    (startup,) = report["startup"]
    assert startup["libraries_ns"] > 0 and startup["first_step_faults"] > 0
    steps = report.rows("steps", name="GPT2LMHeadModel")
    assert [step["tokens"] for step in steps] == [160, 1, 1, 1]
    assert len(report.rows("layers", kind="block", type="GPT2Block", calls=4)) == 12
    assert layer(report, "GPT2LMHeadModel", "transformer", "h", "3", "attn", "c_attn")["type"] == "Conv1D"


def test_pytorchs_own_libc10_reports_device_blocks():
    (libraries,) = BUILD.glob("engines/lib/python*/site-packages/torch/lib")
    exports = run("nm", "-Dj", "--defined-only", SHIM).stdout.decode().split()
    (hook,) = (name for name in exports if "reportMemoryUsage" in name)
    assert hook in run("nm", "-Dj", "--undefined-only", libraries / "libc10_cuda.so").stdout.decode().split()
    caller = f"void {hook}(long, long, long, long, short);"
    caller += f"void report(long at, long size) {{ {hook}(at, size, 0, 0, 1); }}"
    compile_c("caller.so", caller, "-shared", "-fPIC", libraries / "libc10.so", f"-Wl,-rpath,{libraries}")
    script = "import ctypes; report = ctypes.CDLL('./caller.so').report; report(64, 512); report(128, 1024)"
    assert trace_unchanged(PYTHON, "-c", script).row("memory", space="tensor")["peak_bytes"] == 1536
