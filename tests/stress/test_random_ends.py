"""A thousand sudden ends, and reports of a capture that is being written."""

import random
import shutil
import struct
import subprocess
import time
from pathlib import Path

import pytest

from support.sudden_end import STATUSES, end_suddenly
from support.tracing import PROGRAMS, Report, environment, preloaded


@pytest.mark.parametrize("way", STATUSES)
def test_an_end_at_a_random_moment_loses_no_call_that_returned(way, monkeypatch):
    dice = random.Random(way)
    results = []
    for _ in range(1000 // len(STATUSES)):
        Path("run").mkdir()
        with monkeypatch.context() as patch:
            patch.chdir("run")
            results.append(end_suddenly(way, int(10 ** dice.uniform(1.5, 4.7))))
        shutil.rmtree("run")
    events, in_progress = map(sum, zip(*results, strict=True))
    print(f"\n{way}: {len(results)} ends, {events:,} calls recorded, {in_progress} shown in progress")
    assert in_progress > 0


def test_a_capture_is_reported_while_its_threads_write_flat_out():
    def returned_writes():
        content = Path("truth").read_bytes() if Path("truth").exists() else b""
        return [writes for writes, _ in struct.iter_unpack("qq", content)]

    for _ in range(40):
        command = [PROGRAMS / "sudden_end", "kill", "300000"]
        with subprocess.Popen(command, env=environment(**preloaded("capture"))) as process:
            while not any(before := returned_writes()) and process.poll() is None:
                time.sleep(0.01)
            report = Report("capture")
        assert report.codes("error") == {"unfinished"}, report["diagnostics"]
        assert report.summary["dropped_events"] == 0 and "unmatched_blocks" not in report.codes()
        for index, (least, most) in enumerate(zip(before, returned_writes(), strict=True)):
            assert least <= report.file(str(index))["write_calls"] <= most + 1
        shutil.rmtree("capture")
        Path("truth").unlink()
