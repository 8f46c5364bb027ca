"""The size cap and the flight recorder."""

from pathlib import Path

import pytest

from support.server import CALLS_IN_REQUEST, SERVER, Server, variables_of
from support.tracing import Report, layertrace, trace

MB = 1_000_000


def size_of(pattern):
    return sum(path.stat().st_size for path in Path("capture").glob(pattern))


def test_the_cap_holds_for_all_processes_together():
    script = '"$0" requests 9 churn 60000; "$0" threads 100000; "$0" requests 3'
    report = trace("sh", "-c", script, SERVER, env=variables_of(max_size="1MB"))
    assert 0.5 * MB < size_of("*") < 1.2 * MB
    assert report.codes("warning", "error") == {"size_cap"} and report.summary["complete"]
    assert len(report["steps"]) == 9 and report.rows("processes", paused_by="size_cap")
    assert len(list(Path("capture").glob("*.ltstream"))) <= 5
    assert Report(*Path("capture").iterdir()).summary == report.summary


def test_a_full_capture_cannot_be_started_again():
    with Server("churn", 500_000, max_size="1MB") as server:
        assert "size cap" in server.switch("start")
        server.do(requests=5)
    assert not server.report()["steps"]


@pytest.mark.parametrize("ending", ["exit", "kill", "none"])
def test_the_flight_recorder_keeps_the_end(ending):
    with Server("hold", 100, "requests", 50, "threads", 150_000, "leak", 300, keep_last="1MB") as server:
        server.do(churn=100_000, release=100, requests=40)
        if ending == "kill":
            server.kill()
        report = server.report() if ending == "none" else None
    report = report or server.report()
    assert 0.9 * MB < size_of("*.ltring") <= MB and size_of("*.ltstream") < 0.05 * MB
    assert report.codes("warning", "error") == (set() if ending == "exit" else {"unfinished"})
    assert report.summary["dropped_events"] == 0 and len(report["steps"]) == 40
    assert report.row("leaks", kind="growing")["bytes_per_step"] == 300 and report.blocks_from("leak") == 40

    process = report.row("processes", began_by="overwritten")
    assert process["events"] > 200_000 and process["overwritten_events"] > 500_000
    heap = report.row("memory", space="host")
    # From where it begins, no thread's call is missing: beyond the old blocks, each may have held one.
    assert 100 <= heap["unmatched_frees"] <= 100 + 16 and heap["allocations"] - heap["frees"] <= 40 + 8

    if ending != "none":
        layertrace("pack", "capture", "-o", "packed.ltcap")
        packed = Report("packed.ltcap")
        assert (packed["summary"], packed["processes"]) == (report["summary"], report["processes"])


def test_a_ring_that_never_fills_is_a_whole_run():
    report = trace(SERVER, "requests", "10", env=variables_of(keep_last="1MB"))
    assert report.summary["complete"] and not report.summary["in_part"]
    assert report.summary["events"] >= 10 * CALLS_IN_REQUEST and report["startup"]


def test_a_ring_can_be_read_while_it_is_overwritten():
    with Server("churn", 400_000, keep_last="1MB") as server:
        server.process.stdin.write(b"churn 1000000000\n")
        reports = [server.report() for _ in range(3)]
        server.kill()
    for report in reports:
        assert report.codes("error") == {"unfinished"}
        heap = report.row("memory", space="host")
        assert heap["unmatched_frees"] <= 1 and heap["allocations"] - heap["frees"] <= 1


def test_damage_inside_a_ring_is_told_from_overwriting():
    trace(SERVER, "churn", "600000", env=variables_of(keep_last="1MB"))
    (ring,) = Path("capture").glob("*.ltring")
    data = bytearray(ring.read_bytes())
    # Of three that are far apart, at most one is the oldest chunk and one the newest.
    for start in (100_000, 400_000, 700_000):
        data[data.index(b"LTRC", start) + 20] ^= 1
    ring.write_bytes(data)
    report = Report("capture")
    assert "missing_chunks" in report.codes("error") and report.summary["dropped_events"] > 0
