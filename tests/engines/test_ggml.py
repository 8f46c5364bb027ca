"""whisper.cpp, and a program on ggml alone. They use another version of it than llama.cpp does."""

import shutil

import pytest

from support.ggml_models import write_tone, write_whisper
from support.hazards import compile_c
from support.native import build, linking
from support.tracing import BUILD, PYTHON, succeed, trace, trace_unchanged

# As in ggml_graphs.c.
WIDTH, ROWS, PASSES = 128, 4, 8
HIDDEN = [256, 256, 256, 4096, 256]
MACS = [2 * ROWS * WIDTH * hidden for hidden in HIDDEN]
LIBRARIES = ["ggml", "ggml-base", "ggml-cpu"]


@pytest.fixture(scope="module", params=["llama", "whisper"])
def program(request, tmp_path_factory):
    return build(tmp_path_factory.mktemp("ggml") / "graphs", "ggml_graphs.c", *linking(request.param, *LIBRARIES))


def blocks_of(report, column):
    return [row[column] for row in report.rows("layers", kind="block")]


@pytest.mark.parametrize(("naming", "stack"), [("named", "net.layers"), ("unnamed", "block")])
def test_blocks_are_found_by_names_or_else_by_repeats(program, naming, stack):
    report = trace_unchanged(program, naming)
    assert len(report["steps"]) == PASSES
    assert blocks_of(report, "name") == [f"{stack}.{index}" for index in range(5)]
    assert blocks_of(report, "macs") == [PASSES * macs for macs in MACS]
    assert blocks_of(report, "parameters") == [WIDTH + 2 * WIDTH * hidden for hidden in HIDDEN]
    assert set(blocks_of(report, "input_shapes") + blocks_of(report, "output_shapes")) == {f"f32[{ROWS},{WIDTH}]"}
    for path in blocks_of(report, "path"):
        types = [row["type"] for row in report.rows("layers", parent=path)]
        assert types == ["RMS_NORM+MUL", "MUL_MAT", "GELU", "MUL_MAT", "ADD"]
    assert report.rows("findings", code="slow_layer")[0]["message"].startswith(f"ggml/{stack}.3 takes")
    assert ("ggml_blocks_inferred" in report.codes()) == (naming == "unnamed")


def test_without_a_scheduler_only_the_pass_is_timed(program):
    report = trace_unchanged(program, "direct")
    whole = report.row("layers", path="ggml")
    assert (whole["calls"], whole["macs"]) == (2, 2 * sum(MACS)) and whole["total_ns"] > 0
    assert blocks_of(report, "total_ns") == [None] * 5
    assert "ggml_without_scheduler" in report.codes()


@pytest.mark.parametrize("detail", ["layers", "operators"])
@pytest.mark.parametrize("how", ["watch", "cancel", "jump", "abort"])
def test_a_pass_that_the_program_disturbs_goes_as_it_would_have(program, how, detail):
    report = trace_unchanged(program, how, env={"LAYERTRACE_ENGINES": detail})
    assert len(report["steps"]) == PASSES + 1 and not report.codes("warning")
    calls = blocks_of(report, "calls")
    assert (calls[0], calls[-1]) == (PASSES + 1, PASSES + (how == "watch"))
    assert blocks_of(report, "macs")[-1] == calls[-1] * MACS[-1]


@pytest.mark.parametrize("engine", ["llama", "whisper"])
@pytest.mark.parametrize("how", ["reset", "reserve", "in place"])
def test_a_graph_that_changes_at_the_same_addresses_is_read_again(engine, how):
    report = trace_unchanged(build("./rebuilt", "ggml_rebuilt.c", *linking(engine, *LIBRARIES)), how)
    assert report.row("layers", path="ggml")["macs"] == (4 + 4 + 1 + 1) * 64 * 64


def test_a_graph_on_a_gpu_is_named_but_never_waited_for():
    """Mesa's software Vulkan device is a GPU as far as ggml can tell. The program prints how often it is waited for."""
    program = build("./graphs", "ggml_graphs.c", *linking("llama", *LIBRARIES))
    env = {"GGML_VK_VISIBLE_DEVICES": "0", "VK_ICD_FILENAMES": "/usr/share/vulkan/icd.d/lvp_icd.x86_64.json"}
    env |= {"XDG_RUNTIME_DIR": ".", "MESA_SHADER_CACHE_DIR": "shaders"}
    report = trace_unchanged(program, "gpu", env=env)
    assert "ggml_off_cpu" in report.codes() and len(report["steps"]) == PASSES
    assert blocks_of(report, "macs") == [PASSES * macs for macs in MACS]
    assert blocks_of(report, "total_ns") == [None] * 5 and report.row("layers", path="ggml")["total_ns"] > 0

    shutil.rmtree("capture")
    report = trace_unchanged(program, "idle gpu", env=env)
    assert "ggml_off_cpu" not in report.codes() and all(blocks_of(report, "total_ns"))


def test_threads_have_passes_of_their_own(program):
    report = trace_unchanged(program, "threads")
    assert blocks_of(report, "calls") == [2 * PASSES] * 5
    assert blocks_of(report, "macs") == [2 * PASSES * macs for macs in MACS]


def test_a_child_that_is_forked_within_a_pass_records_only_its_later_ones(program):
    report = trace_unchanged(program, "fork")
    assert report.summary["processes"] == 2 and not report.codes("warning")
    assert blocks_of(report, "calls") == [2 * PASSES + 1] * 5
    assert blocks_of(report, "parameters") == [WIDTH + 2 * WIDTH * hidden for hidden in HIDDEN]


def call_main(library, argument):
    return f"ctypes.CDLL('{library}').main(2, (ctypes.c_char_p * 2)(b'', b'{argument}'));"


def test_it_is_found_in_a_library_that_python_loads(tmp_path):
    plugin = build(tmp_path / "plugin.so", "ggml_graphs.c", "-shared", "-fPIC", *linking("whisper", *LIBRARIES))
    report = trace_unchanged(PYTHON, "-c", "import ctypes;" + call_main(plugin, "named"))
    assert blocks_of(report, "calls") == [PASSES] * 5 and None not in blocks_of(report, "total_ns")


@pytest.mark.parametrize(
    "change", ['const char* ggml_version() { return "1.0.0"; }', "long ggml_tensor_overhead() { return 400; }"]
)
def test_it_steps_aside_for_a_ggml_that_it_does_not_know(program, change):
    other = compile_c("change.so", change, "-shared", "-fPIC")
    report = trace_unchanged(program, "watch", env={"LD_PRELOAD": other})
    assert report["layers"] == [] and report.codes("warning") == {"ggml_unknown_version"}


def test_whispers_four_graphs_are_told_apart(tmp_path):
    parameters = write_whisper("whisper.bin", width=64, encoders=3, decoders=4)
    command = [BUILD / "whisper/bin/whisper-cli", "-m", "whisper.bin", "-f", write_tone("tone.wav"), "-t", "1"]
    command += ["--audio-ctx", "32", "--no-fallback", "--beam-size", "2", "--no-timestamps", "-ojf"]
    succeed(*command, "-of", "plain")
    report = trace(*command, "-of", "traced")
    assert (tmp_path / "traced.json").read_bytes() == (tmp_path / "plain.json").read_bytes()  # with probabilities

    passes = {row["name"]: row for row in report.rows("layers", depth=0)}
    assert sum(row["parameters"] for row in passes.values()) == parameters
    stacks = {name: report.rows("layers", kind="block", parent=name) for name in passes}
    assert {name: len(blocks) for name, blocks in stacks.items()} == {
        "whisper": 0,
        "whisper-b": 3,
        "whisper-c": 4,
        "whisper-d": 4,
    }
    for name in "whisper-b", "whisper-c", "whisper-d":
        assert len({(row["parameters"], row["macs"]) for row in stacks[name]}) == 1
        assert all(row["total_ns"] > 0 for row in stacks[name])
    assert len(report.rows("steps", phase="decode", tokens=2)) > passes["whisper-d"]["calls"] * 0.9  # one for each beam
    assert not report.rows("leaks", kind="growing") and report.rows("rises", reason="context")
