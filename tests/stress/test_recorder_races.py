"""The recorder's core under ThreadSanitizer: lanes, spool, stream, ring, gate and dictionary."""

import resource
from pathlib import Path

import pytest

from support.tracing import BUILD, PROGRAMS, Report, run, succeed


@pytest.fixture(scope="module", autouse=True)
def built():
    succeed("cmake", "--build", BUILD, "--target", "recorder_races")


def race(mode, file_limit=resource.RLIM_INFINITY):
    Path("capture").mkdir()
    # Older sanitizers cannot cope with all the address randomisation of a newer kernel.
    return run(
        *("setarch", "--addr-no-randomize", PROGRAMS / "recorder_races", "capture", mode),
        env={"TSAN_OPTIONS": "halt_on_error=1"},
        preexec_fn=lambda: resource.setrlimit(resource.RLIMIT_FSIZE, (file_limit, file_limit)),
    )


def test_the_sanitizer_sees_a_race_that_is_there():
    assert b"ThreadSanitizer: data race" in race("racy").stderr


@pytest.mark.parametrize("mode", ["plain", "switched", "ring", "cap"])
def test_no_race(mode):
    done = race(mode)
    assert (done.returncode, done.stderr.decode()) == (0, "")
    report = Report("capture")
    assert report.summary["complete"] and report.summary["in_part"] == (mode != "plain")
    assert 0 < report.summary["events"] <= int(done.stdout)
    assert (report.summary["events"] == int(done.stdout)) == (mode == "plain")


@pytest.mark.parametrize("file_limit", [1_000_000, 300_000, 4000])
def test_no_race_when_the_output_fails(file_limit):
    done = race("plain", file_limit)
    assert done.returncode == 0 and done.stderr.count(b"\n") == 1, done.stderr.decode()
    summary = Report("capture").summary
    assert summary["events"] + summary["dropped_events"] == int(done.stdout) > summary["events"]
