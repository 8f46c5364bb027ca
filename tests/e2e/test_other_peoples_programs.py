"""Programs that nobody here wrote, measured by tools that nobody here wrote."""

import random
import re
from collections import Counter
from pathlib import Path

import pytest

from support.tracing import PYTHON, run, trace, trace_unchanged

SCRIPT = """
import hashlib, json, re
words = open('words.txt').read().split()
print(hashlib.sha1(json.dumps(sorted(re.sub('a', 'b', word) for word in words)).encode()).hexdigest())
"""
COMMANDS = {
    "python3": [PYTHON, "-S", "-c", SCRIPT],
    "sort": ["sort", "--parallel=1", "words.txt"],
    "tar": ["tar", "--sort=name", "--numeric-owner", "-cf", "-", "tree"],
    "pipeline": ["sh", "-c", "cat words.txt | tr a-m A-M | sort --parallel=1 | sed s/0/o/ | gzip -n | wc -c; exit 7"],
}
ENV = {"PYTHONMALLOC": "malloc", "PYTHONHASHSEED": 0, "PYTHONDONTWRITEBYTECODE": 1, "LC_ALL": "C"}


@pytest.fixture(autouse=True)
def inputs():
    dice = random.Random(1)
    Path("words.txt").write_text("".join(f"{dice.getrandbits(64):x}\n" for _ in range(20000)))
    for index in range(200):
        Path(f"tree/{index % 20}").mkdir(parents=True, exist_ok=True)
        Path(f"tree/{index % 20}/{index}").write_bytes(dice.randbytes(dice.randrange(30000)))


@pytest.mark.parametrize("name", COMMANDS)
def test_output_and_status_are_unchanged(name):
    report = trace_unchanged(*COMMANDS[name], env=ENV, status=7 if name == "pipeline" else 0)
    assert report.summary["complete"] and report.summary["dropped_events"] == 0
    assert report.summary["processes"] == (7 if name == "pipeline" else 1)
    assert not report.codes("warning", "error")
    assert not report.rows("leaks", kind="growing")


@pytest.mark.parametrize("name", ["python3", "sort", "tar"])
def test_allocation_counts_are_within_one_percent_of_valgrinds(name):
    log = run("valgrind", "--run-libc-freeres=no", "--run-cxx-freeres=no", *COMMANDS[name], env=ENV).stderr.decode()
    allocations, frees = (int(n.replace(",", "")) for n in re.search(r"([\d,]+) allocs, ([\d,]+) frees", log).groups())

    host = trace(*COMMANDS[name], env=ENV).row("memory", space="host")
    assert host["allocations"] == pytest.approx(allocations, rel=0.01)
    assert host["frees"] == pytest.approx(frees, rel=0.01)


def bytes_read_by_strace(command):
    calls = "read,pread64,readv,preadv,preadv2"
    run("strace", "--follow-forks", "--output-separately", "-y", "-s0", "-e", calls, "-o", "calls", *command, env=ENV)
    totals = Counter()
    for log in Path().glob("calls.*"):
        for path, size in re.findall(r"^\w+\(\d+<(.*?)>, .* = (\d+)$", log.read_text(), re.MULTILINE):
            totals["[pipe]" if path.startswith("pipe:") else path] += int(size)
    return totals


@pytest.mark.parametrize("name", COMMANDS)
def test_bytes_read_equal_straces(name):
    theirs = bytes_read_by_strace(COMMANDS[name])
    report = trace(*COMMANDS[name], env=ENV, status=7 if name == "pipeline" else 0)
    ours = {row["path"]: row["read_bytes"] for row in report["files"] if row["read_bytes"]}

    # The loader and libc read for themselves, by calls that no preload can see; and /proc differs between runs.
    def comparable(totals):
        hidden = re.compile(r"\.so(\.\d+)*$|^/(proc|sys|etc)/|/zoneinfo/|/locale/")
        return {path: size for path, size in totals.items() if size and not hidden.search(path)}

    assert comparable(ours) == comparable(theirs)
    assert sum(comparable(ours).values()) >= Path("words.txt").stat().st_size


def test_python_subprocesses_and_workers_are_followed():
    script = """
import multiprocessing, os, subprocess
subprocess.run(['wc', '-c', 'words.txt'], check=True)
os.system('true')
worker = multiprocessing.get_context('fork').Process(target=lambda: open('from_worker', 'w').write('x' * 123))
worker.start()
worker.join()
"""
    report = trace_unchanged(PYTHON, "-c", script)
    assert report.summary["complete"] and report.summary["processes"] == 4
    assert report.file("from_worker")["write_bytes"] == 123
