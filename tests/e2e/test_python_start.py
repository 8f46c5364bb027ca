"""How an adapter gets into CPython. The engine is a stand-in that is too old, so the adapter only says that it came."""

import os
from pathlib import Path

import pytest

from support.tracing import PYTHON as SYSTEM_PYTHON
from support.tracing import succeed, trace_unchanged

PYTHON = os.environ.get("TEST_PYTHON", SYSTEM_PYTHON)
IMPORT = "import sys; sys.path.append('site'); import torch; "
STATE = "import sys; print(sys.path, sorted(sys.modules), len(sys.meta_path), sys.getprofile(), sys.gettrace())"


@pytest.fixture(autouse=True)
def stand_in(monkeypatch):
    monkeypatch.delenv("PYTHONDONTWRITEBYTECODE", raising=False)  # so that an import may open only the cached file
    Path("site/torch/nn/modules").mkdir(parents=True)
    for name in ("nn/__init__", "nn/modules/__init__", "nn/modules/module"):
        Path(f"site/torch/{name}.py").touch()
    Path("site/torch/__init__.py").write_text("from .nn.modules import module\n")
    Path("site/torch/version.py").write_text("__version__ = '1.13.1'\n")


def has_come(*command, **options):
    codes = trace_unchanged(*command, **options).codes()
    assert "python_adapter_failed" not in codes
    return "pytorch_too_old" in codes


@pytest.mark.parametrize("flags", ["-I", "-SE", "-B", "-Xpycache_prefix=cache", "-Xdev", "-Werror", "-OO"])
def test_no_flag_keeps_it_out(flags):
    script = IMPORT + "print(type(torch.module.__loader__), type(torch.module.__spec__.loader), sys.path)"
    assert has_come(PYTHON, flags, "-c", script)


def test_a_program_without_an_engine_is_left_alone():
    assert not has_come(PYTHON, "-c", "open('site/torch/__init__.py').read(); " + STATE)
    assert not has_come("cat", "site/torch/__init__.py")


def test_it_can_be_turned_off():
    assert not has_come(PYTHON, "-c", IMPORT + STATE, env={"LAYERTRACE_ENGINES": "off"})


def test_the_users_sitecustomize_runs_in_a_virtual_environment():
    succeed(PYTHON, "-m", "venv", "--without-pip", "venv")
    Path("site/sitecustomize.py").write_text("import torch; print('customized')")
    script = "import os, sitecustomize; print(os.environ['PYTHONPATH'], sitecustomize.torch)"
    assert has_come("venv/bin/python", "-c", script, env={"PYTHONPATH": "site"})


@pytest.mark.parametrize(
    "script",
    [
        "import threading; thread = threading.Thread(target=exec, args=(CODE,)); thread.start(); thread.join()",
        "import subprocess, sys; subprocess.run([sys.executable, '-I', '-c', CODE], check=True)",
        "import os; os.wait() if os.fork() else exec(CODE)",
        "import multiprocessing; multiprocessing.get_context('spawn').Process(target=exec, args=(CODE,)).start()",
    ],
    ids=["thread", "subprocess", "fork", "spawn"],
)
def test_the_import_may_be_anywhere(script):
    assert has_come(PYTHON, "-c", script.replace("CODE", repr(IMPORT)))


def test_a_subinterpreter_is_not_harmed():
    script = f"""
try: import _interpreters as interpreters
except ImportError: import _xxsubinterpreters as interpreters
other = interpreters.create()
interpreters.run_string(other, {IMPORT + "print(torch.__name__, flush=True)"!r})
interpreters.destroy(other)
{IMPORT}
"""
    assert has_come(PYTHON, "-c", script)


def test_an_adapter_that_fails_is_only_a_diagnostic():
    Path("site/torch/version.py").write_text("__version__ = '2.99.0'\n")
    report = trace_unchanged(PYTHON, "-c", IMPORT + "print('done')")
    assert "stepped aside" in report.row("diagnostics", code="python_adapter_failed")["message"]
