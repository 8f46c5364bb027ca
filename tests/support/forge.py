"""Writes captures that no shim would, from docs/format.md alone, with flatc and libzstd."""

import ctypes
import json
import struct
from itertools import groupby
from pathlib import Path
from typing import NamedTuple

from support.chunks import checksum
from support.tracing import ROOT, succeed

STRING, PROCESS, THREAD, MODULE, LOCATION, FRAME, EXIT = 1, 2, 3, 5, 7, 8, 12
ALLOCATE, FREE, PUSH, POP, SCRIPT, STALL = 64, 65, 70, 71, 220, 224
ACTIVITY_LANE = 1 << 31
SYMBOLS = 1


class Record(NamedTuple):
    kind: int
    time: int
    fields: tuple
    text: bytes = b""


def zstd(data):
    compress = ctypes.CDLL("libzstd.so.1").ZSTD_compress
    compress.restype = ctypes.c_size_t
    frame = ctypes.create_string_buffer(len(data) + 1024)
    size = compress(frame, ctypes.c_size_t(len(frame)), data, ctypes.c_size_t(len(data)), 3)
    return ctypes.string_at(frame, size)


def flatbuffer(schema, content):
    Path("payload.json").write_text(json.dumps(content))
    succeed("flatc", "--binary", "--size-prefixed", ROOT / "schema" / schema, "payload.json")
    return Path("payload.bin").read_bytes()


def column(values):
    if len(set(values)) == 1:
        return {"coding": "Delta", "base": values[0], "planes": []}
    planes = range((max(values).bit_length() + 7) // 8)
    return {"coding": "Plain", "planes": [value >> 8 * plane & 255 for plane in planes for value in values]}


def events_payload(records):
    tables = []
    for kind, group in groupby(sorted(records, key=lambda record: record.kind), lambda record: record.kind):
        _, _, fields, texts = zip(*group, strict=True)
        tables.append({"kind": kind, "fields": [column(values) for values in zip(*fields, strict=True)]})
        if any(texts):
            tables[-1] |= {"text_sizes": column([len(text) for text in texts]), "text": list(b"".join(texts))}
    kinds, times, _, _ = zip(*records, strict=True)
    return flatbuffer("events.fbs", {"kinds": kinds, "ticks": column(times), "tables": tables})


def chunk(payload, lane=0, stream=1, records=0, calls=0, calls_before=0, times=(0, 0), kind=0, unpacked=None):
    """The first of its lane. A tick is a nanosecond."""
    frame = zstd(payload)
    sizes = (len(frame), unpacked or len(payload), records, calls, 0, calls_before)
    covered = struct.pack("<HHIQ4I8Q", 1, kind, lane, stream, *sizes, 2**64 - 1, *times, 10**18, 10**9, 10**9)
    return struct.pack("<II4sI", 0x184D2A5C, 104, b"LTRC", checksum(covered)) + covered + frame


def events(records, lane=0, **header):
    calls = sum(64 <= record.kind < 210 for record in records)
    times = (records[0].time, records[-1].time)
    return chunk(events_payload(records), lane, records=len(records), calls=calls, times=times, **header)


def define(kind, *fields, text=b""):
    return Record(kind, 0, fields, text)


def string(number, text):
    return define(STRING, number, text=text.encode())


def definitions(*records):
    """Of a process that recorded everything, and exited."""
    return [define(PROCESS, 7, 1, 0, 0, 63), define(THREAD, 1, 7), *records, define(EXIT, 0)]


def write(defined, calls, more=b"", path="forged.ltcap"):
    Path(path).write_bytes(events(definitions(*defined)) + events(calls, lane=1) + more)
    return path


def leak_from(module, function="", build_id="", offset=0x1000, depth=1):
    """A capture with one block, whose stack is all in that module."""
    defined = [string(1, str(module)), string(2, build_id), string(3, function), define(MODULE, 1, 1, 2)]
    defined += [define(LOCATION, 1, 1, offset, 3), *(define(FRAME, n + 1, n, 1) for n in range(depth))]
    return write(defined, [Record(ALLOCATE, 5, (0x1000, 100, depth))])
