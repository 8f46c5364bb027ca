"""Runs programs with and without the shim, and reads what layertrace says of them."""

import json
import os
import subprocess
from contextlib import contextmanager
from pathlib import Path

ROOT = Path(__file__).resolve().parents[2]
BUILD = ROOT / "build"
SHIM = BUILD / "lib/libtrace.so"
LAYERTRACE = BUILD / "bin/layertrace"
PROGRAMS = BUILD / "tests/programs"
INFERENCE = BUILD / "demo/inference"
PYTHON = "/usr/bin/python3"
ENGINES_PYTHON = BUILD / "engines/bin/python"
OURS = ("LAYERTRACE_", "LD_PRELOAD", "NVTX_", "CUDA_INJECTION")


def environment(**variables):
    inherited = {k: v for k, v in os.environ.items() if not k.startswith(OURS)}
    return inherited | {name: str(value) for name, value in variables.items()}


def run(*command, env=None, **options):
    options = {"stdout": subprocess.PIPE, "stderr": subprocess.PIPE, "stdin": subprocess.DEVNULL} | options
    return subprocess.run(command, env=environment(**env or {}), timeout=300, check=False, **options)


def succeed(*command, **options):
    done = run(*command, **options)
    assert done.returncode == 0, done.stderr.decode(errors="replace")
    return done.stdout.decode(errors="replace")


def preloaded(capture, env=None):
    env = dict(env or {})
    return env | {"LD_PRELOAD": f"{SHIM} {env.get('LD_PRELOAD', '')}".strip(), "LAYERTRACE_OUTPUT": capture}


def under_shim(capture, env=None):
    """The start of a command that is traced, while whatever runs it is not."""
    return ["env", *(f"{name}={value}" for name, value in preloaded(capture, env).items())]


@contextmanager
def once_ready(*command, env=None, **options):
    """Gives the process when it has printed "ready", and kills it at the end of the block."""
    with subprocess.Popen(command, env=environment(**env or {}), stdout=subprocess.PIPE, **options) as process:
        try:
            assert process.stdout.readline() == b"ready\n"
            yield process
        finally:
            process.kill()


def layertrace(*arguments, status=0, **options):
    done = run(LAYERTRACE, *arguments, **options)
    assert done.returncode == status, done.stderr
    return done


def text(*arguments):
    return layertrace(*arguments).stdout.decode()


def prose(*arguments):
    """The text on one line, so that a sentence is found wherever it was wrapped."""
    return " ".join(text(*arguments).split())


def refusal(*arguments, **options):
    """What a command says as it refuses, with no output."""
    done = layertrace(*arguments, status=2, **options)
    assert done.stdout == b""
    return done.stderr.decode()


def functions(row, column="stack"):
    """Of a row's stack, the innermost first."""
    return [frame.split()[0] for frame in row[column] or []]


class Report(dict):
    def __init__(self, *arguments):
        super().__init__(json.loads(layertrace("report", "--format", "json", *arguments).stdout))
        self.summary = self.get("summary", [None])[0]

    def rows(self, table, **wanted):
        return [row for row in self[table] if wanted.items() <= row.items()]

    def row(self, table, **wanted):
        (only,) = self.rows(table, **wanted)
        return only

    def file(self, path):
        return self.row("files", path=str(Path(path).resolve()))

    def leaks_from(self, function):
        return [row for row in self["leaks"] if row["stack"] and row["stack"][0].startswith(function)]

    def left_by(self, function):
        """The sizes that a function's call sites left allocated."""
        return sorted(row["total_bytes"] for row in self.leaks_from(function))

    def blocks_from(self, function):
        return sum(row["count"] for row in self.leaks_from(function))

    def codes(self, *severities):
        return {row["code"] for row in self["diagnostics"] if not severities or row["severity"] in severities}


def trace(*command, env=None, status=0, **options):
    """Records to ./capture under the bare preload."""
    done = run(*command, env=preloaded("capture", env), **options)
    assert done.returncode == status, done.stderr
    return Report("capture")


def trace_unchanged(*command, env=None, status=0):
    """Like trace, and checks that the program's output and status are as they are without the shim."""
    plain = run(*command, env=env)
    traced = run(*command, env=preloaded("capture", env))
    assert plain.returncode == status, plain.stderr
    assert (traced.returncode, traced.stderr, traced.stdout) == (plain.returncode, plain.stderr, plain.stdout)
    return Report("capture")
