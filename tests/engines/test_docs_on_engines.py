"""The pages of the manual whose commands need stock engines. tests/e2e/test_docs.py has the others."""

import re
import sys

import pytest

from support import onnx_runtime
from support.cuda_double import needs_double
from support.exports import needs_arrow
from support.ggml_models import LLAMA, TOKENS, write_gguf
from support.manual.exceptions import ON_ENGINES
from support.manual.pages import PAGES
from support.manual.shell import check_commands
from support.manual.stand_ins import MAKERS, StandIns, copy_of, program
from support.native import SOURCES, build
from support.tracing import Report, succeed

OPENBLAS = "/usr/lib/x86_64-linux-gnu/openblas-pthread/libopenblas.so.0"
ONE_THREAD = "OPENBLAS_NUM_THREADS=1 LLAMA_ARG_THREADS=1"

ON_NUMPY = f"""
import runpy, sys
sys.argv += ["8", "64"]
runpy.run_path("{SOURCES}/numpy_transformer.py")
"""
ON_PYTORCH = """
import torch
model = torch.nn.Sequential(torch.nn.Linear(8, 8), torch.nn.ReLU())
for _ in range(5):
    model(torch.ones(2, 8))
"""
ON_ONNX_RUNTIME = """
import numpy, onnxruntime
session = onnxruntime.InferenceSession(onnxruntime.__path__[0] + "/datasets/mul_1.onnx")
for _ in range(5):
    session.run(None, {"X": numpy.ones((3, 2), "f")})
"""
# The Python script that a page names, and what it holds there.
SCRIPTS = {
    "docs/blas.md": ("model.py", ON_NUMPY),
    "docs/engines.md": ("generate.py", ON_ONNX_RUNTIME),
    "docs/onnx-runtime.md": ("serve.py", ON_ONNX_RUNTIME),
    "docs/pytorch.md": ("serve.py", ON_PYTORCH),
}


def flame_graph(path, _):
    path.symlink_to(re.search(r".*/flamegraph.pl", succeed("dpkg", "-L", "libdevel-nytprof-perl"))[0])


ENGINES = {
    "model.gguf": lambda path, _: write_gguf(path, "dense", 128, 256, 3),
    "llama-completion": program(f'{ONE_THREAD} exec {LLAMA}/llama-completion "$@"'),
    "llama-bench": program(f'exec {LLAMA}/llama-bench "$@" -t 1 -p 16 -n 8 -r 1'),
    "llama-server": program(f'{ONE_THREAD} exec {LLAMA}/llama-server --host listening.sock "$@"'),
    "send-requests": program(
        f"exec {sys.executable} {SOURCES}/llama_client.py listening.sock {TOKENS.index('<0x41>')}"
    ),
    "stripped": lambda path, _: build(path, "blas_transformer.c", "-s", OPENBLAS, "-lm"),
    "inference": program(f"{ONE_THREAD} exec {{stripped}} 8 384"),
    "python": program(f'{ONE_THREAD} ORT_DISABLE_TELEMETRY=1 exec {onnx_runtime.PYTHON} "$@"'),
    "python3": copy_of("python"),
    "flamegraph.pl": flame_graph,
}


@needs_arrow
@needs_double
@pytest.mark.parametrize("name", ON_ENGINES)
def test_the_commands_run(name, tmp_path):
    makers = MAKERS | ENGINES
    if name in SCRIPTS:
        script, source = SCRIPTS[name]
        makers[script] = lambda path, _: path.write_text(source)
    stand_ins = StandIns(tmp_path / "stand-ins", makers)
    if "--profile cpu" in PAGES[name].text and "cpu_not_sampled" in Report(stand_ins["run1"]).codes():
        pytest.skip("this machine forbids CPU sampling")
    check_commands(PAGES[name], stand_ins)
