import gzip
import random
import shutil
import struct
from pathlib import Path

import pytest

from support.chunks import chunks_of, reseal
from support.tracing import LAYERTRACE, PROGRAMS, PYTHON, Report, layertrace, refusal, run, text, trace

BLOCKS = 20000


@pytest.fixture
def whole():
    return trace(PROGRAMS / "endings", "return", str(BLOCKS), status=3)


@pytest.fixture
def stream(whole):
    (path,) = Path("capture").iterdir()
    return path


def flip(path, offset):
    data = bytearray(path.read_bytes())
    data[offset] ^= 0x40
    path.write_bytes(data)


@pytest.mark.parametrize("command", ["report", "layers", "leaks", "io", "pack"])
def test_a_missing_path_and_an_empty_directory(command):
    assert "nowhere: No such file or directory" in refusal(command, "nowhere")
    Path("empty").mkdir()
    assert "the directory is empty" in refusal(command, "empty")


@pytest.mark.parametrize(
    ("content", "cause"),
    [
        (b"", "it is empty"),
        (b'{"traceEvents": []}', "JSON"),
        (gzip.compress(b"x", mtime=0), "gzip"),
        (b"\x7fELF" * 99, "a program"),
        (b"hello\n" * 999, "other format"),
    ],
)
def test_another_format(content, cause):
    Path("run.ltcap").write_bytes(content)
    assert cause in refusal("report", "run.ltcap")


def test_the_directory_above_a_capture_points_to_it(whole):
    assert "did you mean ./capture?" in refusal("report", ".")


def test_a_newer_version(stream):
    data = bytearray(stream.read_bytes())
    struct.pack_into("<H", data, 16, 99)
    reseal(data, chunks_of(data)[0])
    stream.write_bytes(data)
    assert "format version 99" in refusal("report", "capture")


@pytest.mark.parametrize("part", ["header", "payload"])
def test_a_damaged_chunk_costs_only_its_own_events(whole, stream, part):
    chunk = next(chunk for chunk in chunks_of(stream.read_bytes()) if chunk.calls > 1000)
    flip(stream, chunk.offset + 30 if part == "header" else (chunk.payload + chunk.end) // 2)
    layertrace("pack", "capture", "-o", "run.ltcap")
    for report in (Report("capture"), Report("run.ltcap")):
        assert not report.summary["complete"]
        assert report.summary["dropped_events"] == chunk.calls
        assert report.summary["events"] == whole.summary["events"] - chunk.calls
        assert report.blocks_from("leave_blocks") >= 2 * BLOCKS - chunk.calls
    assert "damaged" in Report("capture").codes("error")
    assert "INCOMPLETE" in text("report", "capture")


def test_a_truncated_stream_reports_the_chunks_before_the_cut(stream):
    data = stream.read_bytes()
    chunks = chunks_of(data)
    for cut in (chunks[3].end, chunks[3].end + 5, chunks[-2].end, len(data) // 2, len(data) - 1):
        stream.write_bytes(data[:cut])
        report = Report("capture")
        assert (report.summary["complete"], report.summary["dropped_events"]) == (False, None)
        assert report.summary["events"] == sum(chunk.calls for chunk in chunks if chunk.end <= cut)
        assert "truncated" in report.codes("error") and report.blocks_from("leave_blocks") > 0
    assert b"truncated" in layertrace("io", "capture", "--format", "csv").stderr


def add_torn_chunk(beyond_page=0):
    """As the kernel leaves a write that it stopped between two pages. Python's chunks are longer than one."""
    (stream,) = Path("capture").glob("*-0.ltstream")
    data = stream.read_bytes()
    largest = max(chunks_of(data), key=lambda chunk: chunk.end - chunk.offset)
    size = 4096 - len(data) % 4096 + beyond_page
    assert size < largest.end - largest.offset
    stream.write_bytes(data + data[largest.offset :][:size])


@pytest.mark.parametrize("ending", ["os._exit(0)", "os.execv('/bin/true', ['true'])"])
def test_a_write_that_the_ending_stopped_is_no_truncation(ending):
    whole = trace(PYTHON, "-c", f"import os; {ending}")
    add_torn_chunk()
    layertrace("pack", "capture", "-o", "run.ltcap")
    for report in (Report("capture"), Report("run.ltcap")):
        assert report.summary["complete"] and report.summary["events"] == whole.summary["events"]
        assert "cut_by_ending" in report.codes("info") and not report.codes("error")


def test_a_cut_inside_a_page_is_not_the_endings_doing():
    trace(PYTHON, "-c", "pass")
    add_torn_chunk(beyond_page=1)
    assert "truncated" in Report("capture").codes("error")


def test_a_failed_exec_excuses_no_cut():
    code = "import os\ntry: os.execv('/nowhere', ['x'])\nfinally: os.kill(os.getpid(), 9)"
    trace(PYTHON, "-c", code, status=-9)
    next(Path("capture").glob("*.ltspool")).unlink()
    add_torn_chunk()
    report = Report("capture")
    assert "truncated" in report.codes("error") and "cut_by_ending" not in report.codes()


def test_a_pack_cut_between_chunks_is_noticed(whole):
    layertrace("pack", "capture", "-o", "run.ltcap")
    data = Path("run.ltcap").read_bytes()
    Path("run.ltcap").write_bytes(data[: chunks_of(data)[-1].offset])
    assert "truncated" in Report("run.ltcap").codes("error")


def test_one_bad_stream_does_not_hide_the_others(whole):
    Path("capture/other.ltstream").write_text("overwritten")
    Path("capture/notes.txt").write_text("not ours")
    Path("capture/._other.ltstream").write_text("left by macOS")
    report = Report("capture")
    assert report.summary["events"] == whole.summary["events"] and not report.summary["complete"]
    assert "/other.ltstream" in report.row("diagnostics", severity="error")["message"]


def test_packing_does_not_launder_damage(whole):
    Path("capture/other.ltstream").touch()
    layertrace("pack", "capture", "-o", "run.ltcap")
    assert Report("run.ltcap")["diagnostics"] == Report("capture")["diagnostics"]
    assert not Report("run.ltcap").summary["complete"]


def test_part_of_a_process_tree_says_what_is_missing():
    trace("sh", "-c", "(echo child); echo parent")
    parent, child = sorted(Path("capture").iterdir(), key=lambda path: path.stat().st_mtime_ns, reverse=True)
    assert "missing_process" not in Report("capture").codes()
    assert "missing_process" in Report(parent).codes() & Report(child).codes()


def test_a_capture_given_twice_counts_once(whole):
    layertrace("pack", "capture", "-o", "run.ltcap")
    assert Report("capture", "run.ltcap", "capture").summary == whole.summary


def test_random_damage_to_a_stream_or_a_spool_never_crashes_the_reader():
    trace(PROGRAMS / "endings", "kill", "4000", status=-9)
    dice = random.Random(1)
    for _ in range(150):
        shutil.copytree("capture", "damaged", dirs_exist_ok=True)
        victim = dice.choice(sorted(Path("damaged").iterdir()))
        data = bytearray(victim.read_bytes())
        used = [offset for offset in dice.sample(range(len(data)), 2000) + list(range(64)) if data[offset]]
        for offset in dice.sample(used, 8):
            data[offset] = dice.randrange(256)
        victim.write_bytes(data)
        done = run(LAYERTRACE, "report", "damaged", "--table", "summary,memory,files")
        assert done.returncode == 0 or (done.returncode == 2 and b"format version" in done.stderr), done.stderr
