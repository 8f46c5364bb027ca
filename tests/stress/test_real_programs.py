"""Large programs and runtimes by others give the same results under the bare preload."""

import shutil
from pathlib import Path
from xml.etree import ElementTree

import pytest

from support.tracing import PYTHON, ROOT, Report, preloaded, run, succeed, trace_unchanged

SOURCES = ROOT / "tests/stress/programs"
CPYTHON_TESTS = [
    *("thread", "threading", "threading_local", "threadsignals", "subprocess", "fork1", "wait3", "wait4", "pty"),
    *("signal", "faulthandler", "mmap", "io", "fileio", "file", "os", "posix", "fcntl", "ctypes"),
]


def assert_nothing_lost(report, allowed=()):
    print(f"\n{report.summary['processes']:,} processes, {report.summary['events']:,} calls")
    assert report.codes("error") <= set(allowed), report["diagnostics"]
    assert "unmatched_blocks" not in report.codes(), report["diagnostics"]


@pytest.mark.parametrize("name", CPYTHON_TESTS)
def test_cpythons_own_tests_end_as_they_do_untraced(name):
    def outcomes(env):
        run(PYTHON, "-m", "test", "--junit-xml", Path("results.xml").resolve(), f"test_{name}", env=env)
        cases = ElementTree.parse("results.xml").iter("testcase")
        found = {case.get("name"): {part.tag for part in case} & {"failure", "error", "skipped"} for case in cases}
        Path("results.xml").unlink()
        return found

    plain = outcomes({})
    assert outcomes(preloaded("capture")) == plain
    passed = sum(not outcome for outcome in plain.values())
    print(f"\ntest_{name}: {passed} of {len(plain)} pass in both runs")
    assert passed > len(plain) / 2
    # These tests kill their children, and write from signal handlers.
    report = Report("capture")
    assert_nothing_lost(report, allowed=["unfinished", "signal_handler", "unreadable"])
    # A child that is killed as it starts may have made its file and written nothing.
    assert all("it is empty" in row["message"] for row in report.rows("diagnostics", code="unreadable"))
    shutil.rmtree("capture")


def test_bash():
    script = r"""
        set -eu
        trap 'echo caught' USR1; kill -USR1 $$
        exec {log}>log 1023>high; echo "descriptor $log"; echo high >&1023; cat high
        coproc cat; echo round >&"${COPROC[1]}"; read -r line <&"${COPROC[0]}"; echo "$line"
        for n in {1..100}; do echo "$((n * n)) $(printf %x $n)"; done | sort -rn | head -3
        diff <(seq 5) <(seq 4) || echo "status $?"
        (sleep 0.1; exit 9) & wait $! || echo "status $?"
        cat <<<here; yes | head -1; printf '%123456d' 0 >&$log; ulimit -n 64; ls -d .
    """
    report = trace_unchanged("bash", "-c", script)
    assert report.file("log")["write_bytes"] == 123456
    assert_nothing_lost(report, allowed=["unfinished"])  # `yes` dies of SIGPIPE


def test_git():
    script = f"""
        set -e; rm -rf origin copy; git init -q -b main origin; cd origin
        for part in preload schema docs; do cp -r {ROOT}/$part .; git add .; git commit -qm $part; done
        git checkout -qb side HEAD~; echo x >x; git add x; git commit -qm x; git rebase -q main; git gc -q --aggressive
        git clone -q --no-local . ../copy; cd ../copy; git fsck; git log --format=%H; git grep -c HOOK
    """
    person = {"NAME": "A", "EMAIL": "a@example.org", "DATE": "2020-01-01T00:00:00Z"}
    env = {f"GIT_{role}_{key}": value for role in ("AUTHOR", "COMMITTER") for key, value in person.items()}
    assert_nothing_lost(trace_unchanged("sh", "-c", script, env=env | {"GIT_CONFIG_GLOBAL": "/dev/null"}))


def test_a_cpp_compile():
    source = ROOT / "tests/programs/streams.cpp"
    report = trace_unchanged("sh", "-c", f"/usr/bin/g++ -O2 -std=c++20 {source} -o built && sha256sum built")
    assert report.file(source)["read_bytes"] == source.stat().st_size
    assert_nothing_lost(report)


def trace_work(*command, allowed=()):
    report = trace_unchanged(*command)
    assert report.file("written")["write_bytes"] == 123456
    assert any(row["executable"].endswith("/wc") for row in report["processes"])
    assert_nothing_lost(report, allowed)
    return report


def test_a_jvm():
    trace_work("java", SOURCES / "Work.java")


def test_node():
    trace_work("node", SOURCES / "work.js")


def test_rust():
    succeed("rustc", "--edition=2021", "-O", SOURCES / "work.rs", "-o", "work")
    assert 7777 in [row["total_bytes"] for row in trace_work("./work")["leaks"] if "leave_block" in str(row["stack"])]


def test_go_with_cgo():
    succeed(
        "go", "build", "-o", "work", SOURCES / "work.go", env={"GOCACHE": Path("cache").resolve(), "GOPROXY": "off"}
    )
    # Go makes its own system calls, the last included.
    report = trace_work("./work", allowed=["unfinished"])
    assert report.left_by("leave_block") == [7777]
    assert report.row("memory", space="host")["frees"] >= 250000
    assert "unattributed_io" in report.codes()


@pytest.mark.parametrize("method", ["fork", "forkserver", "spawn"])
def test_multiprocessing_workers(method):
    report = trace_unchanged(PYTHON, SOURCES / "workers.py", method)
    assert [report.file(f"part{index}")["write_bytes"] for index in (*range(40), 99)] == [*range(1000, 1040), 1099]
    assert_nothing_lost(report, allowed=["unfinished"])  # the one that is terminated
