"""Files that are read by page faults. The program itself says what the kernel fetched."""

import os
import shutil
import tempfile
from pathlib import Path

import pytest

from support.storage import MIB, evict, has_cold_files, kept_warm, warm, write_file
from support.tracing import PROGRAMS, SHIM, Report, preloaded, prose, run, succeed, text, trace

SIZE = 64 * MIB  # more than is followed page by page
NOBODY = 65534
PROGRAM = PROGRAMS / "mapped_files"


@pytest.fixture(scope="module")
def data():
    """In a folder that another user can reach, with all that they need."""
    with tempfile.TemporaryDirectory() as name:
        os.chmod(name, 0o755)
        for needed in (SHIM, PROGRAM):
            shutil.copy(needed, name)
        path = write_file(Path(name) / "data", SIZE)
        path.chmod(0o644)
        yield path


@pytest.fixture(autouse=True)
def outside_systemd(monkeypatch):
    monkeypatch.delenv("INVOCATION_ID", raising=False)


@pytest.fixture
def cold(data):
    if not has_cold_files(data.parent):
        pytest.skip("files cannot be made cold here")
    return evict(data)


def load(*arguments):
    """Returns the report, and the bytes that the program fetched."""
    shutil.rmtree("capture", ignore_errors=True)
    fetched = int(succeed(PROGRAM, *arguments, env=preloaded("capture")))
    return Report("capture"), fetched


def load_as_another_user(how, path):
    with tempfile.TemporaryDirectory() as capture:
        os.chown(capture, NOBODY, NOBODY)
        variables = {"LD_PRELOAD": path.parent / SHIM.name, "LAYERTRACE_OUTPUT": capture}
        done = run(
            path.parent / PROGRAM.name, how, path, env=variables, user=NOBODY, group=NOBODY, extra_groups=[], cwd="/"
        )
        assert (done.returncode, done.stderr) == (0, b"")
        return Report(capture)


@pytest.mark.parametrize(
    ("how", "mapped", "touched"),
    [
        ("lazy", 1, 1),
        ("half", 1, 1 / 2),
        ("twice", 2, 3 / 4),
        ("part", 1 / 8, 1 / 16),
        ("beyond", 100, 1),
        ("dropped", 1, 1),
        ("pieces", 1, 3 / 4),
        ("moved", 1, 1 / 2),
        ("replaced", 1, 1 / 4),
        ("many", 1, 1),
        ("loaded_before_fork", 1, 1),
        ("fork_and_exec", 1, 1 / 2),
        ("unmapped_before_fork", 1, 1 / 2),
    ],
)
def test_each_touched_page_counts_once(data, how, mapped, touched):
    with kept_warm(data):
        row = load(how, data)[0].file(data)
    assert row["mapped_bytes"] == mapped * SIZE
    # A fault may map a whole 2 MiB around it.
    assert touched * SIZE * 0.98 <= row["touched_bytes"] <= min(touched * SIZE * 1.02 + 2 * MIB, SIZE)
    assert row["load_timing"] == "samples"
    assert row["cache"] in ("warm", None) and not row["storage_bytes"]


@pytest.mark.parametrize("how", ["lazy", "half", "twice", "populated", "advised", "many", "evicted"])
def test_a_cold_mapping_is_given_what_was_fetched(cold, how):
    report, fetched = load(how, warm(cold) if how == "evicted" else cold)
    row = report.file(cold)
    assert row["storage_bytes"] == pytest.approx(fetched, rel=0.05 if how not in ("half", "twice") else 0.25)
    # What the program is to evict cannot be kept warm, so a few pages may have gone already.
    assert (row["cache"], row["cached_share"]) == ("cold", pytest.approx(1, abs=0.1) if how == "evicted" else 0)
    assert row["storage_is_estimate"] == (how != "populated") or how == "advised"


def test_only_a_populating_call_gives_a_time(data):
    row = load("populated", data)[0].file(data)
    assert (row["load_timing"], row["touched_bytes"]) == ("call", SIZE)
    assert row["load_ns"] == pytest.approx(row["map_ns"], rel=0.01)
    assert "data was mapped and loaded at" in text("report", "capture")
    small = write_file("small", MIB)
    assert load("locked", small)[0].file(small)["load_timing"] == "call"


def test_a_cached_file_is_given_no_speed_in_words(data):
    with kept_warm(data):
        assert load("lazy", data)[0].file(data)["load_timing"] == "samples"
    words = prose("io", "capture")
    assert "at its own pace" in words and "/s or more" not in words and "Each mapping" not in words


def test_a_file_that_is_mapped_twice_has_its_size_told(data):
    assert load("twice", data)[0].file(data)["mapped_bytes"] == 2 * SIZE
    assert "data has 64.0 MiB, and its mappings add up to 128 MiB" in prose("io", "capture")


def test_a_cold_file_beside_a_warm_one(cold):
    with kept_warm(write_file("other", 16 * MIB)) as other:
        report = load("lazy", other, "lazy", cold)[0]
    assert (report.file(cold)["cache"], report.file(other)["storage_bytes"]) == ("cold", 0)


def test_looking_at_a_huge_mapping_touches_and_fetches_nothing(cold):
    with open("huge", "wb") as file:
        file.truncate(100 << 30)
    report = load("untouched", "huge", "untouched", cold)[0]
    for row in (report.file("huge"), report.file(cold)):
        assert (row["touched_bytes"], row["storage_bytes"], row["load_bytes_per_s"], row["cache"]) == (0, 0, None, None)
    assert load("lazy", cold)[0].file(cold)["cached_share"] == 0
    assert load("part", "huge")[0].file("huge")["touched_bytes"] == pytest.approx(5 * MIB, abs=MIB)


def test_what_a_child_loads_through_an_inherited_mapping_is_unknown_and_unattributed(cold):
    report = load("inherited", cold)[0]
    assert [report.file(cold)[column] for column in ("touched_bytes", "storage_bytes", "cache")] == [None] * 3
    assert "mapped_inherited" in report.codes()
    assert report.row("io_counters", counter="storage_read")["unattributed_bytes"] >= 0.95 * SIZE


def test_a_load_that_may_have_come_before_the_window_is_left_out(data):
    whole = trace(PROGRAM, "then_idle", data, env={"LAYERTRACE_SYSTEM_INTERVAL": "1000s"})
    assert whole.file(data)["touched_bytes"] == SIZE and "mapped_before_window" not in whole.codes()
    late = Report("capture", "--from", f"{whole['system_samples'][-1]['time_ns'] - 25_000_000}ns")
    assert [late.file(data)[column] for column in ("touched_bytes", "load_ns", "storage_bytes")] == [None] * 3
    assert "64.0 MiB" in late.row("diagnostics", code="mapped_before_window")["message"]


def test_a_killed_process_has_its_last_sample(data):
    report = trace(PROGRAM, "killed", data, status=-9, env={"LAYERTRACE_SYSTEM_INTERVAL": "10ms"})
    assert report.file(data)["touched_bytes"] == pytest.approx(SIZE / 2, rel=0.1)
    assert "mapped_cut_short" in report.codes()


def test_with_no_sample_a_killed_process_has_no_figure(data):
    report = trace(PROGRAM, "killed", data, status=-9, env={"LAYERTRACE_SYSTEM_INTERVAL": "off"})
    assert [report.file(data)[column] for column in ("touched_bytes", "storage_bytes", "cache")] == [None] * 3
    assert "mapped_reads" in report.codes()


def test_a_filtered_service_is_not_killed_for_mincore(cold):
    steps = ["without_mincore", cold, "exec", cold, "lazy", cold]
    row = trace(PROGRAM, *steps, env={"INVOCATION_ID": "1f"}).file(cold)
    assert (row["cached_share"], row["cache"]) == (None, "cold")


@pytest.mark.parametrize("forbidding", ["without_mincore", "without_getrusage"])
def test_nothing_is_asked_under_a_programs_own_filter(cold, forbidding):
    unfinished, mapped, read = (evict(write_file(name, 8 * MIB)) for name in ("unfinished", "mapped", "read"))
    steps = ["populated", cold, "half", unfinished, forbidding, cold, "lazy", mapped, "read", read]
    report = trace(PROGRAM, *steps, "exit", cold, env={"LAYERTRACE_SYSTEM_INTERVAL": "off"})
    assert (report.file(cold)["cache"], report.file(cold)["touched_bytes"]) == ("cold", SIZE)
    assert [report.file(path)["storage_bytes"] for path in (unfinished, mapped, read)] == [None] * 3
    assert (report.file(mapped)["touched_bytes"], report.file(read)["read_bytes"]) == (None, 8 * MIB)


@pytest.mark.skipif(os.geteuid() != 0, reason="changing user needs root")
@pytest.mark.parametrize("how", ["lazy", "populated"])
def test_mincore_is_not_believed_about_another_users_file(cold, how):
    report = load_as_another_user(how, cold)
    row = report.file(cold)
    assert (row["cached_share"], row["cache"], row["touched_bytes"]) == (None, "cold", SIZE)
    assert row["storage_bytes"] == pytest.approx(SIZE, rel=0.05)
    assert row["storage_is_estimate"] == ("page_cache_hidden" in report.codes()) == (how == "lazy")
    with kept_warm(cold):
        assert load_as_another_user(how, cold).file(cold)["cache"] == "warm"

    with open(cold, "rb") as file:
        os.posix_fadvise(file.fileno(), SIZE // 2, 0, os.POSIX_FADV_DONTNEED)
    assert load_as_another_user(how, cold).file(cold)["cache"] == (None if how == "lazy" else "partial")
