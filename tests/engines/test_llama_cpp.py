"""conda-forge's llama.cpp, unmodified, on models of random weights."""

import contextlib
import json
import socket
import subprocess
import time
from http.client import HTTPConnection

import pytest

from support import ggml_models
from support.browser import column, report_page, show, walk_views
from support.ggml_models import LLAMA, TOKENS, parameters_in, write_gguf
from support.native import build, linking
from support.storage import evict, has_cold_files, kept_warm
from support.tracing import Report, environment, preloaded, prose, run, succeed, text, trace

WIDTH, HIDDEN, BLOCKS, SLOW_BLOCK = 256, 768, 4, 2
PROMPT, STEPS = 40, 6  # as in llama_logits.c
COMPLETE = ["-p", "hello", "--temp", "0", "--ignore-eos", "--threads", "1", "-no-cnv"]


@pytest.fixture(scope="module")
def folder(tmp_path_factory):
    return tmp_path_factory.mktemp("llama")


@pytest.fixture(scope="module")
def model(folder):
    return write_gguf(folder / "random.gguf", "dense", WIDTH, HIDDEN, BLOCKS)


@pytest.fixture(scope="module")
def logits_program(folder):
    return build(folder / "llama_logits", "llama_logits.c", *linking("llama", "llama"))


def trace_alike(*command, env=None):
    """llama.cpp's log has times in it, so only what it writes to standard output is compared."""
    plain, traced = run(*command, env=env), run(*command, env=preloaded("capture", env))
    assert (plain.returncode, traced.returncode) == (0, 0), (plain.stderr, traced.stderr)
    assert len(plain.stdout) > 1000 and traced.stdout == plain.stdout
    return Report("capture")


def blocks_of(report):
    return {row["name"]: row for row in report.rows("layers", kind="block")}


@pytest.mark.parametrize("mapped", [True, False])
def test_it_answers_alike_and_the_report_shows_the_model_and_the_heap(model, mapped):
    command = [LLAMA / "llama-completion", "-m", model, "-p", "hello", "-n", "120", "--temp", "0"]
    command += ["--ignore-eos", "--threads", "2", "-no-cnv", "--mmap" if mapped else "--no-mmap"]
    plain, traced = run(*command), run(*command, env=preloaded("capture"))
    assert (plain.returncode, traced.returncode) == (0, 0), (plain.stderr, traced.stderr)
    # Its logging thread races with its exit, which can drop or repeat the last tokens.
    assert len(plain.stdout) > 100 and traced.stdout[:100] == plain.stdout[:100]

    report = Report("capture")
    assert report.summary["complete"] and not report.codes("warning")
    size = model.stat().st_size
    if mapped:
        assert report.file(model)["mapped_bytes"] == size
    else:
        assert report.file(model)["read_bytes"] == pytest.approx(size, rel=0.01)
    (startup,) = report["startup"]
    assert startup["mapped_bytes" if mapped else "read_bytes"] == pytest.approx(size, rel=0.01)
    assert startup["first_step_faults"] > 0
    host = report.row("memory", space="host")
    assert host["allocations"] > 1000 and host["peak_bytes"] > (100_000 if mapped else size)

    screen = text("report", "capture")
    assert "random.gguf" in screen and "heap: peak" in screen


@pytest.mark.parametrize("how", ["--mmap", "--no-mmap"])
def test_a_cold_load_is_told_from_a_warm_one(model, how):
    if not has_cold_files(model.parent):
        pytest.skip("files cannot be made cold here")
    command = [LLAMA / "llama-completion", "-m", evict(model), "-n", "1", how, *COMPLETE]
    succeed(*command, env=preloaded("cold"))
    with kept_warm(model):
        succeed(*command, env=preloaded("warm"))
    for cache, fetched in [("cold", model.stat().st_size), ("warm", 0)]:
        row = Report(cache, "--table", "files").file(model)
        assert row["cache"] == cache and row["storage_bytes"] == pytest.approx(fetched, rel=0.05)
        assert row["load_timing"] == ("call" if how == "--mmap" else None)
        assert f"The page cache was {cache}" in prose("report", cache)


def test_a_planted_slow_block_is_found():
    path = write_gguf("planted.gguf", "dense", WIDTH, 2048, BLOCKS, quantized=True, slow_block=SLOW_BLOCK)
    report = trace(LLAMA / "llama-completion", "-m", path, "-n", "60", "--no-warmup", *COMPLETE)
    assert report.rows("findings", code="slow_layer")[0]["message"].startswith(f"llama/blk.{SLOW_BLOCK} takes")
    assert [step["phase"] for step in report["steps"][1:]] == ["decode"] * 59
    first, *_, last = report["steps"]
    request = report.row("requests", source="generation", batch_size=1, first_token_ns=first["duration_ns"])
    assert request["latency_ns"] == last["start_ns"] + last["duration_ns"] - first["start_ns"]
    assert request["between_tokens_ns"] == pytest.approx((request["latency_ns"] - first["duration_ns"]) / 59, abs=1)
    types = [row["weight_types"].split()[0].rstrip(",") for row in blocks_of(report).values()]
    assert types == ["q8_0", "q8_0", "iq1_m", "q8_0"]


def test_its_html_report_shows_the_slow_block_and_a_roofline(browser):
    path = write_gguf("planted.gguf", "dense", WIDTH, 2048, BLOCKS, quantized=True, slow_block=SLOW_BLOCK)
    command = [LLAMA / "llama-completion", "-m", path, "-n", "40", "--no-warmup", *COMPLETE]
    trace(*command, env={"LAYERTRACE_ENGINES": "operators"})
    with report_page(browser, "capture") as page:
        assert walk_views(page) == {"bars", "boxes", "columns", "flame", "heat", "level", "roofline", "timeline"}
        show(page, "Layers")
        tree = page.locator("#tree")
        tree.get_by_role("button", name="p50").click()
        assert next(name for name in column(tree, "Layer") if name.startswith("blk.")) == f"blk.{SLOW_BLOCK}"
        tree.get_by_role("searchbox").fill("blk.1.ffn_up")
        assert column(tree, "Layer")[:2] == ["llama", "blk.1"] and "blk.0" not in column(tree, "Layer")

        show(page, "Steps")
        in_view = page.locator("#timeline [role=status]")
        whole = in_view.text_content()
        page.get_by_role("button", name="Zoom in").click()
        assert in_view.text_content() != whole


@pytest.mark.parametrize("detail", ["layers", "operators"])
@pytest.mark.parametrize("kind", ["dense", "moe", "mamba"])
def test_logits_are_the_same_and_each_block_has_the_files_weights(logits_program, kind, detail):
    path = write_gguf(f"{kind}.gguf", kind, 128, 256, 3)
    report = trace_alike(logits_program, path, env={"LAYERTRACE_ENGINES": detail})
    assert not report.codes("warning") and report["library_calls"] == []  # the prompts' calls of BLAS add nothing
    steps = report["steps"]
    assert [step["tokens"] for step in steps] == [PROMPT] * 2 + [2] * STEPS + [1] * STEPS
    assert [step["phase"] for step in steps[1:]] == ["prefill"] + ["decode"] * 2 * STEPS  # the first may be a warm-up

    whole = report.row("layers", path="llama")
    assert whole["parameters"] == parameters_in(path) and whole["macs"] > 0
    blocks = blocks_of(report)
    assert {name: (row["parameters"], row["calls"]) for name, row in blocks.items()} == {
        f"blk.{index}": (parameters_in(path, f"blk.{index}."), len(steps)) for index in range(3)
    }
    assert sum(row["total_ns"] for row in blocks.values()) > whole["total_ns"] / 2
    norm = report.row("layers", name="blk.1.attn_norm")
    assert (norm["type"], norm["parameters"], norm["macs"]) == ("RMS_NORM+MUL", 128, 0)
    assert (norm["total_ns"] is not None) == (detail == "operators")
    products = report.rows("operators", name="MUL_MAT", category="gemm")
    assert any(row["flops_per_s"] for row in products) == (detail == "operators")
    assert sum(row["flops"] for row in report["operators"]) == whole["flops"]

    tokens = 2 * PROMPT + 3 * STEPS
    assert report.row("layers", path="llama/output")["macs"] == (2 + 3 * STEPS) * 128 * len(TOKENS)
    if kind == "dense":
        assert report.row("layers", name="output.output")["parameters"] == 128 * len(TOKENS)
        up = report.row("layers", name="blk.1.ffn_up")
        assert (up["type"], up["macs"], up["weight_types"]) == ("MUL_MAT", tokens * 128 * 256, "f32")
        assert up["touched_bytes"] == 4 * (len(steps) * 128 * 256 + tokens * (128 + 256))
        assert blocks["blk.1"]["macs"] == tokens * (4 * 128 * 128 + 3 * 128 * 256 + 2 * 128 * 256)  # 256 keys
    if kind == "moe":
        assert report.row("layers", name="blk.1.ffn_up_exps")["macs"] == tokens * ggml_models.EXPERTS_USED * 128 * 256


def test_the_programs_own_callback_sees_what_it_saw(model, tmp_path):
    (tmp_path / "text").write_text("The quick brown fox jumps over the lazy dog. " * 4)
    command = [LLAMA / "llama-imatrix", "-m", model, "-f", "text", "-c", "64", "-t", "1", "-o"]
    succeed(*command, "plain.gguf")
    report = trace(*command, "traced.gguf")
    assert (tmp_path / "traced.gguf").read_bytes() == (tmp_path / "plain.gguf").read_bytes()
    assert len(blocks_of(report)) == BLOCKS and all(row["total_ns"] > 0 for row in blocks_of(report).values())


def test_embeddings_are_one_pass(model):
    command = [LLAMA / "llama-embedding", "-m", model, "-p", "one\ntwo", "--pooling", "mean", "-t", "1", "--no-warmup"]
    report = trace(*command)
    assert [step["tokens"] for step in report["steps"]] == [14]  # each has a start, and a space of three bytes
    assert len(blocks_of(report)) == BLOCKS


def test_a_model_that_is_loaded_again_is_the_same_model(model):
    other = write_gguf("other.gguf", "moe", 128, 256, 2)
    report = trace(LLAMA / "llama-bench", "-m", f"{model},{other},{model}", "-p", "8", "-n", "2", "-r", "1", "-t", "1")
    found = {row["name"]: row["parameters"] for row in report.rows("layers", kind="model")}
    assert found == {"llama": parameters_in(model), "llama-b": parameters_in(other)}


def test_a_servers_requests_are_prompts_and_tokens(model):
    command = [LLAMA / "llama-server", "-m", model, "--host", "server.sock", "-t", "1", "--no-warmup"]
    server = subprocess.Popen(command, env=environment(**preloaded("capture")), stderr=subprocess.DEVNULL)

    def post(body):
        connection = HTTPConnection("server")
        with socket.socket(socket.AF_UNIX) as connection.sock:
            connection.sock.connect("server.sock")
            connection.request("POST", "/completion", json.dumps(body))
            reply = connection.getresponse()
            return reply.status, reply.read()

    request = {"prompt": [list(range(5, 25)), list(range(30, 45))], "n_predict": 9, "ignore_eos": True}
    request |= {"logit_bias": [[TOKENS.index("<0x41>"), 100]]}
    try:
        for _ in range(600):
            with contextlib.suppress(FileNotFoundError, ConnectionRefusedError):
                if post(request)[0] == 200:
                    break
            time.sleep(0.1)
    finally:
        server.terminate()
        assert server.wait(60) == 0
    report = Report("capture")
    assert any(step["tokens"] == 2 for step in report.rows("steps", phase="decode"))
    assert sum(step["tokens"] for step in report["steps"] if step["phase"] != "decode") >= 35
    assert len(blocks_of(report)) == BLOCKS


def test_it_can_be_turned_off(model):
    report = trace(LLAMA / "llama-completion", "-m", model, "-n", "4", *COMPLETE, env={"LAYERTRACE_ENGINES": "off"})
    assert report["layers"] == [] and report["library_calls"] == []


def test_cpu_samples_fall_in_its_blocks_and_nothing_is_lost(model):
    settings = {"LAYERTRACE_CPU_RATE": 999, "LAYERTRACE_LEAK_CHECK": 1}
    report = trace(LLAMA / "llama-completion", "-m", model, *COMPLETE, "-n", "100", env=settings)
    assert report.row("leak_scans", scanned=True)["lost_bytes"] == 0
    if "cpu_not_sampled" in report.codes():
        pytest.skip("this machine forbids perf_event_open")
    for block in report.rows("layers", kind="block"):
        assert report.rows("cpu_layer_functions", path=block["path"], function="ggml_vec_dot_f32")
