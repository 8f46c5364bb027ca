"""Whatever a program calls its ranges, files, threads and functions, they are text in every output."""

import csv
import io
import json
import re
import sqlite3
from pathlib import Path

import duckdb
import pytest

from support.exports import HOSTILE, export, needs_arrow
from support.perfetto_trace import PerfettoTrace
from support.tracing import layertrace

pytest_plugins = ["support.exports"]

NAMES = set(HOSTILE.values())
SYMBOL = r"#f;g\x1b[2J\x0a<b>\xff 12"
EVENTS = ("allocation", "file", "range", "mark")
COMMANDS = [
    *([name] for name in ("report", "findings", "layers", "steps", "leaks", "io", "memory", "startup", "diff")),
    *(["query", f"SELECT * FROM {table}_events LIMIT 1000"] for table in EVENTS),
]


def assert_harmless(output, allowed="\n"):
    assert all(letter.isprintable() or letter in allowed for letter in set(output))


def outputs(capture, form):
    for name, *rest in COMMANDS:
        done = layertrace(name, capture, *([capture] if name == "diff" else rest), "--format", form)
        assert_harmless(done.stdout.decode() + done.stderr.decode())
        yield done.stdout.decode()


def test_the_terminal_gets_no_control_character(hostile):
    shown = "".join(outputs(hostile, "text"))
    assert SYMBOL.partition("<")[0] in shown and r"=p;\x1b[2J" in shown and r"bad \xff" in shown
    for arguments in (["report", "--process", "none"], ["pack", "-o", "run.ltcap"], ["leaks", "--fail-on", "any>1GB"]):
        assert_harmless(layertrace(*arguments, hostile, status=2 if "none" in arguments else 0).stderr.decode())


def test_json_parses(hostile):
    report, *_ = map(json.loads, list(outputs(hostile, "json")))
    assert {row["name"] for row in report["layers"]} == {name.decode(errors="replace") for name in HOSTILE}


def test_csv_has_no_formula_and_no_stray_cell(hostile):
    for output in outputs(hostile, "csv"):
        width = None
        for row in csv.reader(io.StringIO(output), strict=True):
            if not row or (width is None and row[0].startswith("# ")):
                width = None
                continue
            width = width or len(row)
            assert len(row) == width
            assert not any(re.match(r"\s*([=+@]|-[^\d])", cell) for cell in row), row


def test_markdown_has_no_markup_and_no_stray_cell(hostile):
    output = "\n".join(outputs(hostile, "markdown"))
    tables = re.findall(r"(?:^\|.*\n)+", output, re.M)
    assert any(r"\<b\>" in table for table in tables) and "<b>" not in output
    for table in tables:
        bare = re.sub(r"\\.", "", table)
        assert "<" not in bare and len({line.count("|") for line in bare.splitlines()}) == 1


def test_timelines(hostile):
    export(hostile, "-o", "out.pftrace")
    found = PerfettoTrace("out.pftrace")
    assert {one.name for one in found.of("user_annotation")} == {one.name for one in found.marks} == NAMES
    assert r"bad \xff" in {track.thread.thread_name for track in found.tracks.values()}

    export(hostile, "-o", "out.json")
    assert_harmless(Path("out.json").read_text())
    events = json.loads(Path("out.json").read_text())["traceEvents"]
    assert {event["args"]["domain"] for event in events if event["ph"] == "X"} == NAMES
    assert {
        Path(event["args"]["path"]).name for event in events if event["ph"] == "b" and event["name"] == "write"
    } == NAMES


def test_folded_stacks(hostile):
    export(hostile, "--by-layer", "-o", "out.folded")
    assert_harmless(output := Path("out.folded").read_text())
    lines = [line.split(";") for line in output.splitlines() if line.endswith(" 100000")]
    assert {line[-1] for line in lines} == {r"\x23f\x3bg\x1b[2J\x0a<b>\xff\x2012 100000"}
    assert {line[0] for line in lines} == {name.replace(";", r"\x3b").replace("\n", r"\x0a") for name in NAMES}


@pytest.mark.parametrize("form", ["sqlite", pytest.param("parquet", marks=needs_arrow)])
def test_tables(hostile, form):
    export(hostile, "--format", form, "-o", "out")
    database = sqlite3.connect("out") if form == "sqlite" else duckdb.connect()

    def read(columns, table):
        source = table if form == "sqlite" else f"'out/{table}/**/*.parquet'"
        return database.execute(f"SELECT {columns} FROM {source}").fetchall()

    for (table,) in read("name", "tables"):
        assert_harmless("".join(cell for row in read("*", table) for cell in row if isinstance(cell, str)))
    assert set(read("layer", "range_events")) == set(read("path", "layers")) == {(name,) for name in NAMES}
    assert any(frame.startswith(SYMBOL) for (frame,) in read("frame", "frames"))
