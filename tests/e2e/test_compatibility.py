"""Captures of every released format version. They are never regenerated: only what was recorded is compared."""

import json
import re

import pytest

from support import forge
from support.chunks import HEADER
from support.compat import VERSIONS, packed, unpack
from support.forge import ALLOCATE, POP, PUSH, SCRIPT, Record
from support.tracing import ROOT, Report, text


@pytest.mark.parametrize("form", ["capture", "capture.ltcap"])
@pytest.mark.parametrize("version", VERSIONS, ids=lambda path: path.name)
def test_a_released_capture_opens_whole(version, form):
    unpack(version)
    report = Report(form)
    expected = json.loads((version / "expected.json").read_text())
    # In most, one process was killed, and left its spool.
    assert report.codes("error") == set(expected.pop("errors"))
    assert "unknown_records" not in report.codes()

    for function, size in expected.pop("left_by", {}).items():
        assert sum(report.left_by(function)) == size
    for table, rows in expected.items():
        for row in rows:
            assert report.rows(table, **row), f"{table} lacks {row}"


def test_every_format_version_has_a_capture():
    newest = int(re.search(r"kFormatVersion = (\d+)", (ROOT / "schema/chunk.h").read_text())[1])
    assert {HEADER.unpack_from(packed(version))[4] for version in VERSIONS} == set(range(1, newest + 1))


@pytest.mark.parametrize(
    ("place", "kind"), [("definitions", 63), ("thread", 209), ("activity", 255), ("script", SCRIPT)]
)
def test_a_kind_from_a_later_release_is_skipped_and_named(place, kind):
    defined = [forge.string(1, "layer"), forge.string(2, "ff 1\n")]
    # The allocation has a field more than this release knows.
    calls = [Record(PUSH, 10, (0, 1)), Record(ALLOCATE, 20, (0x1000, 100, 0, 0, 99)), Record(POP, 50, (0,))]
    novelty = Record(kind, 0, (2,) if place == "script" else (1, 2, 3), b"text")
    more = forge.events([novelty], forge.ACTIVITY_LANE) if place == "activity" else b""
    if place != "activity":
        (defined if place == "definitions" else calls).insert(1, novelty._replace(time=15 * (place != "definitions")))
    report = Report(forge.write(defined, calls, more))
    assert report.row("layers", path="layer")["total_ns"] == 40 and report.row("leaks")["total_bytes"] == 100
    assert f"kind {kind} were skipped" in report.row("diagnostics", code="unknown_records")["message"]
    assert f"kind {kind} were skipped" in text("report", "forged.ltcap")
