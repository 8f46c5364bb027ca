from pathlib import Path

from support.cuda_double import double_env, needs_double
from support.storage import MIB, write_file
from support.toolkit import built
from support.tracing import INFERENCE, PROGRAMS, PYTHON, prose, succeed, text, trace

PARTS = ("exec_ns", "libraries_ns", "weights_ns", "upload_ns", "gpu_setup_ns", "other_ns")


def startup_of(report):
    (row,) = report["startup"]
    assert sum(row[part] for part in PARTS) == row["total_ns"] and min(row[part] for part in PARTS) >= 0
    return row


def test_weights_that_are_read():
    succeed(INFERENCE, "--make-weights", "weights")
    report = trace(INFERENCE, "weights")
    row, weights = startup_of(report), report.file("weights")
    assert (row["read_bytes"], row["weights_ns"]) == (weights["read_bytes"], weights["read_ns"])
    assert row["first_step_ns"] == report["steps"][0]["duration_ns"]
    assert "reading and mapping large files" in text("startup", "capture")
    assert "Mapping a file" not in prose("startup", "capture")


def test_weights_that_are_mapped_are_not_loaded_by_the_call():
    write_file("weights", 4 * MIB)
    script = f"""
import ctypes, mmap, os
weights = mmap.mmap(os.open("weights", os.O_RDONLY), 0, prot=mmap.PROT_READ)
weights[::4096]
marks = ctypes.CDLL({str(PROGRAMS / "libnvtx_library.so")!r})
for _ in range(5): marks.range_in_library()
"""
    assert startup_of(trace(PYTHON, "-S", "-c", script))["mapped_bytes"] == 4 * MIB
    assert "counts in the rest or in the steps. weights was mapped" in prose("startup", "capture")


@needs_double
def test_an_upload():
    report = trace(built(PROGRAMS / "gpu_model_static"), "eager", env=double_env())
    row = startup_of(report)
    assert row["upload_bytes"] == 4 << 20 and row["upload_ns"] > 0 and row["gpu_setup_ns"] > 0


def test_an_import_is_told_from_the_scripts_own_wait():
    Path("slow.py").write_text("import time\nfor _ in range(200): bytes(9999), bytearray(9999), time.sleep(0.001)")
    script = f"""
import ctypes, time, slow
time.sleep(0.4)
import json
marks = ctypes.CDLL({str(PROGRAMS / "libnvtx_library.so")!r})
for _ in range(5): marks.range_in_library()
"""
    row = startup_of(trace(PYTHON, "-c", script))
    assert row["libraries_ns"] > 0.19e9 and row["other_ns"] > 0.4e9


def test_with_no_steps_it_is_not_recorded():
    assert trace("true")["startup"] == []
    assert "Not recorded" in text("startup", "capture")


def test_a_forked_child_starts_at_its_fork_however_late_its_first_call():
    script = f"""
import ctypes, os
marks = ctypes.CDLL({str(PROGRAMS / "libnvtx_library.so")!r})
libc = ctypes.PyDLL(None)
fork, usleep, step = libc.fork, libc.usleep, marks.range_in_library
if fork() == 0:
    usleep(200_000)
    for _ in range(5): step()
    os._exit(0)
os.wait()
"""
    (row,) = trace(PYTHON, "-S", "-c", script)["startup"]
    assert row["total_ns"] >= row["other_ns"] > 0.19e9 and row["exec_ns"] is None
    assert "(from the worker's fork)" in prose("report", "capture")
