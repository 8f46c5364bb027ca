"""Runs a program untraced and traced, and compares all that it could tell of either run."""

import shutil
from pathlib import Path

from support.tracing import PROGRAMS, Report, preloaded, run, succeed

WITNESS = PROGRAMS / "libwitness.so"


def files_in(directory):
    return {path.name: path.lstat().st_mode for path in directory.iterdir()}


def trace_unharmed(*command, env=None, status=0):
    """Compares status, output and created files, and errno, signals and descriptors at exit. Records to ./capture.

    The traced run is in the current directory, and the other in a copy of it.
    """
    env = dict(env or {})
    env["LD_PRELOAD"] = f"{env.get('LD_PRELOAD', '')} {WITNESS}".strip()
    here = Path.cwd()
    copy = Path(shutil.copytree(here, here.with_name(f"{here.name}-untraced"), symlinks=True))
    plain = run(*command, env=env, cwd=copy)
    traced = run(*command, env=preloaded("capture", env))
    assert plain.returncode == status, plain.stderr
    assert (traced.returncode, traced.stderr, traced.stdout) == (plain.returncode, plain.stderr, plain.stdout)
    assert files_in(here) == files_in(copy) | {"capture": 0o40700}
    shutil.rmtree(copy)
    return Report("capture")


def assert_whole(report):
    assert report.summary["complete"] and report.summary["dropped_events"] == 0, report["diagnostics"]
    assert not report.codes("warning", "error"), report["diagnostics"]
    assert [row["space"] for row in report["memory"] if row["unmatched_frees"]] == []


def compile_c(output, source, *options, compiler="cc"):
    succeed(compiler, "-xc", "-", "-xnone", "-o", output, *options, input=source.encode(), stdin=None)
    return Path(output).resolve()


def run_many(way, count):
    """Returns the report, and the KiB by which tracing raised the peak of resident memory."""
    succeed(PROGRAMS / "many", way, str(count))
    untraced = int(Path("peak").read_text())
    succeed(PROGRAMS / "many", way, str(count), env=preloaded("capture"))
    report = Report("capture")
    assert_whole(report)
    assert report.blocks_from("plugin_allocate" if way == "loads" else "leave_block") == count
    assert report.blocks_from("trade_blocks") == 0 or way == "children"
    return report, int(Path("peak").read_text()) - untraced
