"""Several hosts on one machine: each has a name, a boot id and a monotonic clock of its own, in namespaces."""

import struct
from pathlib import Path

import pytest

from support.chunks import chunks_of, reseal
from support.tracing import run, succeed, under_shim


def record_on(host, capture, *command, env=None, boot=None, before=()):
    """`boot` tells its machine, if that is shared with other hosts as containers share it."""
    Path(f"{host}.boot").write_text(boot or host)
    script = 'hostname "$0" && mount --bind "$0.boot" /proc/sys/kernel/random/boot_id && exec "$@"'
    apart = ("unshare", "--uts", "--mount", "--time", "--fork", f"--monotonic={1000 * sum(host.encode())}")
    if (refusal := run(*apart, "sh", "-c", script, host, "true")).returncode != 0:
        pytest.skip(f"cannot make namespaces here: {refusal.stderr.decode().strip()}")
    succeed(*apart, "sh", "-c", script, host, *before, *under_shim(capture, env), *command)


def move_clock(capture, nanoseconds):
    """Makes a capture what it would be had its host's wall clock been ahead. No namespace covers that clock."""
    for path in Path(capture).glob("*.ltstream"):
        data = bytearray(path.read_bytes())
        for chunk in chunks_of(data):
            (origin,) = struct.unpack_from("<Q", data, chunk.offset + 88)
            struct.pack_into("<Q", data, chunk.offset + 88, origin + nanoseconds)
            reseal(data, chunk)
        path.write_bytes(data)
