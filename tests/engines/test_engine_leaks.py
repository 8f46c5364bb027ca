"""No false alarm from stock engines, and real growth exactly. ONNX Runtime and whisper.cpp are in their own files."""

import contextlib
import json
import random
import subprocess
from http.client import HTTPConnection

import pytest

from support.ggml_models import LLAMA, TOKENS, write_gguf
from support.loopback import LOOPBACK, free_port, wait_until
from support.native import SOURCES
from support.tracing import ENGINES_PYTHON, Report, environment, preloaded, succeed, text

REQUESTS = 30  # as in pytorch_requests.py
WIDTH, BLOCKS, PROMPT, PREDICTED = 128, 3, 30, 4


def leaks_of(*arguments):
    report = Report(*arguments, "--table", "leaks,rises,leak_checks,findings", "--top", "20")
    return report, report.rows("leaks", kind="growing")


@pytest.fixture(scope="module")
def model(tmp_path_factory):
    return write_gguf(tmp_path_factory.mktemp("llama") / "random.gguf", "dense", WIDTH, 256, BLOCKS)


@pytest.fixture(scope="module")
def served(tmp_path_factory):
    capture = tmp_path_factory.mktemp("pytorch") / "capture"
    pids = json.loads(succeed(ENGINES_PYTHON, SOURCES / "pytorch_requests.py", env=preloaded(capture)))
    return lambda way: leaks_of(capture, "--process", str(pids[way]))


@pytest.mark.parametrize(
    ("way", "basis"),
    [("forward", "steps"), ("generate", "requests"), ("one generation", "tokens"), ("no cache", "steps")],
)
def test_clean_pytorch_has_nothing_growing(served, way, basis):
    report, growing = served(way)
    assert growing == [] and report["leak_checks"][0]["basis"] == basis


@pytest.mark.parametrize(("way", "rate"), [("forward", "bytes_per_step"), ("generate", "bytes_per_request")])
def test_a_planted_tensor_is_the_first_row_exactly(served, way, rate):
    report, (first, *parts) = served(f"planted in {way}")
    assert (first["space"], first[rate], first["levelling_off"]) == ("tensor", 8192, False)
    assert (first["total_bytes"], first["count"], first["live_bytes"]) == (REQUESTS * 8192, REQUESTS, 0)
    assert all(part["group"] == 1 and part["count"] == REQUESTS for part in parts)  # the tensor's headers
    assert "8.00 KiB each" in report.row("findings", code="memory_growth")["message"]


def test_a_kept_output_is_traced_to_its_layer(served):
    first = served("hooked")[1][0]
    assert (first["space"], first["layer"]) == ("tensor", "LlamaForCausalLM/model.layers.1.mlp.down_proj")


def test_llama_cpps_context_is_no_leak(model):
    options = ["-p", "hello", "-n", "100", "--ignore-eos", "-t", "1", "-no-cnv"]
    succeed(LLAMA / "llama-completion", "-m", model, *options, env=preloaded("capture"))
    report, growing = leaks_of("capture")
    assert growing == [] and report.rows("rises", reason="context")
    assert "Leaking" not in text("report", "capture")


def serve(model, *options):
    port = free_port()
    command = [LLAMA / "llama-server", "-m", model, "--host", LOOPBACK, "--port", str(port), "-t", "1", *options]
    server = subprocess.Popen(command, env=environment(**preloaded("capture")), stderr=subprocess.DEVNULL)

    def ask(method, path, body=None):
        with contextlib.suppress(ConnectionError), contextlib.closing(HTTPConnection(LOOPBACK, port)) as connection:
            connection.request(method, path, body)
            reply = connection.getresponse()
            return reply.read() and reply.status

    dice = random.Random(1)
    request = {"n_predict": PREDICTED, "ignore_eos": True, "logit_bias": [[TOKENS.index("<0x41>"), 100]]}
    try:
        wait_until(lambda: server.poll() is not None or ask("GET", "/health") == 200)
        assert server.poll() is None
        for _ in range(REQUESTS):
            assert (
                ask("POST", "/completion", json.dumps(request | {"prompt": dice.sample(range(3, 250), PROMPT)})) == 200
            )
    finally:
        server.terminate()
        assert server.wait(60) == 0
    return leaks_of("capture")


def test_llama_servers_prompt_cache_grows(model):
    report, growing = serve(model)
    assert all("server_prompt_cache::alloc" in str(row["stack"]) for row in growing)
    keys_and_values = (PROMPT + PREDICTED - 1) * BLOCKS * 2 * WIDTH * 2  # in half precision
    assert growing[0]["bytes_per_request"] == pytest.approx(keys_and_values, rel=0.02)
    assert "server_prompt_cache::alloc" in report.row("findings", code="memory_growth")["subject"]


def test_llama_server_without_it_is_clean(model):
    report, growing = serve(model, "--cache-ram", "0")
    assert growing == [] and report["leak_checks"][0]["basis"] == "requests"


WORKER_AND_THREAD = """
import os, threading, torch
torch.set_num_threads(1)
torch.set_grad_enabled(False)
kept = []
class Leaky(torch.nn.Linear):
    def forward(self, x):
        kept.append(torch.empty(1024))
        return super().forward(x)
model = torch.nn.Sequential(Leaky(8, 8), torch.nn.ReLU())
def serve(count):
    for _ in range(count): model(torch.ones(1, 8))
if os.fork() == 0:
    serve(100)
    os._exit(0)
os.wait()
thread = threading.Thread(target=serve, args=[300])
thread.start()
thread.join()
"""


def test_one_leak_that_two_processes_reach_by_different_stacks_keeps_its_rate():
    succeed(ENGINES_PYTHON, "-c", WORKER_AND_THREAD, env=preloaded("capture"))
    report, growing = leaks_of("capture")
    tensors = [row for row in growing if row["space"] == "tensor"]
    assert [row["bytes_per_step"] for row in tensors] == [4096, 4096]
    assert sum(row["step_weight"] for row in tensors) == pytest.approx(1, rel=1e-3)
    assert "4.00 KiB each step" in report.rows("findings", code="memory_growth")[0]["message"]
    said = text("leaks", "capture", "--fail-on", "bytes_per_step>6KiB")
    largest_part = max(row["bytes_per_step"] for row in growing if row["space"] == "host")
    assert f"{largest_part:.0f} B each step" in said
