"""Files of our own that are out of the page cache, and fio's word on reading them."""

import contextlib
import json
import mmap
import os
import resource
from pathlib import Path

from support.tracing import Report, preloaded, run

MIB = 1 << 20
MAP_LOCKED = 0x2000


def write_file(path, size):
    block = os.urandom(MIB)  # which no file system can compress
    with open(path, "wb") as file:
        for _ in range(size // MIB):
            file.write(block)
    return Path(path)


def evict(path):
    with open(path, "rb") as file:
        os.fsync(file.fileno())
        os.posix_fadvise(file.fileno(), 0, 0, os.POSIX_FADV_DONTNEED)
    return path


def warm(path):
    Path(path).read_bytes()
    return path


@contextlib.contextmanager
def kept_warm(path, size=0):
    """Holds the file, or its start, in the page cache. A kernel with DAMON drops pages even while memory is free."""
    with open(warm(path), "rb") as file, contextlib.ExitStack() as held:
        with contextlib.suppress(BlockingIOError, PermissionError):  # more than this user may lock
            held.enter_context(mmap.mmap(file.fileno(), size, mmap.MAP_SHARED | MAP_LOCKED, mmap.PROT_READ))
        yield path


def has_cold_files(folder):
    """False where files live in memory, or the kernel does not count what is fetched from them."""
    path = evict(write_file(Path(folder) / "probe", MIB))
    before = resource.getrusage(resource.RUSAGE_SELF).ru_inblock
    warm(path).unlink()
    return (resource.getrusage(resource.RUSAGE_SELF).ru_inblock - before) * 512 >= MIB


def run_fio(capture, path, engine, *options):
    """Returns fio's own figures for its job and the report, or None if the engine cannot run here."""
    command = ["fio", "--name=job", "--output-format=json", f"--filename={path}", f"--ioengine={engine}", *options]
    done = run(*command, env=preloaded(capture))
    if done.returncode != 0:
        assert run(*command).returncode != 0, done.stderr
        return None
    output = done.stdout.decode()
    return json.loads(output[output.index("{") :])["jobs"][0], Report(capture)
