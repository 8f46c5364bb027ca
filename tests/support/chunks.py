"""The framing of a capture file, from docs/format.md alone."""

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
