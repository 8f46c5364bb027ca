"""The framing of a capture file, from docs/format.md alone."""

import ctypes
import struct
from typing import NamedTuple

HEADER = struct.Struct("<II4sIHHIQIIII")


class Chunk(NamedTuple):
    offset: int
    payload: int
    end: int
    lane: int
    calls: int


def chunks_of(data):
    chunks = []
    offset = 0
    while offset < len(data):
        _, size, signature, _, _, _, lane, _, packed, _, _, calls = HEADER.unpack_from(data, offset)
        assert signature == b"LTRC"
        payload = offset + 8 + size
        chunks.append(Chunk(offset, payload, payload + packed, lane, calls))
        offset = payload + packed
    return chunks


def checksum(covered):
    """Of a header, from its version to its end."""
    xxhash = ctypes.CDLL("libxxhash.so.0").XXH3_64bits
    xxhash.restype, xxhash.argtypes = ctypes.c_uint64, [ctypes.c_char_p, ctypes.c_size_t]
    return xxhash(bytes(covered), len(covered)) & 0xFFFFFFFF


def reseal(data, chunk):
    """Makes a header that was changed pass for sound."""
    struct.pack_into("<I", data, chunk.offset + 12, checksum(data[chunk.offset + 16 : chunk.payload]))
