from pathlib import Path

import pytest

from support.tracing import PROGRAMS, trace, trace_unchanged

# By the level of _FORTIFY_SOURCE and by _FILE_OFFSET_BITS.
BUILDS = ["", "_fortified_0_64", *(f"_fortified_{level}_{bits}" for level in (1, 2, 3) for bits in (32, 64))]


def figures(row, *columns):
    return tuple(row[column] for column in columns)


@pytest.mark.parametrize("build", BUILDS)
def test_every_descriptor_call_reaches_the_right_file(build):
    report = trace_unchanged(PROGRAMS / f"descriptors{build}")

    plain = report.file("plain")
    assert figures(plain, "opens", "syncs", "errors", "mapped_bytes") == (2, 2, 1, 1000)
    assert figures(plain, "write_bytes", "write_calls", "write_jumps") == (500, 6, 1)
    assert figures(plain, "read_bytes", "read_calls", "read_jumps") == (450, 5, 1)
    assert plain["storage_bytes"] in (0, None)  # it has just been written
    assert figures(report.file("source"), "read_bytes", "read_jumps") == (3000, 0)
    assert figures(report.file("target"), "write_bytes", "write_jumps") == (3000, 0)
    assert figures(report.file("duplicated"), "write_bytes", "write_jumps") == (40, 0)
    assert report.file("replaced")["write_bytes"] == 1
    assert report.file("closed_unseen")["write_bytes"] == 0
    assert figures(report.row("files", path="[socket]"), "write_bytes", "write_bytes_per_s") == (77, None)
    assert figures(report.file("missing"), "type", "errors") == ("not_opened", 1)


@pytest.mark.parametrize("build", BUILDS)
def test_every_stdio_route_counts_each_byte_once(build):
    content = "".join(f"line number {index}\n" for index in range(3000))
    read_whole = ["fread", "fgets", "getc", "fscanf", "mixed", "getline", "ifstream"]
    for name in [*read_whole, "skipped", "measured"]:
        Path(name).write_text(content)

    report = trace_unchanged(PROGRAMS / f"streams{build}")
    assert {name: report.file(name)["read_bytes"] for name in read_whole} == dict.fromkeys(read_whole, len(content))
    assert report.file("fread")["stdio_read_bytes"] == len(content)
    assert report.file("ifstream")["stdio_read_bytes"] == 0
    assert figures(report.file("fgets"), "read_jumps", "read_calls") == (0, 3001)
    assert figures(report.file("getc"), "read_calls", "read_ns", "read_bytes_per_s") == (None, None, None)
    assert report.file("skipped")["read_bytes"] == 6
    assert report.file("measured")["read_bytes"] == 0
    for name in ("written", "ofstream"):
        assert report.file(name)["write_bytes"] == Path(name).stat().st_size
    assert "stdio_logical" in report.codes()


def test_an_inherited_descriptor_is_identified():
    Path("input").write_bytes(b"x" * 5000)
    with open("input", "rb") as source:
        assert trace("wc", "-l", stdin=source).file("input")["read_bytes"] == 5000


def test_a_linked_file_keeps_the_name_that_the_program_knew():
    Path("0a1b2c").write_bytes(b"x")
    Path("model.safetensors").symlink_to("0a1b2c")
    assert trace("wc", "-l", "model.safetensors").file("0a1b2c")["opened_as"] == "model.safetensors"
