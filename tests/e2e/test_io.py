"""Where reads come from, and the routes that they take."""

import os
import tempfile
from pathlib import Path

import pytest

from support.storage import MIB, evict, has_cold_files, kept_warm, run_fio, write_file
from support.tracing import PROGRAMS, PYTHON, Report, prose, run, text, trace, trace_unchanged

SIZE = 16 * MIB


@pytest.fixture(scope="module")
def data(tmp_path_factory):
    return write_file(tmp_path_factory.mktemp("io") / "data", SIZE)


@pytest.fixture
def cold(data):
    if not has_cold_files(data.parent):
        pytest.skip("files cannot be made cold here")
    return evict(data)


def python(code, *arguments, **options):
    return trace(PYTHON, "-S", "-c", f"import os, sys\n{code}", *arguments, **options)


def fio(path, engine, *options):
    return run_fio("capture", path, engine, *options) or pytest.skip(f"fio cannot run {engine} {options} here")


@pytest.mark.parametrize(
    ("engine", "order", "options"),
    [
        ("sync", "read", []),
        ("psync", "randread", []),
        ("pvsync2", "randrw", []),
        ("libaio", "randrw", ["--iodepth=8", "--iodepth_batch=4"]),
        ("libaio", "read", ["--iodepth=8", "--direct=1"]),
    ],
)
def test_bytes_and_calls_are_fios(data, engine, order, options):
    job, report = fio(data, engine, f"--rw={order}", "--bs=16k", *options)
    row = report.file(data)
    for direction in ("read", "write"):
        assert row[f"{direction}_bytes"] == job[direction]["io_bytes"]
        assert row[f"{direction}_calls"] == job[direction]["total_ios"]
        assert (
            sum(bin[f"{direction}_bytes"] for bin in report.rows("io_timeline", path=row["path"]))
            == row[f"{direction}_bytes"]
        )
    assert row["read_pattern"] == ("sequential" if order == "read" else "random")
    assert (row["read_p50_bytes"], row["reread_bytes"]) == (16384, 0)
    assert row["async_read_bytes"] == (row["read_bytes"] if engine == "libaio" else 0)
    assert row["direct_read_bytes"] == (SIZE if "--direct=1" in options else 0)
    assert report.row("io_sizes", path=row["path"], direction="read")["calls"] == row["read_calls"]
    assert not report.codes("warning") and {row["code"] for row in report["findings"]} <= {"cold_load"}


def test_what_fio_reads_through_a_mapping_is_touched(data):
    job, report = fio(data, "mmap", "--rw=read", "--bs=16k")
    assert report.file(data)["touched_bytes"] == pytest.approx(job["read"]["io_bytes"], rel=0.05)
    assert report.file(data)["read_bytes"] == 0


def test_fios_own_io_uring_is_unattributed_and_named(cold):
    job, report = fio(cold, "io_uring", "--rw=read", "--bs=64k")
    if report.file(cold)["read_bytes"] == job["read"]["io_bytes"]:
        pytest.skip("this fio uses liburing")
    assert report.file(cold)["storage_bytes"] is None
    assert report.row("io_counters", counter="storage_read")["unattributed_bytes"] >= SIZE
    assert {"async_unseen", "unattributed_io"} <= report.codes()


def test_libaio_and_liburing_are_followed_in_a_library_that_is_loaded_late():
    size = 8 * 16384
    for name in ("libaio", "syscall", "unreaped", "ring", "wide_ring", "ring_written"):
        Path(name).write_bytes(bytes(size))
    code = """import ctypes, sys
names = ["io_submit", "io_getevents", "io_uring_submit", "__io_uring_get_cqe"]
assert not any(hasattr(ctypes.CDLL(None), name) for name in names)
open("has_rings", "w").write(str(ctypes.CDLL(sys.argv[1]).run()))"""
    report = trace_unchanged(PYTHON, "-S", "-c", code, PROGRAMS / "libasync_io.so")
    has_rings = Path("has_rings").read_text() == "1"
    for name in ["libaio", "syscall"] + ["ring", "wide_ring"] * has_rings:
        row = report.file(name)
        assert (row["read_bytes"], row["async_read_bytes"], row["read_calls"], row["errors"]) == (size, size, 8, 0)
    assert not has_rings or report.file("ring_written")["write_bytes"] == size
    assert report.file("unreaped")["read_bytes"] == 0
    assert "for 1 asynchronous request " in report.row("diagnostics", code="async_unfinished")["message"]


READERS = {
    "read": ["dd", "of=/dev/null", "bs=4k", "if={}"],
    "stdio": ["md5sum", "{}"],
    "sendfile": [PYTHON, "-c", "import shutil; shutil.copyfile('{}', 'copy')"],
    "advice": [PYTHON, "-c", "import os; f = open('{}', 'rb'); os.posix_fadvise(f.fileno(), 0, 0, 3); f.read()"],
}


@pytest.mark.parametrize("reader", READERS)
def test_a_cold_read_is_told_from_a_warm_one(cold, reader):
    command = [word.format(cold) for word in READERS[reader]]
    row = trace(*command).file(cold)
    assert row["storage_bytes"] == pytest.approx(SIZE, rel=0.02)
    assert (row["cache"], row["storage_is_estimate"]) == ("cold", False)
    assert "The page cache was cold: 16.0 MiB came from" in prose("report", "capture")
    os.rename("capture", "first")
    with kept_warm(cold):
        row = trace(*command).file(cold)
    assert (row["storage_bytes"], row["cache"]) == (0, "warm")


def test_each_thread_is_charged_for_its_own_file(cold):
    code = """import threading
def load(path):
    with open(path, "rb", buffering=0) as file:
        while file.read(65536): pass
threads = [threading.Thread(target=load, args=[path]) for path in sys.argv[1:]]
for thread in threads: thread.start()"""
    with kept_warm(write_file("other", SIZE)) as other:
        report = python(code, cold, other)
    assert (report.file(cold)["cache"], report.file(other)["storage_bytes"]) == ("cold", 0)


def test_a_half_cold_file_is_partial(cold):
    with kept_warm(cold, SIZE // 2), open(cold, "rb") as file:
        os.posix_fadvise(file.fileno(), SIZE // 2, 0, os.POSIX_FADV_DONTNEED)
        row = trace("wc", "-l", cold).file(cold)
    assert row["cache"] == "partial" and row["storage_bytes"] == pytest.approx(SIZE / 2, rel=0.05)


def test_o_direct_may_be_set_later(cold):
    code = """import fcntl, mmap
file, buffer = os.open(sys.argv[1], os.O_RDONLY), mmap.mmap(-1, 1 << 20)
os.read(file, 4096)
fcntl.fcntl(file, fcntl.F_SETFL, os.O_DIRECT)
while os.readv(file, [buffer]): pass"""
    with kept_warm(cold):
        row = python(code, cold).file(cold)
    assert (row["direct_read_bytes"], row["cache"]) == (SIZE - 4096, "bypassed")
    assert row["storage_bytes"] == pytest.approx(SIZE, rel=0.01)


def test_reads_that_pass_no_hook_are_unattributed(data):
    code = """import ctypes
libc, buffer = ctypes.CDLL(None), ctypes.create_string_buffer(1 << 20)
file = os.open(sys.argv[1], os.O_RDONLY)
os.read(file, 4 << 20)
while libc.syscall(0, file, buffer, ctypes.c_long(1 << 20)): pass"""
    report = python(code, data)
    assert report.file(data)["read_bytes"] == 4 * MIB
    assert report.row("io_counters", counter="read")["unattributed_bytes"] == pytest.approx(12 * MIB, rel=0.02)
    assert "12.0 MiB was read by calls that passed no hook" in prose("io", "capture")


def test_a_childs_reads_are_not_its_parents_unattributed_ones(data):
    report = trace("sh", "-c", f"wc -l {data}; wc -l {data}; true")
    assert report.row("io_counters", counter="read")["unattributed_bytes"] < MIB
    assert (report.file(data)["read_bytes"], report.file(data)["reread_bytes"]) == (2 * SIZE, 0)


def test_reading_twice_and_reading_by_the_byte_are_found(data):
    Path("small").write_bytes(bytes(20000))
    code = """for _ in range(2): open(sys.argv[1], "rb").read()
file = os.open("small", os.O_RDONLY)
while os.read(file, 1): pass"""
    report = python(code, data)
    assert report.file(data)["reread_bytes"] == SIZE
    assert report.row("findings", code="file_reread")["message"].startswith("data was read 2.0 times over")
    assert report.row("findings", code="tiny_reads")["message"].startswith("small was read in order by 20,001 calls")


def test_reading_once_and_through_a_buffer_are_not(data):
    Path("small").write_bytes(bytes(20000))
    code = """open(sys.argv[1], "rb").read()
file = open("small", "rb")
while file.read(1): pass"""
    assert not {"file_reread", "tiny_reads"} & {row["code"] for row in python(code, data)["findings"]}


def test_shards_are_one_headline_by_the_names_that_the_program_knew():
    names = [f"model-0000{number}-of-00003.safetensors" for number in (1, 2, 3)]
    for number, name in enumerate(names):
        Path(name).symlink_to(write_file(f"blob{number}", MIB))
    shards = trace("wc", "-l", *names).row("file_sets", path="model-*-of-00003.safetensors")
    assert (shards["files"], shards["read_bytes"]) == (3, 3 * MIB)
    assert "model-*-of-00003.safetensors (3 files) was read at" in text("report", "capture")


def test_memory_the_kernel_and_pipes_are_not_disks(data):
    code = """for path in sys.argv[1:]: open(path, "rb").read()
file = os.memfd_create("weights")
os.write(file, bytes(1000)), os.pread(file, 1000, 0)
ends = os.pipe()
os.write(ends[1], b"x"), os.read(ends[0], 1)"""
    with tempfile.NamedTemporaryFile(dir="/dev/shm") as shared:
        report = python(code, write_file(shared.name, MIB), "/proc/version", data)
    for row in (report.file(shared.name), report.row("files", path="/memfd:weights (deleted)")):
        assert (row["device_class"], row["storage_bytes"]) == ("memory", 0)
    assert report.file("/proc/version")["device_class"] == "pseudo"
    assert report.row("files", path="[pipe]")["device_class"] is None
    assert report.file(data)["file_system"] == run("findmnt", "-nfo", "FSTYPE", "-T", data).stdout.decode().strip()
    stored = sum(row["read_bytes"] for row in report.rows("files", type="regular"))
    assert sum(row["read_bytes"] for row in report["device_classes"]) == stored


def test_an_overlay_is_on_the_device_of_its_layers(cold):
    for name in ("upper", "work", "merged"):
        Path(name).mkdir()
    here = Path.cwd()
    mount = f"mount -t overlay -o lowerdir={cold.parent},upperdir={here}/upper,workdir={here}/work overlay merged"
    if run("unshare", "--mount", "sh", "-c", mount).returncode != 0:
        pytest.skip("an overlay cannot be mounted here")
    reads = f"{PROGRAMS / 'mapped_files'} lazy merged/data && wc -l {cold}"
    trace("unshare", "--mount", "sh", "-c", f"{mount} && {reads}")
    above, below = (Report("capture").file(path) for path in ("merged/data", cold))
    assert (above["file_system"], above["cache"]) == ("overlay", "cold")
    assert (above["device"], above["device_class"]) == (below["device"], below["device_class"])
