"""Output that fills up, vanishes or is slow. The program runs on, and the loss is counted and explained."""

import re
import resource
import shutil
import subprocess
from contextlib import contextmanager
from pathlib import Path

import pytest

from support.server import SERVER, Server, with_writes
from support.tracing import Report, layertrace, preloaded, run, succeed

PAIRS = 400_000


@pytest.fixture(scope="module")
def all_calls(tmp_path_factory):
    capture = tmp_path_factory.mktemp("whole") / "capture"
    with Server("requests", 5, "churn", 1, capture=capture) as server:
        pass
    return server.report().summary["events"] + 2 * (PAIRS - 1)


@contextmanager
def mounted(*arguments):
    """Mounts in a namespace of its own, which ends with the block. Gives a path that leads there from outside."""
    Path("disk").mkdir()
    script = 'mount "$@" disk && echo mounted && exec cat'
    pipes = dict.fromkeys(("stdin", "stdout", "stderr"), subprocess.PIPE)
    with subprocess.Popen(["unshare", "--mount", "sh", "-c", script, "sh", *arguments], **pipes) as holder:
        if not holder.stdout.readline():
            pytest.skip(f"cannot mount here: {holder.stderr.read().decode().strip()}")
        yield Path(f"/proc/{holder.pid}/cwd/disk")


def small_disk(kind, kilobytes):
    if kind == "tmpfs":
        return mounted("-t", "tmpfs", "-o", f"size={kilobytes}k", "tmpfs")
    succeed("/sbin/mkfs.ext4", "-q", "-m0", "-O", "^has_journal", "image", f"{kilobytes}k")
    return mounted("-o", "loop", "image")


def check_loss(server, report, calls, cause):
    assert len(server.warnings.splitlines()) == 1 and "the program runs on" in server.warnings
    assert (
        report.codes("error") == {"output_failed"}
        and cause in report.row("diagnostics", code="output_failed")["message"]
    )
    assert report.summary["events"] + report.summary["dropped_events"] == calls
    assert len(report["steps"]) == 5 and report.row("memory", space="host")["unmatched_frees"] == 0


# The least has no room for the spool's blocks, which then lie in memory.
@pytest.mark.parametrize(("kind", "kilobytes"), [("tmpfs", 900), ("tmpfs", 100), ("ext4", 1100)])
def test_a_full_disk(all_calls, kind, kilobytes):
    with small_disk(kind, kilobytes) as disk:
        with Server("requests", 5, "churn", PAIRS, capture=disk / "capture") as server:
            assert "could not write" in server.switch("status")
        check_loss(server, server.report(), all_calls, "its disk was full")


def test_a_disk_that_is_full_from_the_start():
    with small_disk("tmpfs", 64) as disk:
        (disk / "other").write_bytes(bytes(64 << 10))
        done = run(SERVER, "churn", "1000", env=preloaded(disk / "capture"))
        assert done.returncode == 0 and re.search(rb"No space left on device. 20\d\d calls", done.stderr)
        assert b"disk or quota was full" in layertrace("report", disk / "capture", status=2).stderr


# These are injected, since few kernels of test machines have quotas.
@pytest.mark.parametrize(("error", "cause"), [("EDQUOT", "its quota was used up"), ("EIO", "Input/output error")])
def test_a_quota_or_a_failing_disk(all_calls, error, cause):
    with Server("requests", 5, "churn", PAIRS, before=with_writes(f"error={error}:when=9+")) as server:
        pass
    check_loss(server, server.report(), all_calls, cause)


# With the least, not even the spool's header can be mapped, as on NFS.
@pytest.mark.parametrize("limit", [600_000, 4000])
def test_a_limit_on_the_size_of_files(all_calls, limit):
    def set_limit():
        resource.setrlimit(resource.RLIMIT_FSIZE, (limit, limit))

    with Server("requests", 5, "sleep", 300, "churn", PAIRS, preexec_fn=set_limit) as server:
        pass
    check_loss(server, server.report(), all_calls, "ulimit -f")


def test_a_kill_after_the_output_failed_keeps_the_count(all_calls):
    with small_disk("tmpfs", 900) as disk:
        with Server("requests", 5, "churn", PAIRS, capture=disk / "capture") as server:
            server.kill()
        summary = server.report().summary
    assert summary["events"] + summary["dropped_events"] == pytest.approx(all_calls, abs=5)


def test_a_deleted_directory_is_not_filled_unseen():
    with Server("churn", 1000) as server:
        shutil.rmtree("capture")
        server.do(churn=PAIRS, fork=1)
        (stream,) = (path for path in Path(f"/proc/{server.pid}/fd").iterdir() if ".ltstream" in str(path.readlink()))
        assert stream.stat().st_size < 100_000
    first, child, last = server.warnings.splitlines()
    assert "Recording stops here" in first and "untraced" in child
    assert int(re.search(r"(\d+) calls", last)[1]) > 2 * PAIRS - 10_000


def test_a_deleted_stream_is_explained_by_its_spool():
    with Server() as server:
        next(Path("capture").glob("*.ltstream")).unlink()
        server.do(churn=PAIRS)
    assert "its file was deleted" in server.report().row("diagnostics", code="output_failed")["message"]


def test_a_renamed_directory_is_written_on(all_calls):
    with Server("requests", 5) as server:
        Path("capture").rename("moved")
        server.do(churn=PAIRS)
    summary = Report("moved").summary
    assert summary["complete"] and summary["events"] == all_calls and not server.warnings


@pytest.mark.parametrize("policy", ["pause", "wait"])
def test_slow_output(all_calls, policy):
    slowly = with_writes("delay_exit=550000:when=1..4")
    with Server("requests", 5, "churn", PAIRS, before=slowly, slow_output=policy) as server:
        pass
    report = server.report()
    assert len(report["steps"]) == 5 and report["processes"][0]["longest_stall_ns"] > 0.5e9
    assert report.codes("error") == ({"slow_output"} if policy == "pause" else set())
    assert (report.summary["dropped_events"] > PAIRS) == (policy == "pause")
    assert report.summary["events"] + report.summary["dropped_events"] == all_calls
