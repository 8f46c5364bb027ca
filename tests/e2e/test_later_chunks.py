"""Chunks and lanes that only a later release can read. test_compatibility.py has the kinds of record."""

import pytest

from support import forge
from support.forge import ALLOCATE, Record
from support.tracing import Report, text

LANE = forge.ACTIVITY_LANE + 1


def chunks_of_a_new_type():
    return forge.chunk(b"one", kind=9) + forge.chunk(b"two", kind=9)


def a_new_lane():
    return forge.events([Record(250, time, (1,)) for time in (10, 20, 30)], LANE)


@pytest.mark.parametrize(
    ("novelty", "subject", "count"), [(chunks_of_a_new_type, "type 9", 2), (a_new_lane, f"lane {LANE}", 3)]
)
def test_what_is_skipped_is_counted_even_after_packing(novelty, subject, count):
    capture = forge.write([], [Record(ALLOCATE, 20, (0x1000, 100, 0))], novelty())
    text("pack", capture, "-o", "again.ltcap")
    for path in (capture, "again.ltcap"):
        report = Report(path)
        message = report.row("diagnostics", code="unknown_records", severity="warning")["message"]
        assert subject in message and f"{count} in all, were skipped" in message
        assert report.row("leaks")["total_bytes"] == 100 and not report.codes("error")
