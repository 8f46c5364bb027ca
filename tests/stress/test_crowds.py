"""Thousands of threads, children and loads: no hang, no unmatched free, and memory that follows what is alive."""

import pytest

from support.hazards import run_many

MIB = 1024


@pytest.mark.parametrize(
    ("way", "count", "most_kib"),
    [
        ("threads", 1000, 16 * MIB + 1000 * 200),
        ("brief_threads", 10000, 16 * MIB),
        ("children", 1000, 8 * MIB),
        ("loads", 10000, 64 * MIB),  # each load has new stacks, up to the limit of their caches
    ],
)
def test_a_crowd_is_recorded_whole_in_bounded_memory(way, count, most_kib):
    report, added_kib = run_many(way, count)
    print(f"\n{count:,} {way}: {report.summary['events']:,} calls, {added_kib / MIB:.1f} MiB more resident")
    assert added_kib <= most_kib
    if way == "children":
        assert report.summary["processes"] == count + 1
    elif way != "loads":
        assert len(report["threads"]) == count + 1
